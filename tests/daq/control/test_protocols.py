"""Whole healthy tests on the simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daq import Run, simulate_test
from daq.control.commands import perform
from daq.control.sequencer import Sequence
from daq.control.state import Refused
from daq.setup import examples
from daq.setup.protocol import Protocol
from tests.daq.control.rehearsal import checks, peaks, rehearsal, steps


def true_peaks(archive, rig, **options):
    """The simulator's own drift at each reversal, in mm at the load, and the run."""
    trace, legs = [], []

    def watch(engine):
        trace.append(engine.bench.specimen.drift * 1500)
        legs.append(engine.test.sequence.index)

    path = simulate_test(archive, examples.RIGS / f"{rig}.toml", watch=watch, **options)
    trace, legs = np.array(trace), np.array(legs)
    targets = np.array([peak["target"] for peak in peaks(path)]) * 1500
    reached = [(np.sign(t) * trace[(legs == n) | (legs == n + 1)]).max() for n, t in enumerate(targets)]
    return np.abs(targets), np.array(reached), Run.open(path)


@pytest.mark.parametrize("rig", ["six-lvdt", "serial-manual"])
def test_a_healthy_sac_test_meets_every_peak_with_no_hold(tmp_path, rig):
    targets, reached, run = true_peaks(tmp_path, rig)
    assert len(targets) == 64 and run.status == "complete" and run.simulated
    assert (reached >= targets).all()
    assert (reached - targets <= np.maximum(0.02 * targets, 0.1)).all()
    kinds = [event.kind for event in run.events]
    assert "load_drop" in kinds and "fault" not in kinds and "warning" not in kinds


def test_valves_meet_every_peak_within_their_smallest_step(tmp_path, cli):
    step = cli("check", examples.RIGS / "cdaq-valves.toml", "--simulate", "--jog", "--json").json["smallest_step"]
    targets, reached, run = true_peaks(tmp_path, "cdaq-valves", max_drift=0.03)
    assert run.status == "complete" and 0 < step < 0.5
    assert (reached >= targets).all()
    assert (reached - targets <= np.maximum(0.02 * targets, step)).all()


@pytest.mark.parametrize("name", ["fema461", "atc24", "eccs", "monotonic"])
def test_the_other_protocols_run_to_their_end(tmp_path, name):
    yielding = {"yield_drift": 0.004} if name in ("atc24", "eccs") else {}
    path = simulate_test(tmp_path, protocol=name, max_drift=0.008, **yielding)
    expected = [peak.drift for peak in Protocol.choose(name, 0.008, **yielding).targets]
    assert [peak["drift"] for peak in peaks(path)] == pytest.approx(expected, abs=1e-4)


def test_nothing_moves_until_the_start(tmp_path):
    with rehearsal(tmp_path, start=False) as engine:
        before = engine.bench.ram
        for command in ("zero_load", "zero_displacements", "arm"):
            perform(engine, command)
            engine.wait(2)
        assert (engine.mode, engine.bench.ram) == ("ARMED", before)
        perform(engine, "start")
        perform(engine, "hold")
        with pytest.raises(Refused, match="has started"):
            perform(engine, "zero_load")


def test_a_jog_is_bounded(tmp_path):
    with rehearsal(tmp_path, start=False) as engine:
        with pytest.raises(Refused, match="at most 5 mm"):
            perform(engine, "jog", distance="1 in")
        before = engine.bench.ram
        perform(engine, "jog", distance="-2")
        engine.wait(5)
        assert engine.bench.ram - before == pytest.approx(-2, abs=0.01)


@pytest.mark.parametrize(("told", "verdict"), [("1500 mm", "ok"), ("1200 mm", "warn")])
def test_the_shakedown_catches_a_wrong_lever_arm(tmp_path, example_rig, example_specimen, told, verdict):
    from daq.control.job import Job
    from daq.control.session import open_engine
    from daq.sim.bench import Bench
    from daq.sim.hardware import simulate

    table = example_rig.model_dump(mode="json")
    table["geometry"]["load_arm"] = told
    job = Job.choose(type(example_rig).parse(table, "rig"), archive=tmp_path, simulate=True)
    bench = Bench(example_rig, example_specimen)
    with open_engine(job, simulate(bench, None)) as engine:
        perform(engine, "shakedown")
        loads = []
        engine.run_while_moving(lambda _: loads.append(abs(bench.specimen.load)))
        assert {item.name: item.verdict for item in engine.report}["Stiffness"] == verdict
        assert max(loads) < 60 and not engine.started  # The bolts slip at about 100 kN.


def test_steps_can_be_skipped_repeated_and_added(tmp_path):
    with rehearsal(tmp_path, protocol=steps(0.002, 0.003, 0.004, cycles=2, speed="8 mm/s")) as engine:
        perform(engine, "set_pause", at="step")
        engine.run_while_moving()
        assert "after step 1" in engine.message and not checks(engine)
        perform(engine, "skip_step")
        perform(engine, "repeat_step")
        perform(engine, "add_step", drift="0.5 %", cycles=1, last=True)
        perform(engine, "set_pause", at="never")
        perform(engine, "start")
        engine.run_while_moving()
    assert [peak["target"] for peak in peaks(engine.path)][::2] == [0.002] * 4 + [0.004] * 2 + [0.005]
    commands = [event.data["command"] for event in Run.open(engine.path).events if event.kind == "command"]
    assert commands[-5:] == ["skip_step", "repeat_step", "add_step", "set_pause", "start"]


@given(st.lists(st.sampled_from(["reach", "reach", "reach", "skip", "repeat", "add"]), max_size=40))
def test_no_edit_changes_the_past_or_leaves_two_peaks_on_one_side(edits):
    sequence, past = Sequence.of(steps(0.01, 0.02, 0.03, cycles=2)), []
    for edit in edits:
        drift = sequence.origin
        try:
            if edit == "reach" and sequence.peak:
                past.append(sequence.target)
                sequence = sequence.reached()
            elif edit != "reach":
                change = {"skip": sequence.skipped, "repeat": sequence.repeated}.get(edit)
                sequence = change(drift) if change else sequence.added(0.015, 1, False, drift)
        except Refused:
            continue
        drifts = [peak.drift for peak in sequence.plan.peaks]
        assert drifts[: len(past)] == past and sequence.index == len(past)
        assert (np.sign(drifts[1:]) == -np.sign(drifts[:-1])).all()
