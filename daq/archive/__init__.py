"""Journal, finished run and catalogue."""
