"""Commands that work on finished tests: argument parsing and printing only."""
