"""Where the loading reverses, with no threshold to pick.

The deformation is a chain of legs between turning points. Legs that are noise or a disturbance are merged into
their neighbours, shortest first as in rainflow counting, which never moves a true peak.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from analysis.loops.trace import Rows, Trace, turning_points
from daq.cycles import Array

Mask = NDArray[np.bool_]
_BLOCK = 64


def dead_band(sigma: float, samples: int) -> float:
    """The range that noise alone is unlikely to exceed in this many samples."""
    return 2 * sigma * math.sqrt(2 * math.log(samples))


def find_reversals(trace: Trace) -> Rows:
    """The trace's samples at which loading starts, reverses and ends."""
    x, y = trace.x, trace.y
    x_span, y_span = float(np.ptp(x)), float(np.ptp(y))
    band = max(dead_band(trace.x_noise, len(x)), 0.001 * x_span)
    y_band = dead_band(trace.y_noise, len(x))
    felt = max(y_band, 0.015 * y_span)

    def within_noise(points: Rows) -> Mask:
        return (np.abs(np.diff(x[points])) <= band) & (np.abs(np.diff(y[points])) <= max(2 * y_band, felt))

    def slight(points: Rows) -> Mask:
        return (np.abs(np.diff(x[points])) < 0.02 * x_span) & (np.abs(np.diff(y[points])) <= felt)

    points = _outline(x, band)
    points = _merge(x, points[turning_points(x[points])], within_noise)
    points = _merge(x, points, slight)
    return _merge(x, points, lambda points: slight(points) | _disturbances(x, y, points))


def _outline(x: Array, band: float) -> Rows:
    """Every sample that can be a reversal: of a block that stays within the dead band, only its extremes."""
    whole = len(x) // _BLOCK * _BLOCK
    if whole < 100 * _BLOCK:
        return np.arange(len(x))
    blocks, starts = x[:whole].reshape(-1, _BLOCK), np.arange(0, whole, _BLOCK)
    low, high = starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)
    keep = np.ones(len(x), dtype=bool)
    keep[:whole] = np.repeat(x[high] - x[low] > band, _BLOCK)
    keep[low] = keep[high] = keep[0] = keep[-1] = True
    return np.flatnonzero(keep)


def _merge(x: Array, points: Rows, doubtful: Callable[[Rows], Mask]) -> Rows:
    """Remove doubtful legs that are no longer than their neighbours, until none is left."""
    while len(points) > 2:
        length = np.abs(np.diff(x[points]))
        padded = np.concatenate([[np.inf], length, [np.inf]])
        drop = doubtful(points) & (length <= padded[:-2]) & (length <= padded[2:])
        # Of equal neighbours, take every other one.
        drop[1::2] &= ~drop[:-1:2]
        drop[1:-1:2] &= ~drop[2::2]
        if not drop.any():
            break
        keep = np.ones(len(points), dtype=bool)
        inner = np.flatnonzero(drop[1:-1]) + 1
        keep[inner] = keep[inner + 1] = False
        keep[0], keep[-1] = ~drop[0], ~drop[-1]
        if keep.sum() < 2:
            keep[:2] = True
        points = points[keep]
    return points


def _disturbances(x: Array, y: Array, points: Rows) -> Mask:
    """Which legs above the noise are still not part of the protocol."""
    peaks, loads = x[points], y[points]
    length, swing = np.abs(np.diff(peaks)), np.abs(np.diff(loads))
    before, after = np.append(0.0, length[:-1]), np.append(length[1:], 0.0)
    share = length / np.maximum((np.maximum.accumulate(peaks) - np.minimum.accumulate(peaks))[1:], 1e-300)
    share[0], share[-1] = length[0] / length[1], length[-1] / length[-2]
    # How much of the largest load so far the leg takes off and the next one puts back; a fracture puts none back.
    regained = np.minimum(swing, np.append(swing[1:], np.inf))
    unloading = regained / np.maximum(np.maximum.accumulate(np.abs(loads))[1:], 1e-300)
    unloading[0] = swing[0] / max(np.abs(loads[:3]).max(), 1e-300)

    # Settling before the test: all that precedes a leg many times longer, if the specimen hardly felt it.
    settling = (np.maximum.accumulate(length) < 0.15 * after) & (np.maximum.accumulate(swing) < 0.05 * np.ptp(loads))
    settling = np.logical_or.accumulate(settling[::-1])[::-1]
    # Small cycles after large ones come back to the same peaks again and again; a disturbance moves on.
    repeats = (np.abs(length - after) < 0.25 * length) & (share < 0.2)
    in_train = np.convolve(repeats, np.ones(8))[3 : 3 + len(length)] >= 2
    minor = (share < 0.2) & (unloading < 0.5) & ~(in_train & (length > 0.02 * np.ptp(peaks)))

    jump = ((share < 0.5) | (length < 0.6 * np.maximum(before, after))) & (unloading < 0.85)
    for leg in np.flatnonzero(jump & ~minor).tolist():
        paces = {n: _pace(x[points[n] : points[n + 1] + 1]) for n in range(max(leg - 1, 0), min(leg + 2, len(length)))}
        jump[leg] = paces.pop(leg) > 3 * max(paces.values())
    return np.asarray(settling | minor | jump)


def _pace(leg: Array) -> float:
    """The distance that a moving leg covers in a sample: the median of its fifths, which a hold leaves alone."""
    covered = np.maximum.accumulate((leg - leg[0]) * np.sign(leg[-1] - leg[0]))
    times = np.interp(np.linspace(0, covered[-1], 6), covered, np.arange(len(leg)))
    return float(covered[-1] / 5 / max(np.median(np.diff(times)), 1e-9))
