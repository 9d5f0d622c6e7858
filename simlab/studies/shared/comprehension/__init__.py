"""What the Rasch studies share."""
