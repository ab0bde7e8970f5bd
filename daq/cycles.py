"""Peaks, energy and stiffness of one cycle: the one copy, used live and afterwards."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Loop:
    """What one cycle measures, in the units of its x (deformation) and y (action). Signs are kept."""

    x_max: float
    y_at_x_max: float
    x_min: float
    y_at_x_min: float
    y_max: float
    y_min: float
    energy: float
    """The integral of y dx along the cycle."""

    @property
    def stiffness(self) -> float:
        """The secant from peak to peak, (M+ - M-) / (t+ - t-); NaN if nothing moved."""
        span = self.x_max - self.x_min
        return (self.y_at_x_max - self.y_at_x_min) / span if span > 0 else math.nan

    @property
    def damping(self) -> float:
        """The equivalent viscous damping ratio, Ed / (pi (M+ t+ + |M- t-|))."""
        stored = abs(self.y_at_x_max * self.x_max) + abs(self.y_at_x_min * self.x_min)
        return self.energy / (math.pi * stored) if stored > 0 else math.nan


def work(x: Array, y: Array) -> float:
    """The integral of y dx by trapezoids."""
    step = np.diff(x)
    return 0.5 * float(np.einsum("i,i", step, y[1:]) + np.einsum("i,i", step, y[:-1]))


def measure(x: ArrayLike, y: ArrayLike, noise: float = 0.0) -> Loop:
    """Measure the samples of one cycle, passing over any that are NaN.

    `noise` is the standard deviation of x. The largest of many noisy samples overstates a peak, so the
    samples that the noise cannot tell from it are averaged.
    """
    xs, ys = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    measured = np.isfinite(xs) & np.isfinite(ys)
    if not measured.any():
        return Loop(*[math.nan] * 7)
    if not measured.all():
        xs, ys = xs[measured], ys[measured]
    top = _corner(xs, ys, int(xs.argmax()), noise)
    bottom = _corner(xs, ys, int(xs.argmin()), noise)
    return Loop(*top, *bottom, float(ys.max()), float(ys.min()), work(xs, ys))


def _corner(x: Array, y: Array, extreme: int, noise: float) -> tuple[float, float]:
    """The point of a reversal. Its y is that on arrival, before a hold relaxes it or unloading begins."""
    distance = np.abs(x - x[extreme])
    away = np.flatnonzero(distance > 10 * noise)
    place = int(np.searchsorted(away, extreme))
    start = away[place - 1] + 1 if place else 0
    stop = away[place] if place < len(away) else len(x)
    near = start + np.flatnonzero(distance[start:stop] <= 1.5 * noise)
    first, last = int(near[0]), int(near[-1])
    arrival = (last - first) // 2 if noise else 0
    return float(x[first : last + 1].mean()), float(y[first : first + arrival + 1].mean())
