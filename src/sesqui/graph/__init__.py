"""The graph: ids, shards, mirrors and results."""
