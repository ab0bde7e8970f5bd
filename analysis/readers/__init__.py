"""Laboratory files and archived runs, read as records."""

from analysis.readers.sources import load, read, sources_in

__all__ = ["load", "read", "sources_in"]
