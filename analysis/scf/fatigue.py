"""Hot-spot stress range under combined loading, and its life on an S-N curve. Stresses are in MPa."""

import math
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from analysis.scf.formulas import MemberScfs
from analysis.scf.geometry import require_positive
from daq.errors import UserError

POINTS = np.arange(0.0, 360.0, 45.0)
"""Degrees round the weld at which the loads are combined."""


class SnCurve(StrEnum):
    DNV_AIR = "dnv-air"
    DNV_SEAWATER = "dnv-seawater"
    """With cathodic protection."""
    CIDECT = "cidect"


def combined(scfs: MemberScfs, axial: float, in_plane: float, out_of_plane: float) -> NDArray[np.float64]:
    """The hot-spot range at POINTS for nominal ranges that are in phase (DNV-RP-C203, 3.3.1)."""
    phi = np.radians(POINTS)
    from_axial = scfs.axial_crown * np.cos(phi) ** 2 + scfs.axial_saddle * np.sin(phi) ** 2
    bending = scfs.out_of_plane * out_of_plane * np.sin(phi) - scfs.in_plane * in_plane * np.cos(phi)
    return np.asarray(np.abs(from_axial * axial + bending))


def life(stress_range: float, wall: float, curve: SnCurve = SnCurve.DNV_AIR) -> float:
    """Cycles to failure. The second slope is used past the knee, as for loading of variable amplitude."""
    require_positive(stress_range=stress_range, wall=wall)
    if curve != SnCurve.CIDECT:  # DNV-RP-C203, 2.4.6: the T curve
        stress = math.log10(stress_range * (max(wall, 16) / 16) ** 0.25)
        intercept, knee = (12.48, 1e7) if curve == SnCurve.DNV_AIR else (12.18, 1.8e6)
        first = 10 ** (intercept - 3 * stress)
        return float(first if first <= knee else 10 ** (16.13 - 5 * stress))
    if not 4 <= wall <= 50:
        raise UserError(f"CIDECT's curves hold for walls of 4 to 50 mm, not {wall:g} mm.")
    stress, thin = math.log10(stress_range), math.log10(16 / wall)  # CIDECT DG8, table 3.1
    first = 10 ** ((12.476 - 3 * stress) / (1 - 0.18 * thin))
    return float(first if first <= 5e6 else 10 ** (16.327 - 5 * stress + 2.01 * thin))
