"""Laboratory files and archived runs, read as records."""

from analysis.readers.sources import load, read

__all__ = ["load", "read"]
