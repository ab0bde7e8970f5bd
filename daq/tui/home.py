"""The first screen: choose the rig, specimen and protocol, and see what the protocol asks of the rig."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input, Select, Static

from daq.control import client
from daq.control.guards import number
from daq.control.job import Job
from daq.errors import UserError
from daq.setup import examples
from daq.setup.preview import preview
from daq.tui.browser import Browser
from daq.tui.curve import Curve, CurveReader
from daq.tui.dialogs import Field, field_row
from daq.tui.panels import clock, plain
from daq.tui.plot import Line, Plot

STANDARD = ("sac", "fema461", "atc24", "eccs", "monotonic")
NO_SPECIMEN = "none"


class Connected(Message):
    def __init__(self, link: client.Client, curve: Curve | None) -> None:
        super().__init__()
        self.client, self.curve = link, curve


class Home(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f2", "open(True)"),
        Binding("f3", "open(False)"),
        Binding("f4", "browse"),
        Binding("f6", "attach"),
    ]

    def __init__(self, campaign: Path, read_curve: CurveReader) -> None:
        super().__init__()
        self._campaign, self._archive, self._read_curve = campaign, campaign / "runs", read_curve
        self._rigs = self._files("rigs", examples.RIGS)
        self._specimens = self._files("specimens", examples.SPECIMEN.parent)
        self._protocols = self._files("protocols", None)
        self._busy = False

    def _files(self, folder: str, shipped: Path | None) -> dict[str, Path]:
        def inside(place: Path) -> list[Path]:
            return sorted(path for path in place.glob("*") if path.suffix.lower() == ".toml")

        own = {path.name: path for path in inside(self._campaign / folder)}
        return own or {f"{path.name} (example)": path for path in (inside(shipped) if shipped else ())}

    def compose(self) -> ComposeResult:
        def usual(files: dict[str, Path], example: Path) -> str:
            return next((label for label, path in files.items() if path.name == example.name), "")

        yield Static(plain(f" jointlab  {self._campaign.absolute()}", "bold"), classes="title")
        fields = (
            Field("rig", "Rig", usual(self._rigs, examples.RIG), list(self._rigs)),
            Field("specimen", "Specimen", usual(self._specimens, examples.SPECIMEN), [*self._specimens, NO_SPECIMEN]),
            Field("protocol", "Protocol", "", [*STANDARD, *self._protocols]),
            Field("max_drift", "Maximum drift (rad, or 5 %)"),
            Field("yield_drift", "Yield drift (ATC-24, ECCS)"),
            Field("tags", "Tags, with commas"),
            Field("curve", "Predicted curve (CSV)"),
            Field("speed", "Rehearsal, times real time", "10"),
        )
        yield from map(field_row, fields)
        yield Plot("preview")
        yield Static(id="verdict")
        yield Static("Tab next  F2 rehearse  F3 connect the rig  F4 runs  F6 attach  Ctrl+Q quit", classes="keys")

    def _text(self, key: str) -> str:
        widget = self.query_one(f"#{key}")
        assert isinstance(widget, Input | Select)
        return str(widget.value).strip()

    def _job(self, simulate: bool) -> Job:
        def angle(key: str) -> float | None:
            return number(self._text(key), "rad") if self._text(key) else None

        speed = number(self._text("speed") or "1", "") if simulate else 1.0
        if speed < 0.1:
            raise UserError("A rehearsal runs at 0.1 times real time or more.")
        return Job.choose(
            self._rigs[self._text("rig")],
            self._specimens.get(self._text("specimen")),
            self._protocols.get(self._text("protocol"), self._text("protocol")),
            archive=self._archive,
            simulate=simulate,
            speed=speed,
            max_drift=angle("max_drift"),
            yield_drift=angle("yield_drift"),
            tags=tuple(filter(None, map(str.strip, self._text("tags").split(",")))),
            wait_at_end=True,
        )

    def _say(self, *lines: Text) -> None:
        self.query_one("#verdict", Static).update(Text("\n").join(lines))

    def on_select_changed(self) -> None:
        self._preview()

    def on_input_changed(self) -> None:
        self._preview()

    def _preview(self) -> None:
        plot = self.query_one(Plot)
        try:
            job = self._job(simulate=True)
        except UserError as error:
            plot.show("", [])
            self._say(plain(str(error), "bold yellow"))
            return
        corners, plan = job.protocol.corners, preview(job.protocol, job.rig)
        travel = np.cumsum(np.abs(np.diff(corners, prepend=0))) * job.rig.geometry.load_arm
        plot.show(f"{job.protocol.title}: drift (rad) / travel (mm)", [Line(travel, corners, "cyan")], (1.0, 1e-3))
        summary = (
            f"{job.protocol.targets[-1].cycle} cycles to {job.protocol.reach:g} rad, {plan.travel:.0f} mm of travel, "
            f"{clock(plan.duration or 0)}. {'' if plan.problems else 'It fits the stroke and the ranges.'}"
        )
        waiting = ["A test is in progress here: F6 attaches to it."] * bool(client.engines(self._archive))
        self._say(plain(summary), *(plain(line, "bold yellow") for line in (*plan.problems[:3], *waiting)))

    def action_open(self, simulate: bool) -> None:
        try:
            job = self._job(simulate)
            # Left empty, a rehearsal and a real test may end at different drifts; the preview shows the former.
            if not simulate and job.protocol.reach != self._job(True).protocol.reach:
                raise UserError(f"State the maximum drift of a real test; this rig allows {job.rig.max_drift:g} rad.")
        except UserError as error:
            self._say(plain(str(error), "bold yellow"))
        else:
            self.connect(lambda: client.launch(job))

    def action_attach(self) -> None:
        self.connect(lambda: client.attach(self._archive))

    def action_browse(self) -> None:
        def resume(run: Path | None) -> None:
            if run:
                self.connect(lambda: client.launch(Job.resuming(run)))

        self.app.push_screen(Browser(self._archive), resume)

    @work
    async def connect(self, link: Callable[[], client.Client]) -> None:
        if self._busy:
            return
        self._busy, name = True, self._text("curve")
        self._say(plain("Connecting. Nothing moves until you start it."))
        try:
            curve = await asyncio.to_thread(self._read_curve, self._campaign / name) if name else None
            self.post_message(Connected(await asyncio.to_thread(link), curve))
            self._preview()
        except (UserError, OSError) as error:
            self._say(plain(str(error), "bold yellow"))
        finally:
            self._busy = False
