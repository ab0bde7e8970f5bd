"""Where the shipped examples lie."""

from importlib.resources import files
from pathlib import Path

RIGS = Path(str(files("jointlab_rigs")))
FIXTURES = Path(str(files("jointlab_fixtures")))
RIG = RIGS / "six-lvdt.toml"
SPECIMEN = FIXTURES / "specimens" / "flange-plate.toml"
MAX_DRIFT = 0.05
"""Where a simulated test ends if nothing says otherwise."""
