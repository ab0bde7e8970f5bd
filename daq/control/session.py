"""An engine from start to end: the rig's lock, the instruments, and a journal that is always closed."""

import gc
import hashlib
import importlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from daq.archive.run import Run
from daq.control import resuming
from daq.control.engine import Engine
from daq.control.job import Job
from daq.drivers.interfaces import Hardware
from daq.errors import UserError
from daq.setup.rig import Rig
from daq.sim.bench import Bench
from daq.sim.hardware import simulate
from daq.system import ENDING_SIGNALS, FileLock, machine_folder

SWITCH_INTERVAL = 1e-4
"""The longest, in seconds, that another thread may keep the interpreter from the control loop."""
MOST_AHEAD = 0.5
"""Seconds by which the disk may lag before a simulation that is faster than real time waits for it."""


@contextmanager
def own(rig: Rig, archive: Path | None = None) -> Iterator[None]:
    """Be the only engine on a rig. A rig that is not real exists once for each `archive`."""
    identity = f"{rig.name.casefold()} {archive.resolve() if archive else ''}"
    name = f"jointlab-{hashlib.sha256(identity.encode()).hexdigest()[:20]}.lock"
    lock = FileLock(archive / f".{name}" if archive else machine_folder() / name)
    if not lock.acquire():
        where = archive or "DIR"
        raise UserError(
            f"Rig {rig.name!r} is in use by another engine. See it with `jointlab attach --archive {where}`."
        )
    try:
        yield
    finally:
        lock.release()


@contextmanager
def open_engine(job: Job, hardware: Hardware | None = None) -> Iterator[Engine]:
    """An engine that has read for a second and moved nothing. On leaving, a test that was ended is saved."""
    with ExitStack() as stack:
        real = hardware is None and not job.simulate
        job.archive.mkdir(parents=True, exist_ok=True)
        stack.enter_context(own(job.rig, None if real else job.archive))
        run = Run.open(job.resume) if job.resume else None
        table = run.table() if run else {}
        bench = None
        if real:
            from daq.drivers.connect import connect

            # Loading Parquet's library later, to save a shakedown, would starve the jack's watchdog.
            importlib.import_module("daq.archive.finishing")
            hardware = connect(job.rig)
        elif hardware is None:
            assert job.specimen is not None
            bench = Bench(job.rig, job.specimen, job.seed)
            if run:
                resuming.retrace(bench, table)
            hardware = simulate(bench, None)
        stack.callback(hardware.sensors.close)
        stack.callback(hardware.jack.close)
        hardware.sensors.start()
        engine = Engine(job, hardware, bench)
        stack.callback(engine.recorder.close)
        stack.callback(engine.release)
        engine.wait((engine.gauges.recent.maxlen or 0) * engine.period)
        if run:
            resuming.take_over(engine, run, table)
        yield engine
        if engine.mode == "SAVING":
            engine.save()


class Pacer:
    """Keeps a simulation to its speed while the jack moves, and to real time while it waits for a person."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._due, self._time = engine, time.perf_counter(), engine.hardware.now()

    def wait(self) -> None:
        engine = self._engine
        if engine.bench is None:
            return
        journal = engine.recorder.journal
        if journal and engine.job.speed != 1 and not journal.error and journal.backlog > MOST_AHEAD:
            time.sleep(journal.backlog / 100)
        passed, self._time = engine.bench.time - self._time, engine.bench.time
        speed = engine.job.speed if engine.move else 1.0
        if speed is not None:
            now = time.perf_counter()
            self._due = max(self._due + passed / speed, now - 0.02)
            if self._due > now:
                time.sleep(self._due - now)


@contextmanager
def undisturbed() -> Iterator[Callable[[], bool]]:
    """Keep the control loop prompt, and turn the signals that end a program into a question it can ask in good time."""
    caught: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    handlers = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in ENDING_SIGNALS if main}
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL)
    gc.freeze()
    try:
        yield lambda: bool(caught)
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)
        for number, handler in handlers.items():
            signal.signal(number, handler)
