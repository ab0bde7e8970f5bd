"""The loop and the channel histories of a whole test, kept in bounded memory."""

import math

LOOP_POINTS = 2000
STRETCHES = 400
STEP = 0.05
"""mm of travel that count as movement."""
TURN = 0.3
"""mm by which the travel must come back for a reversal."""

Point = tuple[float, float, float]
"""Position, rotation and load."""


class Loop:
    """Every so many of the points that moved, in path order, with each reversal and gap."""

    def __init__(self) -> None:
        self._points: list[tuple[int, Point, bool]] = []
        self._count, self._stride, self._direction = 0, 1, 1
        self._last: Point = (math.nan,) * 3
        self._extreme = 0, self._last
        self._largest = 0.0

    def add(self, point: Point) -> None:
        position, _, load = point
        if not math.isfinite(position + load):
            if not math.isnan(self._last[0]):
                self._count += 1
                self._last = (math.nan,) * 3
                self._extreme = self._count, self._last
                self._keep(self._count, self._last, True)
            return
        back = self._direction * (self._extreme[1][0] - position)
        if not back >= 0:
            self._extreme = self._count + 1, point
        elif back > TURN:
            self._keep(*self._extreme, True)
            self._direction, self._extreme = -self._direction, (self._count + 1, point)
        if abs(position - self._last[0]) < STEP and abs(load - self._last[2]) < 0.02 * self._largest + 1:
            return
        self._count, self._last, self._largest = self._count + 1, point, max(self._largest, abs(load))
        if self._count % self._stride == 0:
            self._keep(self._count, point, False)

    def _keep(self, number: int, point: Point, corner: bool) -> None:
        points = self._points
        place = len(points)
        while place and points[place - 1][0] >= number:
            place -= 1
        points.insert(place, (number, point, corner))
        while len(self._points) >= LOOP_POINTS:
            if sum(entry[2] for entry in self._points) > 0.6 * LOOP_POINTS:
                del self._points[: LOOP_POINTS // 10]  # A fatigue test has more reversals than a screen can show.
            else:
                self._stride *= 2
                self._points = [entry for entry in self._points if entry[2] or entry[0] % self._stride == 0]

    @property
    def points(self) -> list[Point]:
        return [*(entry[1] for entry in self._points), self._last] if self._points else []


class Histories:
    """The lowest and highest value of each channel in each stretch of time. Stretches double as the test goes on."""

    def __init__(self) -> None:
        self._stretches: list[tuple[float, list[float], list[float]]] = []
        self._count, self._size = 0, 1

    def add(self, time: float, values: list[float]) -> None:
        stretches = self._stretches
        if self._count:
            start, low, high = stretches[-1]
            stretches[-1] = start, list(map(min, values, low)), list(map(max, values, high))
        else:
            if len(stretches) == STRETCHES:
                self._size *= 2
                stretches[:] = [
                    (a[0], list(map(min, b[1], a[1])), list(map(max, b[2], a[2])))
                    for a, b in zip(stretches[::2], stretches[1::2], strict=True)
                ]
            stretches.append((time, values, values))
        self._count = (self._count + 1) % self._size

    @property
    def times(self) -> list[float]:
        return [stretch[0] for stretch in self._stretches for _ in range(2)]

    def envelope(self, channel: int) -> list[float]:
        return [value for _, low, high in self._stretches for value in (low[channel], high[channel])]
