"""Communities, by moving vertices and contracting level after level."""
