"""Loading protocols, as the peaks of drift that the jack must reach."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from daq.errors import UserError
from daq.setup.description import Angle, AnyCase, Description, SignedAngle, Speed, read_toml

Kind = Literal["sac", "fema461", "atc24", "eccs", "monotonic", "steps", "peaks"]
MAX_DRIFT = 0.3
MAX_PEAKS = 100_000
_SAC = ((0.00375, 6), (0.005, 6), (0.0075, 6), (0.01, 4), (0.015, 2), (0.02, 2))
_ROUNDING = 1 + 1e-9


def _kind(name: object) -> object:
    if not isinstance(name, str):
        return name
    plain = "".join(filter(str.isalnum, name.lower()))
    return "sac" if plain in ("fema350", "aisc341", "aisc") else plain


def _plausible(drift: object) -> object:
    if isinstance(drift, int | float) and abs(drift) > MAX_DRIFT:
        raise ValueError(f'{drift:g} rad is more than a joint test can reach; for percent write "{drift:g} %"')
    return drift


Drift = Annotated[Angle, Field(le=MAX_DRIFT), BeforeValidator(_plausible)]
SignedDrift = Annotated[SignedAngle, Field(ge=-MAX_DRIFT, le=MAX_DRIFT), BeforeValidator(_plausible)]


class Step(Description):
    drift: Drift
    cycles: int = Field(gt=0, le=MAX_PEAKS // 2)


class Peak(NamedTuple):
    drift: float
    step: int
    """Counted from 1."""
    cycle: int
    """Counted from 1 through the whole test."""


class Protocol(Description):
    kind: Annotated[Kind, BeforeValidator(_kind)] = "sac"
    name: str = ""
    max_drift: Drift | None = None
    """No peak goes past it."""
    yield_drift: Drift | None = None
    """The unit of the steps of ATC-24 and ECCS."""
    target_drift: Drift | None = None
    """FEMA 461: the tenth step, if the test is to go on past it."""
    steps: tuple[Step, ...] = ()
    peaks: tuple[SignedDrift, ...] = Field((), max_length=MAX_PEAKS)
    first: Annotated[Literal["positive", "negative"], AnyCase] = "positive"
    speed: Speed | None = None
    """At the load point; the rig's own if not given."""

    @classmethod
    def choose(
        cls,
        name_or_path: str | Path = "sac",
        max_drift: float | None = None,
        yield_drift: float | None = None,
        default_max_drift: float | None = None,
    ) -> Self:
        """A standard protocol by name, or one from a TOML file. `default_max_drift` serves if nothing states one."""
        if _kind(str(name_or_path)) in get_args(Kind):
            table, source = {"kind": str(name_or_path)}, f"Protocol {name_or_path}"
        elif Path(name_or_path).suffix or Path(name_or_path).exists():
            table, source = read_toml(name_or_path), str(name_or_path)
        else:
            known = ", ".join(get_args(Kind)[:5])
            raise UserError(f"There is no protocol {str(name_or_path)!r}. Give a TOML file or one of {known}.")
        given = {
            key: value for key, value in (("max_drift", max_drift), ("yield_drift", yield_drift)) if value is not None
        }
        stated = {key.lower() for key in table}
        if default_max_drift and not stated & {"max_drift", "steps", "peaks"}:
            given.setdefault("max_drift", default_max_drift)
        return cls.parse({key: value for key, value in table.items() if key.lower() not in given} | given, source)

    @model_validator(mode="before")
    @classmethod
    def _kind_follows_from_a_list(cls, data: object) -> object:
        keys = {key.lower() for key in data} if isinstance(data, dict) else set()
        lists = keys & {"steps", "peaks"}
        return data | {"kind": min(lists)} if isinstance(data, dict) and lists and "kind" not in keys else data

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for key, kinds in (
            ("steps", ["steps"]),
            ("peaks", ["peaks"]),
            ("yield_drift", ["atc24", "eccs"]),
            ("target_drift", ["fema461"]),
        ):
            if getattr(self, key) and self.kind not in kinds:
                raise ValueError(f"{key}: has no meaning in a protocol of kind {self.kind!r}; remove it")
            if not getattr(self, key) and self.kind in kinds and key != "target_drift":
                option = " or give --yield-drift" if key == "yield_drift" else ""
                raise ValueError(f"{key}: is missing; add it{option}")
        if self.max_drift is None and self.kind not in ("steps", "peaks"):
            raise ValueError("max_drift: is missing; state it with --max-drift, or in the protocol or rig file")
        if self.peaks and self.first == "negative":
            raise ValueError("first: a list of peaks carries its own signs; remove it")
        if not self.targets or not self.reach:
            raise ValueError("the protocol never moves: its first step is past max_drift, or all its peaks are zero")
        return self

    def _amplitudes(self) -> Iterator[tuple[float, int]]:
        """Each step's drift and number of cycles; without end for the standard protocols."""
        unit = self.yield_drift or self.target_drift or self.max_drift or 0.0
        if self.kind == "sac":
            yield from _SAC
            yield from ((n / 100, 2) for n in count(3))
        elif self.kind == "fema461":
            yield from ((unit / 1.4**n, 2) for n in range(9, -1, -1))
            yield from ((unit * (1 + 0.3 * n), 2) for n in count(1))
        elif self.kind == "atc24":
            yield from ((unit * n, 3) for n in (0.5, 0.75, 1, 2, 3))
            yield from ((unit * n, 2) for n in count(4))
        elif self.kind == "eccs":
            yield from ((unit * n, 1) for n in (0.25, 0.5, 0.75, 1))
            yield from ((unit * n, 3) for n in count(2, 2))
        else:
            yield from ((step.drift, step.cycles) for step in self.steps)

    @cached_property
    def targets(self) -> tuple[Peak, ...]:
        """Every peak in order. A cyclic test then returns to zero drift."""
        limit, sign = (self.max_drift or MAX_DRIFT) * _ROUNDING, 1 if self.first == "positive" else -1
        if self.kind == "monotonic":
            return (Peak(sign * (self.max_drift or 0.0), 1, 1),)
        if self.kind == "peaks":
            allowed = takewhile(lambda drift: abs(drift) <= limit, self.peaks)
            return tuple(Peak(drift, n // 2 + 1, n // 2 + 1) for n, drift in enumerate(allowed))
        peaks: list[Peak] = []
        for step, (drift, cycles) in enumerate(takewhile(lambda step: step[0] <= limit, self._amplitudes()), 1):
            done = len(peaks) // 2
            peaks += [Peak(side * drift, step, done + n + 1) for n in range(cycles) for side in (sign, -sign)]
            if len(peaks) > MAX_PEAKS:
                raise ValueError(f"the protocol has more than {MAX_PEAKS} peaks; check its steps and yield_drift")
        return tuple(peaks)

    @property
    def title(self) -> str:
        titles = {"sac": "SAC / FEMA 350 / AISC 341", "fema461": "FEMA 461", "atc24": "ATC-24", "eccs": "ECCS 45"}
        return self.name or titles.get(self.kind, self.kind.capitalize())

    @property
    def corners(self) -> NDArray[np.float64]:
        """The drift at the start, at each peak and at the end."""
        end = [] if self.kind == "monotonic" or self.targets[-1].drift == 0 else [0.0]
        return np.array([0.0, *(peak.drift for peak in self.targets), *end])

    @property
    def reach(self) -> float:
        """The largest drift either way."""
        return float(np.abs(self.corners).max())

    @property
    def travel(self) -> float:
        """The cumulative drift."""
        return float(np.abs(np.diff(self.corners)).sum())

    def history(self, increment: float | None = None) -> NDArray[np.float64]:
        """The drift from start to end in even increments (by default 1 % of the reach), through every peak exactly."""
        corners = self.corners
        counts = np.maximum(np.ceil(np.abs(np.diff(corners)) / (increment or self.reach / 100) / _ROUNDING), 1)
        knots = np.concatenate([[0], np.cumsum(counts)])
        return np.interp(np.arange(knots[-1] + 1), knots, corners)
