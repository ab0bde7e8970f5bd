"""A whole test in this process, with no UI."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from daq.control.checklist import checklist
from daq.control.commands import perform
from daq.control.engine import Engine
from daq.control.gauges import WINDOW
from daq.control.job import Job
from daq.control.link import Link
from daq.control.serving import linked, serve_while
from daq.control.session import Pacer, open_engine, undisturbed
from daq.errors import UserError
from daq.setup.protocol import Protocol
from daq.setup.rig import Rig
from daq.setup.specimen import Specimen


class Held(UserError):
    """A test with nobody at the controls was held. Its run is left interrupted, and can be resumed."""

    def __init__(self, engine: Engine) -> None:
        self.path, self.faults = engine.path, engine.faults
        super().__init__(" ".join(map(str, self.faults)) or engine.message)


def simulate_test(
    archive: str | Path,
    rig: Rig | str | Path | None = None,
    specimen: Specimen | str | Path | None = None,
    protocol: Protocol | str | Path = "sac",
    *,
    max_drift: float | None = None,
    yield_drift: float | None = None,
    speed: float | None = None,
    seed: int = 0,
    tags: tuple[str, ...] = (),
    watch: Callable[[Engine], None] | None = None,
) -> Path:
    """Run a simulated test and give the folder of its run, or raise `Held`.

    `watch` is called after each control period; `engine.bench.truth()` is then the true response.
    """
    job = Job.choose(
        rig,
        specimen,
        protocol,
        archive=archive,
        simulate=True,
        speed=speed,
        max_drift=max_drift,
        yield_drift=yield_drift,
        seed=seed,
        tags=tags,
    )
    with open_engine(job) as engine:
        perform(engine, "start")
        pacer = Pacer(engine)
        while engine.move is not None:
            engine.tick()
            if watch is not None:
                watch(engine)
            if engine.move is not None:
                pacer.wait()
        if engine.outcome is None:
            raise Held(engine)
    assert engine.path is not None
    return engine.path


def _steps(engine: Engine) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each question for the operator, and the commands that follow a yes."""
    if not engine.started:
        yield "Is the jack unpinned, and the load cell free of load? Zero the load?", ("zero_load",)
        yield "Is the jack pinned, and is every LVDT in place? Zero the displacements?", ("zero_displacements",)
    items = () if engine.started else checklist(engine)
    lines = [engine.message, *(f"{item.verdict:4}  {item.name}: {item.text}" for item in items)]
    going = f"{engine.job.protocol.title} to {engine.job.protocol.reach:g} rad. The jack will move; is everyone clear?"
    yield "\n".join([*filter(None, lines), going]), ("arm", "start")


def _confirm(engine: Engine, link: Link, ask: Callable[[str], bool], stopping: Callable[[], bool]) -> None:
    """The engine goes on reading while it waits for each answer."""
    for question, commands in _steps(engine):
        answers: list[bool] = []
        threading.Thread(target=lambda q, got: got.append(ask(q)), args=(question, answers), daemon=True).start()
        serve_while(engine, link, partial(lambda got: not got and not stopping(), answers))
        if answers != [True]:
            raise UserError("Not confirmed, so the jack has not moved. A headless test asks on standard input.")
        engine.wait(WINDOW)
        for command in commands:
            perform(engine, command)


def conduct(job: Job, ask: Callable[[str], bool] | None, started: Callable[[Engine], None]) -> Engine:
    """Run a test until it ends, or is held with no terminal attached to deal with it. Gives the closed engine.

    Only a simulation may go without `ask`, which puts a question to the operator.
    """
    assert ask is not None or job.simulate
    with undisturbed() as stopping, open_engine(job) as engine, linked(engine) as link:
        if engine.test.sequence.done:
            engine.end()
        elif ask is None:
            perform(engine, "start")
        else:
            _confirm(engine, link, ask, stopping)
        started(engine)
        serve_while(engine, link, lambda: not stopping() and (engine.move is not None or link.commander is not None))
        engine.hold("The program was told to end.")
    return engine
