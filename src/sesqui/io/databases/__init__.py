"""SQLite and PostgreSQL as sources of edges, through ADBC."""
