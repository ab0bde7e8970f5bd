"""Peaks, energy and stiffness of one cycle: the one copy, used live and afterwards."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
CHUNK = 32_768
"""Long arrays are worked through in pieces of this many samples, which stay in the processor's cache."""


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
    total = 0.0
    for start in range(0, len(x) - 1, CHUNK):
        step, loads = np.diff(x[start : start + CHUNK + 1]), y[start : start + CHUNK + 1]
        total += float(np.einsum("i,i", step, loads[1:]) + np.einsum("i,i", step, loads[:-1]))
    return total / 2


def measure(x: ArrayLike, y: ArrayLike, noise: float = 0.0) -> Loop:
    """Measure the samples of one cycle, passing over any that are NaN.

    `noise` is the standard deviation of x. The largest of many noisy samples overstates a peak, so the
    samples that the noise cannot tell from it are averaged.
    """
    xs, ys = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    measured = np.isfinite(xs) & np.isfinite(ys)
    if not measured.all():
        xs, ys = xs[measured], ys[measured]
    if not len(xs):
        return Loop(*[math.nan] * 7)
    top = _corner(xs, ys, int(xs.argmax()), noise)
    bottom = _corner(xs, ys, int(xs.argmin()), noise)
    return Loop(*top, *bottom, float(ys.max()), float(ys.min()), work(xs, ys))


def _corner(x: Array, y: Array, extreme: int, noise: float) -> tuple[float, float]:
    """The point of a reversal. Its y is that on arrival, before a hold relaxes it or unloading begins."""
    start = extreme + 1 - _lingering(x[extreme::-1], 10 * noise)
    stop = extreme + _lingering(x[extreme:], 10 * noise)
    near = start + np.flatnonzero(np.abs(x[start:stop] - x[extreme]) <= noise)
    first, last = int(near[0]), int(near[-1])
    arrival = slice(first, (first + last) // 2 + 1 if noise else first + 1)
    return float(x[arrival].mean()), float(y[arrival].mean())


def _lingering(x: Array, distance: float) -> int:
    """For how many samples x stays within a distance of its first."""
    count = 1024
    while not (away := np.abs(x[:count] - x[0]) > distance).any():
        if count >= len(x):
            return len(x)
        count *= 8
    return int(away.argmax())
