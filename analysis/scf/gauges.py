"""Hot-spot stress and the measured SCF, from strain gauges in a line from the weld toe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.readers.choice import find, usable
from analysis.record import Column, Record
from analysis.scf.hotspot import STEEL_MODULUS, STEEL_POISSON, toe_weights
from daq.errors import UserError
from daq.setup.units import factor, kind_of

SNCF_TO_SCF = 1.2
"""For circular tubes with no gauge along the toe (CIDECT DG8)."""
_MOST_STRAIN = 0.05
_YIELD_STRAIN = 0.002


@dataclass(frozen=True)
class Measured:
    """`hot_spot_range` is in MPa. Without a nominal stress there is no concentration factor."""

    hot_spot_range: float
    sncf: float | None
    scf: float | None
    notes: tuple[str, ...]


def _column(record: Record, name: str) -> Column:
    return usable(record, find(record, name))


def _strain(record: Record, name: str) -> np.ndarray:
    column = _column(record, name)
    if kind_of(column.unit) != "strain":
        raise UserError(f"{record.source}: {column.label} needs a unit of strain in its heading, such as (µm/m).")
    strain = column.values * factor(column.unit, "mm/mm")
    if np.nanmax(np.abs(strain)) > _MOST_STRAIN:
        raise UserError(f"{record.source}: {column.label} passes {_MOST_STRAIN:.0%} strain. Check its unit.")
    return np.asarray(strain)


def _nominal(record: Record, name: str, area: float | None, modulus: float) -> np.ndarray:
    column = _column(record, name)
    if kind_of(column.unit) == "stress":
        return column.values * factor(column.unit, "MPa")
    if kind_of(column.unit) != "force":
        return np.asarray(modulus * _strain(record, name))
    if area is None:
        raise UserError(f"{record.source}: {column.label} is a force. Give the brace's area with --area.")
    return np.asarray(column.values * factor(column.unit, "N") / area)


def measure(
    record: Record,
    gauges: Sequence[tuple[str, float]],
    nominal: str | None = None,
    area: float | None = None,
    parallel: str | None = None,
    modulus: float = STEEL_MODULUS,
) -> Measured:
    """`gauges` are columns with their distances in mm. `nominal` is a column of brace force, stress or strain.

    The factors are slopes over the whole record, so the gauges' zeros do not matter.
    """
    strains = np.array([_strain(record, name) for name, _ in gauges])
    normal, notes = toe_weights([distance for _, distance in gauges]) @ strains, []
    if parallel is None:
        stress = SNCF_TO_SCF * modulus * normal
        notes.append(f"With no gauge along the toe, stress is taken as {SNCF_TO_SCF} E times the strain.")
    else:
        stress = modulus * (normal + STEEL_POISSON * _strain(record, parallel)) / (1 - STEEL_POISSON**2)
    reference = None if nominal is None else _nominal(record, nominal, area, modulus)
    known = np.isfinite(stress if reference is None else stress + reference)
    if known.sum() < 2 or (reference is not None and np.ptp(reference[known]) == 0):
        raise UserError(f"{record.source}: readings at two or more different loads are needed; add the unloaded row.")
    if np.abs(strains[:, known] - strains[:, known][:, :1]).max() > _YIELD_STRAIN:
        notes.append("A gauge passed 2,000 µm/m, so the steel may have yielded. An SCF holds only while it is elastic.")
    if reference is None:
        return Measured(float(np.ptp(stress[known])), None, None, tuple(notes))
    sncf, scf = (float(np.polyfit(reference[known], y[known], 1)[0]) for y in (modulus * normal, stress))
    if (fit := np.corrcoef(reference[known], stress[known])[0, 1] ** 2) < 0.99:
        notes.append(
            f"The hot-spot stress is not in proportion to the load (R2 = {fit:.3f}). A filled chord differs in "
            "tension and compression: measure each by itself."
        )
    return Measured(float(np.ptp(stress[known])), sncf, scf, tuple(notes))
