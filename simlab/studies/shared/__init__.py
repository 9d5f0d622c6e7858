"""What several studies share, by subject."""
