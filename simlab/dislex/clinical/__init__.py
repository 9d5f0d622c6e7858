"""What a clinic records of its patients."""
