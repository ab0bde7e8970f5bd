"""The place in the protocol. Every change gives a new value; nothing here knows of time or hardware."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Self

from daq.control.state import Refused
from daq.setup.protocol import MAX_PEAKS, Peak, Protocol


@dataclass(frozen=True)
class Plan:
    peaks: tuple[Peak, ...]
    cyclic: bool

    @cached_property
    def targets(self) -> tuple[float, ...]:
        """The drift at the end of each leg. A cyclic test comes back to zero."""
        drifts = tuple(peak.drift for peak in self.peaks)
        return (*drifts, 0.0) if self.cyclic and drifts and drifts[-1] != 0 else drifts

    @cached_property
    def travel(self) -> tuple[float, ...]:
        """The cumulative drift at the start, and at the end of each leg."""
        return tuple(accumulate((abs(b - a) for a, b in pairwise((0.0, *self.targets))), initial=0.0))


def _numbered(*stretches: Iterable[Peak]) -> tuple[Peak, ...]:
    """Stretches of peaks joined up, with their steps and cycles counted afresh."""
    peaks: list[Peak] = []
    step = cycle = 0
    for stretch in stretches:
        for _, cycles in groupby(stretch, lambda peak: peak.step):
            step += 1
            for _, group in groupby(cycles, lambda peak: peak.cycle):
                cycle += 1
                peaks += [Peak(peak.drift, step, cycle) for peak in group]
    if len(peaks) > MAX_PEAKS:
        raise Refused(f"A protocol may have {MAX_PEAKS} peaks at most.")
    return tuple(peaks)


@dataclass(frozen=True)
class Sequence:
    plan: Plan
    index: int = 0
    """How many legs are done."""
    origin: float = 0.0
    """The drift from which the present leg set out."""

    @classmethod
    def of(cls, protocol: Protocol) -> Self:
        return cls(Plan(protocol.targets, protocol.kind != "monotonic"))

    @cached_property
    def done(self) -> bool:
        return self.index >= len(self.plan.targets)

    @cached_property
    def target(self) -> float:
        return self.origin if self.done else self.plan.targets[self.index]

    @cached_property
    def direction(self) -> int:
        return 1 if self.target >= self.origin else -1

    @property
    def peak(self) -> Peak | None:
        """The peak being approached; None on the way back to zero at the end."""
        return self.plan.peaks[self.index] if self.index < len(self.plan.peaks) else None

    def travel_left(self, drift: float) -> float:
        """The cumulative drift still to come."""
        if self.done:
            return 0.0
        leg = self.direction * (self.target - drift)
        return self.plan.travel[-1] - self.plan.travel[self.index + 1] + (leg if leg > 0 else 0.0)

    def reached(self) -> Self:
        return replace(self, index=self.index + 1, origin=self.target)

    def skipped(self, drift: float) -> Self:
        """Without the rest of the step being approached. A cycle that is half done is completed."""
        peaks, index = self.plan.peaks, self.index
        if self.peak is None:
            raise Refused("No step is left to skip.")
        begun = peaks[index - 1].cycle if index else 0
        kept = [p for n, p in enumerate(peaks) if n < index or p.step != self.peak.step or p.cycle == begun]
        if len(kept) == len(peaks):
            raise Refused("This is the step's last cycle, and a cycle that is half done is completed.")
        if not kept:
            raise Refused("This is the only step. Add another first, or finish the test.")
        return self._with(_numbered(kept), drift)

    @property
    def last_step(self) -> int:
        """The step of the last peak reached; the first before any."""
        return self.plan.peaks[max(min(self.index, len(self.plan.peaks)) - 1, 0)].step

    def repeated(self, drift: float) -> Self:
        """With `last_step` once more."""
        if not self.plan.cyclic:
            raise Refused("A monotonic push cannot be repeated. Add a step to push further.")
        return self._inserted([peak for peak in self.plan.peaks if peak.step == self.last_step], self.last_step, drift)

    def added(self, amplitude: float, cycles: int, last: bool, drift: float) -> Self:
        """With a new step after `last_step`, or at the end."""
        after = self.plan.peaks[-1].step if last else self.last_step
        before = [peak.drift for peak in self.plan.peaks if peak.step <= after][-1]
        if self.plan.cyclic:
            first = 1 if before <= 0 else -1
            new = [Peak(side * amplitude, 0, n) for n in range(cycles) for side in (first, -first)]
        elif amplitude > abs(before):
            new = [Peak(amplitude if before > 0 else -amplitude, 0, 0)]
        else:
            raise Refused(f"A monotonic push can only go further than {abs(before):g} rad.")
        return self._inserted(new, after, drift)

    def _inserted(self, new: list[Peak], after: int, drift: float) -> Self:
        peaks = self.plan.peaks
        cut = sum(peak.step <= after for peak in peaks)
        return self._with(_numbered(peaks[:cut], new, peaks[cut:]), drift)

    def _with(self, peaks: tuple[Peak, ...], drift: float) -> Self:
        changed = replace(self, plan=Plan(peaks, self.plan.cyclic), index=min(self.index, len(self.plan.peaks)))
        return changed if changed.target == self.target and not self.done else replace(changed, origin=drift)
