"""Each fault stops the jack soon, latches, and leaves the record whole."""

import errno
import os
import threading
import time
from functools import partial

import numpy as np
import pytest

from daq import Rig, Run, UserError
from daq.archive.journal import Journal
from daq.control.commands import perform
from daq.control.job import Job
from daq.control.state import Question, Refused
from daq.setup import examples
from tests.daq.control.rehearsal import checks, peaks, rehearsal, run_to, steps, until_held


@pytest.mark.parametrize("rig", ["six-lvdt", "cdaq-valves"])
@pytest.mark.parametrize(
    ("kind", "channel", "expected", "most"),
    [
        ("frozen", "LVDT1", {"frozen", "no_motion"}, 6),
        ("frozen", "Load", {"frozen"}, 6),
        ("saturated", "LVDT1", {"end_of_range"}, 1),
        ("saturated", "Load", {"end_of_range"}, 1),
        ("nan", "LVDT1", {"no_reading"}, 1),
        ("fallen", "LVDT1", {"jump"}, 1),
        ("reversed", "LVDT1", {"agreement"}, 5),
        ("slipping", "LVDT3", {"column_correction", "agreement"}, None),
        ("fracture", None, {"load_drop"}, 6),
        ("silence", None, {"feedback"}, 1),
        ("unplugged", None, {"feedback"}, 1),
        ("overflow", None, {"feedback"}, 1),
        ("stalled_jack", None, {"no_motion", "following"}, 1),
    ],
)
def test_a_fault_stops_the_jack_and_nothing_resumes_by_itself(tmp_path, rig, kind, channel, expected, most):
    with rehearsal(tmp_path, rig, steps(0.04)) as engine:
        run_to(engine, 0.02 if kind != "slipping" else 0.002)
        engine.bench.inject(kind, channel)
        travel = until_held(engine)
        assert engine.mode in ("HOLD", "TRIPPED") and checks(engine) & expected
        assert travel < most if most else engine.bench.specimen.drift < 0.04
        engine.bench.clear()
        engine.wait(2)
        ram, time = engine.bench.ram, engine.time
        engine.wait(10)
        assert engine.move is None and engine.faults
        assert abs(engine.bench.ram - ram) < (0.1 if kind != "stalled_jack" else 3)
    run = Run.open(engine.path)
    assert run.status == "interrupted" and run.end_time > time + 9
    assert any(event.kind == "fault" for event in run.events)
    assert any(event.kind == "gap" for event in run.events) == (kind in ("silence", "unplugged", "overflow"))


def test_a_reversed_load_cell_holds(tmp_path):
    with rehearsal(tmp_path) as engine:
        engine.bench.inject("reversed", "Load")
        assert until_held(engine) < 4 and checks(engine) == {"load_sign"}


@pytest.mark.parametrize("rig", ["six-lvdt", "cdaq-valves"])
def test_a_stuck_valve_trips(tmp_path, rig):
    with rehearsal(tmp_path, rig) as engine:
        run_to(engine, 0.004)
        engine.bench.inject("stuck_valve")
        perform(engine, "hold")
        engine.wait(4)
        assert engine.mode == "TRIPPED" and "motion_in_hold" in checks(engine) and not engine.bench.permit
        with pytest.raises(Refused, match="tripped"):
            perform(engine, "start")


def test_a_limit_latches_and_allows_only_the_way_back(tmp_path):
    with rehearsal(tmp_path) as engine:
        perform(engine, "set_limit", channel="load", high="50 kN")
        until_held(engine)
        assert checks(engine) == {"limit"} and 50 < engine.bench.specimen.load < 53
        with pytest.raises(Refused, match="past its limit"):
            perform(engine, "start")
        with pytest.raises(Refused, match="only go back"):
            perform(engine, "jog", distance=1)
        with pytest.raises(Question):
            perform(engine, "unload")
        assert engine.move is None
        perform(engine, "unload", confirm=True)
        until_held(engine)
        assert abs(engine.bench.specimen.load) < 1 and engine.mode == "HOLD"


def test_a_check_set_to_warn_lets_the_test_go_on(tmp_path):
    with rehearsal(tmp_path, start=False) as engine:
        perform(engine, "set_safety", key="no_reading", value="warn")
        perform(engine, "start")
        engine.bench.inject("nan", "LVDT5")
        engine.run_while_moving()
    run = Run.open(engine.path)
    assert run.status == "complete" and any("LVDT5" in e.text for e in run.events if e.kind == "warning")


