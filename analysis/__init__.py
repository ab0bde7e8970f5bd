"""Everything after a test."""
