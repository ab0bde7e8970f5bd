"""Laboratory files and archived runs, read as records."""
