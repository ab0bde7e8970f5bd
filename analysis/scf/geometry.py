"""A tubular Y-joint, as five ratios and as dimensions."""

import math
from dataclasses import astuple, dataclass
from typing import Literal

from daq.errors import UserError

PARAMETERS = ("alpha", "beta", "gamma", "tau", "theta")
Ranges = dict[str, tuple[float, float]]
Member = Literal["chord", "brace"]
MEMBERS: tuple[Member, Member] = ("chord", "brace")


def require_positive(**values: float) -> None:
    for name, value in values.items():
        if not (math.isfinite(value) and value > 0):
            raise UserError(f"The {name.replace('_', ' ')} must be a number above zero, not {value:g}.")


@dataclass(frozen=True)
class Tubes:
    """Outside diameters and walls, in mm."""

    chord_diameter: float
    chord_wall: float
    brace_diameter: float
    brace_wall: float

    def __post_init__(self) -> None:
        require_positive(**vars(self))
        if 2 * self.chord_wall >= self.chord_diameter or 2 * self.brace_wall >= self.brace_diameter:
            raise UserError("A tube's wall must be thinner than its radius. Check the diameters and walls.")
        if self.brace_diameter > self.chord_diameter:
            raise UserError("The brace is wider than the chord. Check the two diameters.")

    def wall(self, member: Member) -> float:
        return self.chord_wall if member == "chord" else self.brace_wall


@dataclass(frozen=True)
class YJoint:
    """alpha = 2L/D, beta = d/D, gamma = D/2T, tau = t/T, and the brace's angle theta in degrees."""

    alpha: float
    beta: float
    gamma: float
    tau: float
    theta: float

    def __post_init__(self) -> None:
        require_positive(**vars(self))
        if self.beta > 1:
            raise UserError(f"beta is d/D and cannot exceed 1, but is {self.beta:g}.")
        if self.theta > 90:
            raise UserError(f"theta is the acute angle of the brace in degrees, at most 90, but is {self.theta:g}.")

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in zip(PARAMETERS, astuple(self), strict=True))

    def outside(self, ranges: Ranges) -> list[str]:
        """A phrase for each parameter that lies outside its range."""
        return [
            f"{name} {getattr(self, name):g} is outside {low:g} to {high:g}"
            for name, (low, high) in ranges.items()
            if not low <= getattr(self, name) <= high
        ]

    def tubes(self, chord_diameter: float) -> Tubes:
        wall = chord_diameter / (2 * self.gamma)
        return Tubes(chord_diameter, wall, self.beta * chord_diameter, self.tau * wall)
