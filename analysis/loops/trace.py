"""The samples of a record that can be trusted: gaps and spikes are set aside, and nothing is smoothed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daq.cycles import CHUNK, Array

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
        x_noise, y_noise = noise(x), noise(y if measured.all() else y[measured])
        found = _spikes(x, y, measured, x_noise, y_noise)
        spikes = rows[found]
        if len(found):
            x, y, rows, measured = (
                np.delete(x, found),
                np.delete(y, found),
                np.delete(rows, found),
                np.delete(measured, found),
            )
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


def _places(count: int, most: int = _SAMPLE) -> Rows:
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)


def _span(values: Array) -> float:
    """The range of the values, unmoved by a few wild ones."""
    ordered = np.sort(values[_places(len(values), _SAMPLE // 4)])
    wild = len(ordered) // 200 + (len(ordered) >= 20)
    return float(ordered[-1 - wild] - ordered[wild])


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


def _spikes(x: Array, y: Array, measured: NDArray[np.bool_], x_noise: float, y_noise: float) -> Rows:
    """The samples at which a channel leaps away and back in a way that the test cannot explain."""
    known = None if measured.all() else np.flatnonzero(measured)
    xs, ys = (x, y) if known is None else (x[known], y[known])
    in_x, in_y = _excursions(x, x_noise), _excursions(ys, y_noise)
    leaping, unexplained = _inside(in_y), _inside(_beyond_stiffness(xs, ys, in_y))
    if known is not None:
        leaping, unexplained = known[leaping], known[unexplained]
    together = np.intersect1d(_inside(in_x), leaping)
    # Excursions of both channels at once are the test itself, sparsely logged, if they are many or small.
    if len(together) > max(3, 0.03 * len(x)):
        return np.setdiff1d(np.union1d(_inside(in_x), unexplained), together)
    if len(together):
        small = np.abs(x[in_x[:, 1]] - x[in_x[:, 0]]) < 0.05 * _span(x)
        in_x = in_x[~(small & np.isin(in_x[:, 1], together))]
    return np.union1d(_inside(in_x), unexplained)


def _beyond_stiffness(x: Array, y: Array, excursions: Rows) -> Rows:
    """A load that leaves and comes back no faster than the specimen's stiffness allows is real, however brief."""
    calm: np.ndarray | list[int] = (
        np.setdiff1d(_places(len(x) - 1), np.append(_inside(excursions), excursions[:, 0])) if len(excursions) else []
    )
    if not len(calm):
        return excursions[:0]
    fast_x, fast_y = (np.quantile(np.abs(values[1:][calm] - values[calm]), 0.995) for values in (x, y))
    out, back = np.clip(excursions.T, 0, len(x) - 2)
    size = np.minimum(np.abs(y[out + 1] - y[out]), np.abs(y[back + 1] - y[back]))
    moved = np.maximum(_pace(x, out, back), np.abs(x[back + 1] - x[back]))
    return np.asarray(excursions[size * fast_x >= 3 * fast_y * np.minimum(moved, fast_x)])


def _inside(excursions: Rows) -> Rows:
    return np.concatenate([np.empty(0, dtype=np.intp), *(np.arange(out + 1, back + 1) for out, back in excursions)])


def _pace(values: Array, first: Rows, last: Rows) -> Array:
    """The usual size of a step just before `first` or just after `last`, whichever is larger."""
    sides = []
    for places in (first[:, None] - np.arange(1, 8), last[:, None] + np.arange(1, 8)):
        places = np.clip(places, 0, len(values) - 2)
        inside = (places < first[:, None]) | (places > last[:, None])
        sides.append(np.median(np.abs(values[places + 1] - values[places]) * inside, axis=1))
    return np.asarray(np.maximum(sides[0], sides[1]))


def _excursions(values: Array, sigma: float) -> Rows:
    """Each leap away from the signal and back to it, as the sample before it and its own last sample."""
    if len(values) < 20:
        return np.empty((0, 2), dtype=np.intp)
    span = _span(values)
    floor = max(7 * sigma, 0.005 * span)
    leaps = np.concatenate(
        [n + np.flatnonzero(np.abs(np.diff(values[n : n + CHUNK + 1])) > floor) for n in range(0, len(values), CHUNK)]
    )
    found = []
    used = np.zeros(len(values), dtype=bool)
    for apart in range(1, min(SPIKE_WIDTH + 1, len(leaps))):
        out, back = leaps[:-apart], leaps[apart:]
        away, home = values[out + 1] - values[out], values[back + 1] - values[back]
        size = np.minimum(np.abs(away), np.abs(home))
        brief = (back - out <= SPIKE_WIDTH) | ((size > 2 * span) & (back - out <= 0.005 * len(values)))
        likely = brief & ((away * home < 0) | (back - out == 2)) & ~used[out] & ~used[back]
        likely &= np.abs(values[back + 1] - values[out]) < size
        out, back, size = out[likely], back[likely], size[likely]
        pace = _pace(values, out, back)
        spike = (size > 4 * pace) & (np.abs(values[back + 1] - values[out]) < (back - out + 1) * pace + 0.25 * size)
        for first, last in zip(out[spike], back[spike], strict=True):
            if not used[first]:
                used[first : last + 1] = True
                found.append((first, last))
    # At either end there is no leap back, so only a value far outside the record is a spike.
    for end, inner in ((0, 1), (len(values) - 1, len(values) - 2)):
        if abs(values[end] - values[inner]) > 10 * span > 0 and abs(values[end]) > 2 * abs(values[inner]):
            found.append((end - 1, end))
    return np.array(found, dtype=np.intp).reshape(-1, 2)
