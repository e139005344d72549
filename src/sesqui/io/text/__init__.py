"""Whitespace lists, CSV and TSV: from bytes to columns, and back."""
