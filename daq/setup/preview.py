"""What a protocol asks of a rig, before anything moves."""

import math
from dataclasses import dataclass

from daq.setup.protocol import Protocol
from daq.setup.rig import Rig

ALLOWANCE = 1.1
"""The ram and the beam LVDTs travel further than the drift, because the frame and the column's supports give."""


@dataclass(frozen=True)
class Fit:
    """The travel needed and available, in mm from the middle. A drift limit is given as travel at the load."""

    what: str
    needed: float
    available: float

    @property
    def fits(self) -> bool:
        return self.needed <= self.available * (1 + 1e-9)


@dataclass(frozen=True)
class Preview:
    travel: float
    """Of the load point, in mm."""
    duration: float | None
    """In seconds, without pauses; None if no speed is stated."""
    fits: tuple[Fit, ...]

    @property
    def problems(self) -> list[str]:
        return [
            f"{fit.what} allows {fit.available:.1f} mm each way, and the protocol needs about {fit.needed:.1f} mm"
            for fit in self.fits
            if not fit.fits
        ]


def preview(protocol: Protocol, rig: Rig) -> Preview:
    """Gauges on the joint are checked for the worst case, in which one part supplies all the drift."""
    geometry, reach = rig.geometry, protocol.reach
    arm, corners = geometry.load_arm, protocol.corners
    fits = [Fit("The rig's max_drift", reach * arm, rig.max_drift * arm)] if rig.max_drift else []
    if rig.actuator:
        fits.append(Fit("The jack's stroke", ALLOWANCE * reach * arm, rig.actuator.stroke / 2))
    a, b = geometry.panel_width or 1.0, geometry.panel_height or 1.0
    for channel in rig.channels:
        if channel.role in ("tip", "beam", "stroke"):
            lever = ALLOWANCE * rig.arm(channel)
            sides = [(lever * corners.max(), channel.bounds[1]), (-lever * corners.min(), -channel.bounds[0])]
            tightest = max((side for side in sides if side[0] > 0), key=lambda side: side[0] - side[1])
            if math.isfinite(tightest[1]):
                fits.append(Fit(f"{channel.name}'s limit", float(tightest[0]), tightest[1]))
        elif channel.role in ("diagonal_1", "diagonal_2"):
            lever = a * b / math.hypot(a, b)
        elif channel.role in ("flange_top", "flange_bottom"):
            lever = (geometry.flange_gauge_spacing or 0.0) / 2
        else:
            continue
        if channel.range:
            fits.append(Fit(f"{channel.name}'s range", lever * reach, channel.span / 2))
    speed = protocol.speed or (rig.actuator.speed if rig.actuator else None)
    travel = protocol.travel * arm
    return Preview(travel, travel / speed if speed else None, tuple(fits))
