"""Proving a rig before a specimen depends on it: its channels, its signs and its stop path."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from daq.control.commands import perform
from daq.control.engine import Engine
from daq.control.job import Job, drivable
from daq.control.moves import SLOW
from daq.control.session import open_engine, own
from daq.control.shakedown import gentle_load
from daq.control.state import Item, Refused
from daq.control.survey import ChannelReport, survey
from daq.drivers.interfaces import Hardware
from daq.errors import UserError
from daq.setup import examples
from daq.setup.rig import Rig
from daq.setup.specimen import Specimen
from daq.sim.bench import Bench
from daq.sim.hardware import simulate

STEP = 0.5
REACH = 1.0
"""mm that the specimen is moved, in jogs of `STEP`."""
SEEN = 0.1
"""mm that count as a movement."""
PULSES = 3
BY_HAND = 120.0
"""Seconds to wait for a person to pump."""


class Commissioning:
    """`connect` gives hardware that is not this machine's own, such as a simulation."""

    def __init__(self, rig: Rig, specimen: Specimen | None, connect: Callable[[], Hardware] | None = None) -> None:
        self.rig, self._specimen, self._connect = rig, specimen, connect
        self.smallest_step: float | None = None
        """mm that the shortest pulse of a valve moves the ram, in the faster direction."""

    @classmethod
    def of(cls, rig_path: Path, specimen_path: Path | None, simulated: bool) -> Self:
        rig = Rig.read(rig_path)
        specimen = Specimen.read(specimen_path) if specimen_path else None
        if not simulated:
            return cls(rig, specimen)
        bench = Bench(rig, specimen or Specimen.read(examples.SPECIMEN))
        return cls(rig, specimen, lambda: simulate(bench, None))

    def survey(self, seconds: float) -> tuple[list[ChannelReport], list[Item]]:
        items: list[Item] = []
        with ExitStack() as stack:
            connect = self._connect
            if connect is None:
                from daq.drivers import connect as drivers
                from daq.drivers.shunt import check_shunts

                stack.enter_context(own(self.rig))
                for shunt in check_shunts(self.rig):
                    text = f"{shunt.channel} moved by {shunt.measured:.4f} mV/V; {shunt.expected:.4f} is expected."
                    items.append(Item("Shunt", "ok" if shunt.passed else "fail", text))
            hardware = connect() if connect else drivers.connect(self.rig)
            stack.callback(hardware.sensors.close)
            stack.callback(hardware.jack.close)
            hardware.sensors.start()
            channels, found = survey(self.rig, hardware.sensors, seconds)
        try:
            drivable(self.rig, f"Rig {self.rig.name!r}")
        except UserError as error:
            items.append(Item("Drive", "fail", str(error)))
        return channels, found + items

    def prove(self, tell: Callable[[str], None]) -> list[Item]:
        """Move out and back a little. `tell` instructs the person at a hand pump."""
        items: list[Item] = []
        with tempfile.TemporaryDirectory() as folder:
            drift = min(self.rig.max_drift or 0.01, 0.01)
            job = Job.choose(self.rig, self._specimen, "monotonic", archive=folder, max_drift=drift)
            with open_engine(job, self._connect and self._connect()) as engine:
                try:
                    perform(engine, "zero_load")
                    perform(engine, "zero_displacements")
                    self._move(_Jogger(engine, tell), items)
                except Refused as refusal:
                    items.append(Item("Jog", "fail", str(refusal)))
        return items

    def _move(self, jogger: "_Jogger", items: list[Item]) -> None:
        engine, drive = jogger.engine, jogger.engine.job.actuator.drive
        try:
            steps = jogger.go_out()
        finally:
            items += _signs(engine)  # A wrong sign is the likeliest cause of a fault on the way out.
        if any(item.verdict == "fail" for item in items):
            for _ in range(steps * (drive != "manual")):
                jogger.jog(-STEP)
            return
        if drive == "valves":
            self.smallest_step = max(abs(jogger.jog(way * 1e-3)) for way in (-1, 1) for _ in range(PULSES))
            text = f"The shortest pulse moves the ram {self.smallest_step:.2f} mm; a peak can be passed by as much."
            items.append(Item("Smallest step", "ok" if self.smallest_step > 0.01 else "warn", text))
        if drive != "manual":
            items.append(jogger.stop_path())
        for _ in range(4 * steps):
            if abs(left := jogger.travel()) <= max(SEEN, (self.smallest_step or 0.0) / 2):
                break
            jogger.jog(-max(-STEP, min(left, STEP)))


