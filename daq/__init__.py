"""Everything that runs during a test."""
