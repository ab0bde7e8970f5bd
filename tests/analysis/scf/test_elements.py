import numpy as np
import pytest

from analysis import YJoint, efthymiou, load_scf_model
from analysis.scf.fe_settings import Core, Load, Mesh, Settings
from analysis.scf.table import ScfTable, read_header

pytest.importorskip("ngsolve")

JOINT = YJoint(12.5, 0.6, 15, 0.8, 60)
SMALL = ["--mesh", "coarse", "--core", "hollow", "--range", "alpha=8:9", "--range", "gamma=8:9"]


def model(core, mesh=Mesh.STANDARD):
    from analysis.scf.fe_model import JointModel

    return JointModel(JOINT, Settings(core, mesh=mesh))


def test_a_hollow_joint_agrees_with_efthymiou():
    hollow, formula = model(Core.HOLLOW), efthymiou(JOINT)
    axial, bent = hollow.solve(Load.TENSION), hollow.solve(Load.IN_PLANE)
    assert axial.phi[axial.chord.argmax()] in (75, 90, 105)
    found = axial.chord.max(), axial.brace.max(), np.abs(bent.chord).max()
    assert found == pytest.approx(
        (formula.chord.axial_saddle, formula.brace.axial_saddle, formula.chord.in_plane), rel=0.2
    )
    np.testing.assert_allclose(hollow.solve(Load.COMPRESSION).chord, axial.chord)


def test_a_filled_chord_lifts_off_and_the_shipped_model_gives_its_scfs():
    filled = model(Core.FILLED)
    pulled, pushed = filled.solve(Load.TENSION), filled.solve(Load.COMPRESSION)
    assert (
        0.2 < pulled.lifted < 0.9 and pushed.chord.max() < pulled.chord.max() < efthymiou(JOINT).chord.axial_saddle / 2
    )
    assert 90 < pulled.phi[pulled.chord.argmax()] < 180
    np.testing.assert_allclose(load_scf_model().predict(JOINT, pulled.phi).T, [pulled.chord, pulled.brace], rtol=0.03)


def test_a_sweep_resumes_after_a_torn_write_and_runs_on_a_cluster(cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    out = tmp_path / "table.csv"
    assert cli("scf", "sweep", "--out", out, "--joints", 2, "--workers", 1, *SMALL).code == 0
    whole = out.read_text()
    out.write_text(whole[:-40])
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
        result = cli("scf", "sweep", "--out", out, "--joints", 2, "--cluster", cluster.scheduler_address, *SMALL)
    assert result.code == 0 and "1 of 2 joints are done already" in result.err
    assert out.read_text() == whole and len(ScfTable.read(out).joints[0]) == 2
    assert "Repeat its options" in cli("scf", "sweep", "--out", out, "--joints", 3).err


def test_a_joint_that_cannot_be_meshed_is_recorded(tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    from analysis.scf.sweep import PRACTICAL, Plan, Sweep

    stubby = PRACTICAL | {"alpha": (4, 4), "beta": (0.9, 0.9), "theta": (30, 30)}
    sweep = Sweep(Plan(1, ranges=stubby))
    with ThreadPoolExecutor(1) as pool:
        assert list(sweep.run(pool)) == [1]
    (tmp_path / "table.csv").write_text(sweep.text())
    assert "alpha 4" in read_header(tmp_path / "table.csv")["failed 1"] and not sweep.pending