def _signs(engine: Engine) -> list[Item]:
    gauges, reading, items = engine.gauges, engine.reading, []
    moved = [(travel.channel, SEEN / travel.scale) for travel in gauges.travels]
    for index, least in ((gauges.load, 2 * engine.watch.allow.least_load), *moved):
        channel, value = gauges.rig.channels[index], reading.values[index]
        name, text = f"Sign of {channel.name}", f"{value:+.2f} {channel.unit} as the ram extended."
        if value < -least:
            items.append(Item(name, "fail", f"{text} Reverse its `sign`; if all are wrong, the jack's hoses or wires."))
        elif value > least:
            items.append(Item(name, "ok", text))
        else:
            items.append(Item(name, "warn", f"{text} Too little to tell; is the jack pinned to the specimen?"))
    if all(item.verdict == "warn" for item in items):
        items.append(Item("Jog", "fail", "No channel moved. Pin the jack, and check the pump and the valves."))
    return items


class _Jogger:
    def __init__(self, engine: Engine, tell: Callable[[str], None]) -> None:
        self.engine, self._tell, self._jack = engine, tell, engine.job.actuator

    def travel(self) -> float:
        """Of the ram, as nearly as it is measured."""
        roles = [travel.role for travel in self.engine.gauges.travels]
        return self.engine.reading.travels[roles.index("stroke") if "stroke" in roles else 0]

    def _settle(self) -> None:
        self.engine.wait(5 * self.engine.watch.allow.lag)
        if self.engine.faults:
            raise Refused(str(self.engine.faults[0]))

    def jog(self, distance: float) -> float:
        engine, before = self.engine, self.travel()
        perform(engine, "jog", distance=max(-self._jack.max_jog, min(distance, self._jack.max_jog)))
        deadline = engine.time + BY_HAND
        if self._jack.drive == "manual":
            self._tell(f"Pump to {'extend' if distance > 0 else 'retract'} the ram slowly.")
        while engine.move is not None:
            engine.tick()
            if engine.time > deadline or (self._jack.drive == "manual" and abs(self.travel() - before) > abs(distance)):
                engine.hold()
        if self._jack.drive == "manual":
            self._tell("Stop.")
        self._settle()
        return self.travel() - before

    def go_out(self) -> int:
        """Extend until the specimen has plainly moved. Gives the number of jogs."""
        engine = self.engine
        if self._jack.drive == "manual":
            self.jog(REACH)
            return 1
        most, steps = gentle_load(engine.gauges) / 3, 0
        while steps * STEP < engine.watch.safety.play + REACH:
            self.jog(STEP)
            steps += 1
            if abs(engine.reading.position) >= REACH or abs(engine.reading.load) >= most:
                break
        return steps

    def stop_path(self) -> Item:
        """Hold in the middle of a jog, and see the ram stop."""
        engine, jack, start = self.engine, self._jack, self.travel()
        distance, commanded = min(3.0, jack.max_jog), engine.drive.commanded
        perform(engine, "jog", distance=-distance)
        while engine.move is not None and engine.drive.commanded == commanded:
            engine.tick()
        if jack.drive == "servo":
            engine.wait(distance / 6 / min(SLOW, engine.test.speed))
        perform(engine, "hold")
        held, trace = self.travel(), list[float]()
        while len(trace) * engine.period < 10 * engine.watch.allow.lag:
            engine.tick()
            trace.append(self.travel())
        self._settle()
        end = self.travel()
        took = engine.period * max((n + 1 for n, x in enumerate(trace) if abs(x - end) > SEEN / 2), default=0)
        text = f"After a hold the ram went on for {abs(end - held):.2f} mm and {took:.2f} s."
        if took > 5 * engine.watch.allow.lag or abs(end - start) > 0.8 * distance:
            return Item("Stop path", "fail", f"{text} Check the valves, and actuator.delay.")
        return Item("Stop path", "ok", text)
