"""What the studies of simulated treatment share."""
