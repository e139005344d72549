"""The partitioner."""
