"""The engine that runs a test."""
