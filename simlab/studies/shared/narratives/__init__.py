"""What the studies of transcripts share."""
