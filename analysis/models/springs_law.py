"""Unit springs side by side, each of which follows the rule of one OpenSees material. For NumPy and JAX.

x is a share of its peak, and every spring first yields at a force of one. They stand in parallel because OpenSees's
Series material diverges on springs that slip.
"""

from typing import Any, NamedTuple

import numpy as np

from analysis.learning.network import Tensor
from analysis.models.component_series import Backend

KNOTS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1])
_YIELDS = np.geomspace(0.004, 1, 12)
_GAPS = (0, 0.015, 0.05, 0.11, 0.2, 0.32, 0.5, 0.7)


class Bank(NamedTuple):
    """One row for each spring of each kind."""

    friction: Tensor
    """Yield deformation, and the share by which the strength has grown at full range: ElasticPP or Steel01."""
    bearing: Tensor
    """Yield deformation, gap and side. Yielding widens the gap: ElasticPPGap."""
    pinched: Tensor
    """Yield deformation, and the share of the way back to the peak that is slack: Hysteretic."""
    stops: Tensor
    """Where an elastic spring starts and stops rising, and its side: ElasticMultiLinear."""

    @classmethod
    def candidates(cls) -> "Bank":
        friction = [(e, 0.0) for e in _YIELDS] + [(e, growth) for e in _YIELDS[2:9] for growth in (1.0, 4.0)]
        bearing = [(e, gap, side) for side in (1, -1) for e in _YIELDS[1::2] for gap in _GAPS]
        pinched = [(e, slack) for e in _YIELDS[::2] for slack in (0.0, 0.35, 0.6, 0.85)]
        stops = [(KNOTS[n], KNOTS[n + 1], side) for side in (1, -1) for n in range(len(KNOTS) - 1)]
        return cls(*map(np.array, (friction, bearing, pinched, stops)))

    def split(self, values: Tensor) -> list[Tensor]:
        """Values for all the springs in order, by kind."""
        return np.split(values, np.cumsum([len(rows) for rows in self[:-1]]))


class Memory(NamedTuple):
    x: Tensor
    direction: Tensor
    turns: Tensor
    """The furthest reversal on each side, as a magnitude."""
    friction: Tensor
    strengths: Tensor
    """Of the friction springs, by side."""
    gaps: Tensor
    pinched: Tensor
    crossings: Tensor
    """Where the pinched springs last had no force, by the side that they then load."""
    peaks: Tensor

    @classmethod
    def virgin(cls, bank: Bank) -> "Memory":
        friction, pinched, zero = np.zeros(len(bank.friction)), np.zeros(len(bank.pinched)), np.zeros(())
        both = np.ones((2, 1))
        return cls(
            zero, zero, np.zeros(2), friction, both + friction, bank.bearing[:, 1], pinched, both * pinched, np.zeros(2)
        )


_SIDES = np.array([1.0, -1.0])


def _friction(bank: Bank, old: Memory, move: Tensor, turning: Tensor, xp: Any) -> tuple[Tensor, Tensor, Tensor]:
    forces = xp.clip(old.friction + move / bank.friction[:, 0], -old.strengths[1], old.strengths[0])
    turns = xp.where(turning[::-1], xp.maximum(old.turns, old.x * _SIDES), old.turns)
    grown = 1 + bank.friction[:, 1] * (turns.sum() / 2) ** 0.8
    return forces, xp.where(turning[:, None], grown, old.strengths), turns


def _pinched(bank: Bank, old: Memory, x: Tensor, turning: Tensor, xp: Any) -> tuple[Tensor, Tensor]:
    limit, slack = bank.pinched.T
    sides, move = _SIDES[:, None], x - old.x
    unloaded = turning[:, None] & (old.pinched * sides <= 0)
    crossings = xp.where(unloaded, (old.x - old.pinched * limit) * sides, old.crossings)
    target = xp.maximum(old.peaks[:, None], limit)
    taut = crossings + slack * (target - limit - crossings)
    bound = xp.clip((x * sides - taut) / xp.maximum(target - taut, 1e-12), 0.0, 1.0)
    elastic = old.pinched + move / limit
    return xp.where(
        move > 0, xp.minimum(elastic, bound[0]), xp.where(move < 0, xp.maximum(elastic, -bound[1]), elastic)
    ), crossings


def advance(bank: Bank, old: Memory, x: Tensor, backend: Backend) -> tuple[Memory, Tensor]:
    """The new memory, and each spring's force."""
    xp, move = backend.xp, x - old.x
    turning = (move * _SIDES > 0) & (old.direction * _SIDES < 0)
    friction, strengths, turns = _friction(bank, old, move, turning, xp)
    pinched, crossings = _pinched(bank, old, x, turning, xp)
    limit, _, side = bank.bearing.T
    gaps = xp.maximum(old.gaps, side * x - limit)
    bearing = side * xp.maximum(side * x - gaps, 0.0) / limit
    start, end, side = bank.stops.T
    stops = side * xp.clip((side * x - start) / (end - start), 0.0, 1.0)
    direction, peaks = xp.where(move == 0, old.direction, xp.sign(move)), xp.maximum(old.peaks, x * _SIDES)
    memory = Memory(x + 0 * move, direction, turns, friction, strengths, gaps, pinched, crossings, peaks)
    return memory, xp.concatenate([friction, bearing, pinched, stops])