def test_lost_strength_asks_the_operator(tmp_path):
    with rehearsal(tmp_path, protocol=steps(0.06, cycles=12, speed="10 mm/s")) as engine:
        engine.run_while_moving()
        assert checks(engine) == {"strength_loss"} and min(engine.test.tally.rows[-1].strength) < 0.8


def test_control_moves_to_ram_stroke_when_the_lvdt_is_lost(tmp_path):
    with rehearsal(tmp_path, "ni-servo") as engine:
        run_to(engine, 0.005)
        engine.bench.inject("fallen", "LVDT1")
        until_held(engine)
        with pytest.raises(Refused, match="Move control to ram stroke"):
            perform(engine, "retire", channel="LVDT1", confirm=True)
        perform(engine, "control_by_stroke", confirm=True)
        perform(engine, "retire", channel="LVDT1", confirm=True)
        perform(engine, "start")
        engine.run_while_moving()
    run = Run.open(engine.path)
    assert run.status == "complete" and np.isnan(run.table()["drift"][1][-1])
    assert np.nanmax(run.table()["drift_from_stroke"][1]) == pytest.approx(0.02, abs=3e-4)


def test_a_reset_lvdt_carries_on_from_its_value(tmp_path):
    with rehearsal(tmp_path) as engine:
        run_to(engine, 0.008)
        perform(engine, "hold")
        engine.wait(2)
        perform(engine, "begin_reset", channel="LVDT1")
        engine.bench.shift("LVDT1", -60)
        engine.wait(2)
        perform(engine, "end_reset", channel="LVDT1")
        perform(engine, "start")
        true = []
        engine.run_while_moving(lambda _: true.append(engine.bench.specimen.drift))
    drift = Run.open(engine.path).table()["drift"][1]
    assert np.abs(drift[-len(true) :] - true).max() < 2e-5


@pytest.mark.parametrize("trouble", ["full", "stalled"])
def test_a_failing_disk_holds_and_loses_nothing(tmp_path, trouble):
    healthy = threading.Event()
    healthy.set()

    def write(descriptor, data):
        if trouble == "full" and not healthy.is_set():
            raise OSError(errno.ENOSPC, "No space left on device")
        healthy.wait()
        return os.write(descriptor, data)

    with rehearsal(tmp_path, start=False) as engine:
        engine.open_journal = partial(Journal.create, write=write)
        perform(engine, "set_safety", key="disk.time", value="0.3 s")
        perform(engine, "start")
        healthy.clear()
        try:
            while engine.move is not None:
                engine.tick()
                time.sleep(0.005)
            assert checks(engine) == {"disk"}
        finally:
            healthy.set()
    times = Run.open(engine.path).samples.time
    assert np.allclose(np.diff(times), 0.05) and times[-1] == pytest.approx(engine.time)


def test_only_one_engine_owns_a_rig(tmp_path):
    with rehearsal(tmp_path), pytest.raises(UserError, match="in use by another engine"), rehearsal(tmp_path):
        pass


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rig: rig["channels"][0].update(limits={}), "never moves without load limits"),
        (lambda rig: rig["channels"].pop(2), "second travel measurement"),
        (lambda rig: None, "must state its maximum drift|max_drift: is missing"),
    ],
)
def test_an_unsafe_rig_is_refused(tmp_path, example_rig, change, cause):
    table = example_rig.model_dump(mode="json")
    change(table)
    with pytest.raises(UserError, match=cause):
        Job.choose(Rig.parse(table, "rig"), archive=tmp_path, max_drift=None if "maximum" in cause else 0.04)


def test_a_held_headless_test_exits_1_and_resumes_in_the_same_run(tmp_path, cli):
    rig = tmp_path / "rig.toml"
    rig.write_text(examples.RIG.read_text().replace('max = "600 kN"', 'max = "80 kN"'))
    held = cli("run", rig, "--simulate", "--headless", "--max-drift", 0.01, "--archive", tmp_path / "runs")
    assert held.code == 1 and "past its limit of 80 kN" in held.err
    (run,) = cli("runs", "--archive", tmp_path / "runs", "--json").json
    assert run["status"] == "interrupted" and len(peaks(run["path"])) == 24
    assert cli("resume", run["path"], "--headless").code == 2  # Nobody has confirmed.
    assert cli("resume", run["path"], "--finish").code == 0 and Run.open(run["path"]).status == "stopped"
