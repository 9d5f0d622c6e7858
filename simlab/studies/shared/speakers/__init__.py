"""What the studies that train DISLEX speakers share."""
