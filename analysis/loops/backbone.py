"""The backbone of one direction, and the stiffness, yield and ductility read from it."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from analysis.loops.cycles import Cycle, Cycles
from analysis.loops.trace import Rows
from daq.cycles import Array, work

ULTIMATE_SHARE = 0.8
"""The ultimate point is where the backbone has fallen to this share of its peak."""
METHODS = {"eeep": "EEEP", "eccs": "ECCS", "park": "Park"}


@dataclass(frozen=True)
class Point:
    x: float = math.nan
    y: float = math.nan


@dataclass(frozen=True)
class Yield(Point):
    ductility: float = math.nan


@dataclass(frozen=True, eq=False)
class Backbone:
    """Points from the origin outwards, with the sign of their direction. NaN is explained in `unsupported`."""

    x: Array
    y: Array
    peak: Point
    ultimate: Point
    ultimate_is_lower_bound: bool
    """The backbone never fell to 80 % of its peak, so the ductilities are lower bounds too."""
    area: float
    """Under the backbone, up to the ultimate point."""
    initial_stiffness: float = math.nan
    yields: dict[str, Yield] = field(default_factory=lambda: dict.fromkeys(METHODS, Yield()))
    unsupported: dict[str, str] = field(default_factory=dict)

    @classmethod
    def through(cls, x: ArrayLike, y: ArrayLike, starts_elastic: bool = True) -> "Backbone":
        """The backbone from the origin through these points, all of one direction."""
        signed_x, signed_y = np.append(0.0, np.asarray(x, dtype=float)), np.append(0.0, np.asarray(y, dtype=float))
        sign = math.copysign(1.0, signed_x[-1])
        xs, ys = sign * signed_x, sign * signed_y
        top = int(ys.argmax())
        fallen = top + np.flatnonzero(ys[top:] < ULTIMATE_SHARE * ys[top])
        if len(fallen):
            end, level = int(fallen[0]), ULTIMATE_SHARE * ys[top]
            ultimate = np.interp(level, ys[[end, end - 1]], xs[[end, end - 1]])
            xs, ys = np.append(xs[:end], ultimate), np.append(ys[:end], level)
        known = (
            signed_x,
            signed_y,
            Point(float(signed_x[top]), float(signed_y[top])),
            Point(sign * float(xs[-1]), sign * float(ys[-1])),
            not len(fallen),
            work(xs, ys),
        )
        if top == 0 or _reaching(xs, ys, 0.4) <= 0:
            reason = "the load does not rise with the deformation"
        elif not starts_elastic:
            reason = "the specimen had already yielded when it was first loaded this way"
        else:
            stiffness = _initial_stiffness(xs, ys)
            points, unsupported = _yields(xs, ys, stiffness)
            yields = {name: Yield(sign * p.x, sign * p.y, float(xs[-1]) / p.x) for name, p in points.items()}
            return cls(*known, stiffness, yields, unsupported)
        return cls(*known, unsupported=dict.fromkeys(("initial_stiffness", *METHODS), reason))

    def at(self, x: float) -> float:
        """The magnitude of y at this magnitude of x."""
        return float(np.interp(x, np.abs(self.x), math.copysign(1.0, self.x[-1]) * self.y))


def _reaching(x: Array, y: Array, share: float) -> float:
    """Where the backbone first reaches a share of its peak."""
    level = share * y.max()
    past = int(np.argmax(y >= level))
    return float(np.interp(level, y[past - 1 : past + 1], x[past - 1 : past + 1]))


def _initial_stiffness(x: Array, y: Array) -> float:
    """The slope through the origin and the points from 10 to 40 % of the peak, less any that slip has softened."""
    first = int(np.argmax((y >= 0.1 * y.max()) & (x > 0)))
    stop = max(int(np.argmax(y > 0.4 * y.max())), first + 1)
    x, y = x[first:stop], y[first:stop]
    stiff = y / x >= 0.85 * (y / x).max()
    return float(x[stiff] @ y[stiff] / (x[stiff] @ x[stiff]))


def _yields(x: Array, y: Array, stiffness: float) -> tuple[dict[str, Point], dict[str, str]]:
    """The yield points of a backbone that ends at its ultimate point, and why any is missing."""
    top = int(y.argmax())
    peak, ultimate = float(y[top]), float(x[-1])
    # A brittle drop is no yielding, so the part that falls to the ultimate point is left out.
    held = int(np.flatnonzero(y >= 0.95 * peak)[-1])
    if y[held] > 0.85 * stiffness * x[held]:
        return dict.fromkeys(METHODS, Point()), dict.fromkeys(METHODS, "the response is still linear at its peak")

    # Equivalent energy elastic-plastic curve, ASTM E2126.
    elastic = 0.4 * peak / _reaching(x, y, 0.4)
    radicand = ultimate**2 - 2 * work(x, y) / elastic
    plateau = elastic * (ultimate - math.sqrt(radicand)) if radicand > 0 else 0.85 * peak
    points = {"eeep": Point(plateau / elastic, plateau), "eccs": Point()}

    # ECCS 45: the initial tangent meets the tangent of a tenth of its slope.
    unsupported = {}
    intercepts = y - stiffness / 10 * x
    if intercepts.argmax() < len(x) - 1:
        corner = float(intercepts.max()) / (0.9 * stiffness)
        points["eccs"] = Point(corner, stiffness * corner)
    else:
        unsupported["eccs"] = "the backbone never flattens to a tenth of its initial slope"

    # Park: the secant through 75 % of the peak, extended to the peak.
    points["park"] = Point(_reaching(x, y, 0.75) / 0.75, peak)
    return points, unsupported


def find_backbone(found: Cycles, sign: int) -> Backbone | None:
    """The first-cycle peak of each step that goes further than any before. None if the record never goes this way."""
    x, y, turns = found.trace.x, found.trace.y, found.turns
    reach = float((sign * x[turns]).max())
    if reach <= max(0.05 * np.abs(x[turns]).max(), 5 * found.trace.x_noise):
        return None
    if found.monotonic:
        leg = slice(turns[0], turns[int((sign * x[turns]).argmax())] + 1)
        curve = _thinned(sign * x[leg], sign * y[leg])
        return Backbone.through(*(sign * np.array(curve).T)) if curve else None

    strongest = max(c.loop.y_max if sign > 0 else -c.loop.y_min for c in found.cycles)
    points: list[tuple[float, float]] = []
    starts_elastic, step = True, 0
    for cycle in found.cycles:
        turn = found.peak_turn(cycle, sign)
        peak_x, peak_y = (sign * value for value in corner(cycle, sign))
        before = points[-1][0] if points else 0.0
        if cycle.step == step or turn is None or not found.trace.measured[turns[turn]]:
            continue
        step = cycle.step
        if peak_x <= max(1.02 * before, 0.002 * reach, 3 * found.trace.x_noise):
            continue
        leg = slice(turns[turn - 1], turns[turn] + 1)
        leg_x, leg_y = sign * x[leg], sign * y[leg]
        new = int(np.argmax(leg_x > before))
        yielded = not points and peak_y > 0.5 * strongest and (cycle.loop.damping > 0.05 or not cycle.complete)
        if yielded and turn > 1:
            starts_elastic = False
        elif yielded or (points and peak_x > 3 * before and peak_x - before > 0.25 * reach):
            # One long push: its end alone would not show where it yields.
            points += [p for p in _thinned(leg_x[new:], leg_y[new:]) if before < p[0] < peak_x]
        elif peak_y < leg_y[new:].max() - 0.05 * strongest - 4 * found.trace.y_noise:
            # Strength was lost on the way out, as at a fracture.
            marks = new + _landmarks(leg_y[new:])
            points += [(leg_x[m], leg_y[m]) for m in marks if 1.02 * before < leg_x[m] < peak_x]
        points.append((peak_x, peak_y))
    if not points:
        return None
    xs, ys = np.array(points).T
    return Backbone.through(sign * np.maximum.accumulate(xs), sign * ys, starts_elastic)


def corner(cycle: Cycle, sign: int) -> tuple[float, float]:
    """A cycle's point of largest deformation in one direction."""
    loop = cycle.loop
    return (loop.x_max, loop.y_at_x_max) if sign > 0 else (loop.x_min, loop.y_at_x_min)


def _landmarks(y: Array) -> Rows:
    """The strongest sample, and the two on either side of a lasting fall to 80 % of it."""
    top = int(y.argmax())
    held = top + int(np.flatnonzero(y[top:] >= min(ULTIMATE_SHARE * y[top], y[top]))[-1])
    return np.unique([top, held, held + 1] if held + 1 < len(y) else [top])


def _thinned(x: Array, y: Array) -> list[tuple[float, float]]:
    """A push as at most a few hundred points: the means of short stretches, and its landmarks as they are."""
    if len(x) > 400:
        marks = np.append(_landmarks(y), len(x) - 1)
        cuts: list[np.ndarray] = [np.zeros(1, dtype=int), marks, marks[marks < len(x) - 1] + 1]
        for values in (x, y):
            rising = np.maximum.accumulate(values)
            cuts.append(np.searchsorted(rising, np.linspace(rising[0], rising[-1], 100, endpoint=False)))
        starts = np.unique(np.concatenate(cuts))
        counts = np.diff(starts, append=len(x))
        x, y = np.add.reduceat(x, starts) / counts, np.add.reduceat(y, starts) / counts
    x = np.maximum.accumulate(x)
    return list(zip(x[x > 0].tolist(), y[x > 0].tolist(), strict=True))
