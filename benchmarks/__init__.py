"""Measurements of speed and accuracy. `python -m benchmarks` lists and runs them."""

from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
"""Outside data, beside the checkout."""
