"""An engine on the simulator, driven tick by tick."""

from contextlib import contextmanager

from daq.archive.run import Run
from daq.control.commands import perform
from daq.control.job import Job
from daq.control.session import open_engine
from daq.setup import examples
from daq.setup.protocol import Protocol


def steps(*drifts, cycles=1, speed=None):
    table = {"steps": [{"drift": drift, "cycles": cycles} for drift in drifts]} | ({"speed": speed} if speed else {})
    return Protocol.parse(table, "test")


@contextmanager
def rehearsal(archive, rig="six-lvdt", protocol=None, start=True, **options):
    rig = examples.RIGS / f"{rig}.toml" if isinstance(rig, str) else rig
    job = Job.choose(rig, None, protocol or steps(0.01, 0.02), archive=archive, simulate=True, speed=None, **options)
    with open_engine(job) as engine:
        if start:
            perform(engine, "start")
        yield engine


def run_to(engine, drift):
    """Go on until the drift first passes this value."""
    while engine.reading.position / engine.test.arm / drift < 1:
        assert engine.move is not None, engine.faults
        engine.tick()


def until_held(engine, seconds=120):
    """The mm that the ram went before it stopped."""
    start, deadline = engine.bench.ram, engine.time + seconds
    while engine.move is not None and engine.time < deadline:
        engine.tick()
    engine.wait(1)
    return abs(engine.bench.ram - start)


def checks(engine):
    return {fault.check for fault in engine.faults}


def peaks(path):
    return [event.data for event in Run.open(path).events if event.kind == "peak"]
