"""Every source as batches of Arrow edges, and the writers."""
