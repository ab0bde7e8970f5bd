"""Commands that set up, run and manage tests: argument parsing and printing only."""
