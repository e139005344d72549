"""What ranks send each other about vertices."""
