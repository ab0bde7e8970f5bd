"""The settings of the safety checks."""

from daq.setup.description import Description


class Safety(Description):
    """Every check is on by default."""
