"""The control loop: read, check, command the jack, record. It owns the hardware and runs in one thread."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from daq.archive.journal import Journal
from daq.archive.setup import Setup
from daq.control.drives import Blocked, make_drive
from daq.control.gauges import Gauges, Reading, combine
from daq.control.job import Job
from daq.control.moves import Cycling, Move, Stop
from daq.control.recorder import Recorder
from daq.control.sequencer import Sequence
from daq.control.shakedown import Shakedown
from daq.control.state import Fault, Item, Mode, Refused
from daq.control.watch import Watch
from daq.drivers.interfaces import Block, Hardware
from daq.errors import DeviceError
from daq.sim.bench import Bench

RETRY = 0.5
"""Seconds between attempts to restart a failed device."""
REPEAT = 30.0
"""Seconds before the same warning is logged again."""
CURED_BY_MOVING = ("limit", "end_of_range", "agreement", "column_correction")
"""Faults that may stand while the jack is jogged back or unloaded."""

Key = tuple[str, str, int]
Outcome = Literal["complete", "stopped"]


class Engine:
    """The sensors must have been started. `open_journal` lets a test put a failing disk behind the run."""

    def __init__(self, job: Job, hardware: Hardware, bench: Bench | None = None) -> None:
        rig = job.rig
        self.job, self.hardware, self.bench, self.period = job, hardware, bench, rig.control_period
        self.open_journal: Callable[[Path, Setup], Journal] = Journal.create
        self.gauges = Gauges(rig, job.specimen)
        self.watch = Watch(self.gauges, job.actuator)
        late = self.watch.allow.lag - job.actuator.delay - self.period
        self.drive = make_drive(hardware, job.actuator, self.period, late)
        self.recorder = Recorder(hardware.sensors.rate, rig.logging_rate)
        speed = (job.protocol.speed if job.actuator.drive == "servo" else None) or job.actuator.speed
        self.test = Cycling(
            Sequence.of(job.protocol), rig.geometry.load_arm, speed, self.log_progress, rig.safety.strength_loss
        )
        self.move: Move | None = None
        self.block: Block | None = None
        nothing = [math.nan] * len(rig.channels)
        self.reading = Reading(hardware.now(), nothing, nothing, nothing, None, nothing, math.nan, math.nan, [])
        self.present: list[Fault] = []
        """What the checks found in the last period."""
        self.latched: dict[Key, Fault] = {}
        self.engaged = self.armed = self.started = self.tripped = False
        self.halt = False
        """Set from any thread when a hold is on its way, so that the jack gets no further command before it."""
        self.direction_at_fault = 0
        """The way that the jack was going when a fault last stopped it."""
        self.message = ""
        self.report: tuple[Item, ...] = ()
        self.path: Path | None = None
        self.outcome: Outcome | None = None
        self.saved = False
        self._tolerated: set[Key] = set()
        self._logged: dict[object, float] = {}
        self._failure: DeviceError | None = None
        self._missed = 0

    @property
    def time(self) -> float:
        return self.recorder.time

    @property
    def faults(self) -> tuple[Fault, ...]:
        return tuple(self.latched.values())

    @property
    def mode(self) -> Mode:
        if self.move is not None:
            return self.move.mode
        if self.outcome is not None:
            return "SAVING" if not self.saved else "COMPLETE" if self.outcome == "complete" else "STOPPED"
        if self.tripped:
            return "TRIPPED"
        return "HOLD" if self.started or self.latched else "ARMED" if self.armed else "SETUP"

    def tick(self) -> None:
        """One control period."""
        block = self._read()
        if block is None:
            self._do_without()
            return
        self._missed, self.block = 0, block
        reading = self.reading = self.gauges.read(block)
        recorder, safety, move = self.recorder, self.watch.safety, self.move
        recorder.clock(block)
        found = self.watch.check(reading, move.direction if move else 0, self.drive.commanded, self.engaged)
        if block.backlog > safety.backlog.time:
            text = f"The readings are {block.backlog:.1f} s behind."
            found.append(Fault("backlog", safety.backlog.action, text, "Close other programs, or lower the rate."))
        if trouble := recorder.trouble(safety.disk):
            found.append(trouble)
        self.present = found
        try:
            if found:
                self.react(found)
            stop = self._command(reading)
            if self.engaged:
                self.hardware.jack.keep_alive()
        except DeviceError as error:
            stop = None
            self._jack_failed(error)
        self._record(block, reading)
        if stop is not None:
            self._stopped(stop)

    def wait(self, seconds: float) -> None:
        """Carry on for so long on the hardware's clock."""
        for _ in range(math.ceil(seconds / self.period)):
            self.tick()

    def run_while_moving(self, watch: Callable[["Engine"], None] | None = None) -> None:
        while self.move is not None:
            self.tick()
            if watch is not None:
                watch(self)

    def _read(self) -> Block | None:
        sensors = self.hardware.sensors
        try:
            if self._failure is not None:
                if (self._missed - 1) % max(round(RETRY / self.period), 1):
                    self._idle()
                    return None
                sensors.start()
                self._failure = None
            block = sensors.read(max(2 * self.period, 0.1))
        except DeviceError as error:
            self._failure = error
            return None
        return block if block is not None and len(block.time) else None

    def _idle(self) -> None:
        if self.bench is None:
            time.sleep(self.period)
        else:
            self.bench.advance(self.period)

    def _do_without(self) -> None:
        """No readings came. The watchdog is not fed, and nothing moves."""
        check = self.watch.safety.feedback
        self._missed += 1
        silence = max(self.hardware.now() - self.reading.time, self._missed * self.period)
        self.stop_drive()
        self.recorder.flush()
        self.recorder.loop.add((math.nan,) * 3)
        self.gauges.recent.clear()
        self.watch.lose_track()
        if self._failure is None and silence < check.time / 2:
            return
        text = str(self._failure or "The instruments send no readings.")
        action: Literal["hold", "trip"] = "trip" if silence >= check.time and check.action == "trip" else "hold"
        self.present = [Fault("feedback", action, text, "Recording goes on when they answer; the gap is marked.")]
        self.react(self.present)

    def _command(self, reading: Reading) -> Stop | None:
        if self.move is None:
            return None
        if self.halt:
            self.drive.stop()
            return None
        try:
            if isinstance(self.move, Cycling) and not math.isfinite(reading.position + reading.load):
                raise Blocked("The jack cannot be steered without the load and the drift.", "Check the sensors.")
            return self.move.step(self.drive, reading)
        except Blocked as error:
            self.drive.stop()
            return Stop(fault=error.fault)

    def _record(self, block: Block, reading: Reading) -> None:
        recorder = self.recorder
        recorder.add(block)
        recorder.loop.add((reading.position, combine(self.gauges.rotation, reading.values), reading.load))
        recorder.histories.add(recorder.time, reading.values)
        for text in block.faults:
            if self._is_news(text):
                recorder.log("device", text)
        if (drop := self.watch.drop) and recorder.journal:
            data = {"from": drop.top, "to": drop.last, "drift": reading.position / self.test.arm}
            recorder.log("load_drop", f"The load dropped suddenly from {drop.top:.4g} to {drop.last:.4g} kN.", data)

    def _is_news(self, key: object) -> bool:
        last, self._logged[key] = self._logged.get(key, -math.inf), self.reading.time
        if len(self._logged) > 1000:
            del self._logged[next(iter(self._logged))]
        return self.reading.time - last > REPEAT

    def react(self, faults: list[Fault]) -> None:
        """Stop the jack first, then latch and log. While the rig is being set up, faults only show."""
        if not (self.move or self.armed or self.started or (self.engaged and any(f.action == "trip" for f in faults))):
            return
        serious = [fault for fault in faults if fault.action != "warn" and fault.key not in self._tolerated]
        new = [f for f in serious if f.key not in self.latched or f.action != self.latched[f.key].action == "hold"]
        if any(fault.action == "trip" for fault in serious) and self.engaged:
            self._trip()
        elif serious and self.move is not None:
            self.stop_drive()
        if new and self.move is not None:
            self.direction_at_fault = self.move.direction
        for fault in new:
            self.latched[fault.key] = fault
        for fault in (*new, *(f for f in faults if f.action == "warn" and self._is_news(f.key))):
            data = {"check": fault.check, "action": fault.action, "channel": fault.channel}
            self.recorder.log("warning" if fault.action == "warn" else "fault", str(fault), data)
        if serious:
            self.hold()

    def stop_drive(self) -> None:
        try:
            self.drive.stop()
        except DeviceError as error:
            if self.engaged:
                self._jack_failed(error)

    def _trip(self) -> None:
        self.engaged, self.armed, self.tripped = False, False, True
        for action in (self.hardware.jack.trip, self.drive.stop):
            try:
                action()
            except DeviceError as error:
                self.recorder.log("device", f"The jack's output could not be switched off: {error} Stop the pump.")

    def _jack_failed(self, error: DeviceError) -> None:
        self.react([Fault("output", "trip", str(error), "Check the jack's output and watchdog; then arm again.")])

    def hold(self, message: str = "") -> None:
        """End the move in hand, if there is one. Only a command starts another."""
        move, self.move = self.move, None
        if move is None:
            return
        self.stop_drive()
        self._tolerated, self.message = set(), message
        self.recorder.log("state", f"{self.mode}. {message}".strip(), {"mode": self.mode})
        if isinstance(move, Shakedown):
            self.recorder.set_aside(move.sequence.done)

    def _stopped(self, stop: Stop) -> None:
        move = self.move
        if isinstance(move, Shakedown) and stop.done:
            self.report = move.report(self.watch.safety)
            for item in self.report:
                self.recorder.log("shakedown", f"{item.name}: {item.text}", {"verdict": item.verdict})
        if move is self.test and stop.done and not self.job.wait_at_end:
            # With nothing left to do, a loss of strength is no reason to ask.
            self.react([Fault(f.check, "warn", f.text, "") for f in (stop.fault,) if f])
            self.end()
            return
        self.react([stop.fault] if stop.fault else [])
        if stop.fault is None or stop.message or stop.done:
            self.hold(stop.message)

    def reconsider(self) -> None:
        """Judge the last readings afresh, after a change of zeros, limits, channels or settings."""
        self.watch.refresh()
        if self.block is not None and not self._missed:
            self.reading = self.gauges.valued(self.reading)
            others = [fault for fault in self.present if fault.check in ("backlog", "disk")]
            self.present = self.watch.check(self.reading, 0, self.drive.commanded, False) + others

    def blockers(self, going_back: bool = False) -> list[Fault]:
        """The faults that are present and forbid a move."""
        return [f for f in self.present if f.action != "warn" and not (going_back and f.check in CURED_BY_MOVING)]

    def engage(self) -> None:
        """Take charge of the jack where it stands."""
        rig, position = self.gauges.rig, None
        if stroke := rig.channel("stroke"):
            position = stroke.gain * (self.reading.raw[rig.names.index(stroke.name)] - stroke.calibration.raw_offset)
            if stroke.name in self.gauges.retired or not math.isfinite(position):
                position = None
        try:
            self.drive.engage(position)
        except DeviceError as error:
            raise Refused(str(error)) from None
        self.engaged, self.tripped = True, False
        self.watch.set_out()

    def begin(self, move: Move) -> None:
        """Set the jack going. The caller has seen that no fault forbids it."""
        if not self.engaged or any(key[0] in ("following", "no_motion") for key in self.latched):
            self.engage()
        self._tolerated = {fault.key for fault in self.present if fault.check in CURED_BY_MOVING}
        self.drive.stop()
        self.watch.set_out()
        self.move, self.message = move, ""
        self.recorder.log("state", f"{move.mode}.", {"mode": move.mode})

    def setup(self, shakedown: bool = False) -> Setup:
        job, details = self.job, dict(self.hardware.details)
        details |= {"bench_seed": job.seed} if job.simulate else {}
        return Setup(
            self.gauges.rig,
            job.specimen,
            None if shakedown else job.protocol,
            dict(self.gauges.zeros),
            self.recorder.rate,
            self.hardware.simulated,
            (*job.tags, "shakedown") if shakedown else job.tags,
            details | ({"shakedown": True} if shakedown else {}),
        )

    def log_progress(self, kind: str, text: str, data: dict[str, Any]) -> None:
        self.recorder.log(kind, text, data)
        self.checkpoint()

    def log_plan(self) -> None:
        self.recorder.log("plan", "", {"peaks": self.test.sequence.plan.peaks})

    def checkpoint(self) -> None:
        """Log all that `resume` needs besides the zeros, the plan and the finished cycles."""
        test, gauges, watch = self.test, self.gauges, self.watch
        if not self.started:
            return
        data = {
            "index": test.sequence.index,
            "origin": test.sequence.origin,
            "closing": test.closing,
            "speed": test.speed,
            "pause": test.pause,
            "strength": [test.tally.level, list(test.tally.best), list(test.tally.reach)],
            "control": gauges.control,
            "limits": {name: [x if math.isfinite(x) else None for x in pair] for name, pair in gauges.limits.items()},
            "retired": sorted(gauges.retired),
            "resetting": dict(gauges.resetting),
            "noise": [sorted(gauges.lively), gauges.load_noise],
            "reached": [watch.amplitude, watch.carried.peak],
            "safety": None if watch.safety is gauges.rig.safety else watch.safety.model_dump(mode="json"),
        }
        self.recorder.log("checkpoint", "", data)

    def end(self) -> None:
        """Stop, and let `save` follow."""
        self.outcome = "complete" if self.started and self.test.sequence.done else "stopped"
        self.hold()

    def save(self) -> None:
        """Turn the journal into a finished run. After a UserError it stands as an interrupted one."""
        assert self.outcome is not None
        journal = self.recorder.journal
        self.release()
        if journal is not None:
            self.recorder.flush()
            journal.finish(self.outcome)
            self.recorder.journal = None
        self.saved = True

    def release(self) -> None:
        """Leave the ram where it is, and let go of the instruments."""
        self.hold("The engine is closing.")
        self.engaged = self.armed = False
        try:
            self.hardware.jack.close()
        finally:
            self.hardware.sensors.close()
