"""The samples of a record that can be trusted: gaps and spikes are set aside, and nothing is smoothed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daq.cycles import Array

Rows = NDArray[np.intp]

SPIKE_WIDTH = 5
"""The most samples in a spike that stays within the size of the record."""
_SAMPLE = 20_000
"""Statistics of a long record are taken from about this many places, evenly spread."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The rows of a record that have an x and are no spike."""

    x: Array
    y: Array
    """Where only y is missing, it is interpolated and `measured` is false."""
    rows: Rows
    """The record's row of each sample, from 0."""
    measured: NDArray[np.bool_]
    spikes: Rows
    """The record's rows that were set aside as spikes."""
    x_noise: float
    y_noise: float

    @classmethod
    def of(cls, x: Array, y: Array) -> "Trace":
        rows = np.arange(len(x))
        present = np.isfinite(x)
        if not present.all():
            x, y, rows = x[present], y[present], rows[present]
        measured = np.isfinite(y)
        pairs = (x, y) if measured.all() else (x[measured], y[measured])
        x_noise, y_noise = map(noise, pairs)
        found = _spikes(*pairs, x_noise, y_noise)
        spikes = found
        if len(found):
            found = np.flatnonzero(measured)[found]
            spikes, keep = rows[found], np.ones(len(x), dtype=bool)
            keep[found] = False
            x, y, rows, measured = x[keep], y[keep], rows[keep], measured[keep]
        if not measured.all():
            y = np.interp(rows, rows[measured], y[measured]) if measured.any() else np.zeros(len(x))
        return cls(x, y, rows, measured, spikes, x_noise, y_noise)


def turning_points(values: Array) -> Rows:
    """The first sample, each one at which the direction changes, and the last."""
    step = np.diff(values)
    moving = np.flatnonzero(step)
    rising = step[moving] > 0
    turns = moving[:-1][rising[1:] != rising[:-1]] + 1
    return np.concatenate([[0], turns, [len(values) - 1]])


def _places(count: int) -> Rows:
    return np.linspace(0, count - 1, min(count, _SAMPLE)).astype(np.intp)


def _span(values: Array) -> float:
    """The range of the values, unmoved by a few wild ones."""
    low, high = np.quantile(values[_places(len(values))], [0.005, 0.995])
    return float(high - low)


def noise(values: Array) -> float:
    """The standard deviation of the noise; zero if the signal does not jitter, as a digitised curve does not."""
    if len(values) < 50:
        return 0.0
    starts = np.linspace(0, len(values) - 500, _SAMPLE // 500).astype(np.intp)
    sample = values if len(values) <= _SAMPLE else values[(starts[:, None] + np.arange(500)).ravel()]
    swings = np.abs(np.diff(sample[turning_points(sample)]))
    jitter = float(np.median(swings))
    if len(swings) < 10 or jitter > 0.03 * _span(values):
        return 0.0
    # Second differences cancel steady movement. For Gaussian noise the mean of their lower 90 % is 1.61 sigma.
    bends = np.sort(np.abs(np.diff(sample, 2)))
    return min(float(bends[: int(0.9 * len(bends))].mean()) / 1.61, jitter)


def _spikes(x: Array, y: Array, x_noise: float, y_noise: float) -> Rows:
    if len(x) < 20:
        return np.empty(0, dtype=np.intp)
    places = _places(len(x) - 1)
    fast_x, fast_y = (float(np.quantile(np.abs(v[places + 1] - v[places]), 0.95)) for v in (x, y))
    in_x = _excursions(x, x_noise)
    # A load that drops and is regained no faster than elastic reloading allows is real, however brief.
    in_y = _excursions(y, y_noise, (x, 3 * fast_y / fast_x) if fast_x else None)
    together = np.intersect1d(in_x, _excursions(y, y_noise)) if len(in_x) else in_x
    found = np.union1d(in_x, in_y)
    # Many excursions of both channels at once are the test itself, logged at its peaks only.
    return np.setdiff1d(found, together) if len(together) > max(3, 0.03 * len(x)) else found


def _pace(values: Array, first: Rows, last: Rows) -> Array:
    """The usual size of a step just before `first` or just after `last`, whichever is larger."""
    sides = []
    for places in (first[:, None] - np.arange(1, 8), last[:, None] + np.arange(1, 8)):
        places = np.clip(places, 0, len(values) - 2)
        inside = (places < first[:, None]) | (places > last[:, None])
        sides.append(np.median(np.abs(values[places + 1] - values[places]) * inside, axis=1))
    return np.maximum(sides[0], sides[1])


def _excursions(values: Array, sigma: float, driver: tuple[Array, float] | None = None) -> Rows:
    """The samples between a leap away from the signal and a leap back to it.

    `driver` is another channel and the steepest slope at which it can move this one.
    """
    span = _span(values)
    step = np.diff(values)
    floor = max(7 * sigma, 0.005 * span)
    leaps = np.flatnonzero((step > floor) | (step < -floor))
    found = [np.empty(0, dtype=np.intp)]
    used = np.zeros(len(step), dtype=bool)
    for apart in range(1, SPIKE_WIDTH + 1):
        out, back = leaps[:-apart], leaps[apart:]
        size = np.minimum(np.abs(step[out]), np.abs(step[back]))
        brief = (back - out <= SPIKE_WIDTH) | ((size > 2 * span) & (back - out <= 0.005 * len(values)))
        likely = brief & ((step[out] * step[back] < 0) | (back - out == 2)) & ~used[out] & ~used[back]
        likely &= np.abs(values[back + 1] - values[out]) < size
        out, back, size = out[likely], back[likely], size[likely]
        pace = _pace(values, out, back)
        spike = (size > 4 * pace) & (np.abs(values[back + 1] - values[out]) < (back - out + 1) * pace + 0.25 * size)
        if driver is not None:
            spike &= size > driver[1] * _pace(driver[0], out, back)
        for first, last in zip(out[spike], back[spike], strict=True):
            if not used[first]:
                used[first : last + 1] = True
                found.append(np.arange(first + 1, last + 1))
    # At either end there is no leap back, so only a value far outside the record is a spike.
    for end, inner in ((0, 1), (len(values) - 1, len(values) - 2)):
        if abs(values[end] - values[inner]) > 2 * span and abs(values[end]) > 2 * np.abs(values[1:-1]).max() > 0:
            found.append(np.array([end]))
    return np.unique(np.concatenate(found))
