"""One module for each format of file, and telling them apart."""
