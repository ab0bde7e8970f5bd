import subprocess
import sys

import numpy as np
import pytest

from analysis import YJoint, load_scf_model
from analysis.scf.table import SHIPPED, ScfTable
from analysis.scf.training import Scored, train_scf
from tests.analysis.scf.test_design import PAPER


@pytest.fixture(scope="module")
def table():
    return ScfTable.read(SHIPPED)


def test_the_shipped_model_is_that_of_the_shipped_table(table):
    assert len(table.joints[0]) >= 330 and set(table.inputs[:, 5]) == set(range(0, 181, 15))
    np.testing.assert_allclose(load_scf_model().at(table.inputs), table.scfs, atol=0.02)


def test_held_out_joints_are_within_five_percent_and_the_papers_network_is_near(table):
    shown, hidden = table.split(60, None, seed=0)
    assert not {tuple(row) for row in shown.joints[0]} & {tuple(row) for row in hidden.joints[0]}
    ours, papers = (Scored.of(name, train_scf(shown, name), hidden) for name in ("kriging", "tanh"))
    assert min(ours.within(5)) >= 95 and np.median(np.abs(papers.errors)) < 10
    assert [papers.model.arrays[f"weights{n}"].shape for n in (0, 1)] == [(6, 10), (10, 2)]


def test_a_prediction_is_symmetric_and_keeps_both_peaks():
    model, joint = load_scf_model(), YJoint(12.5, 0.6, 15, 0.8, 60)
    brace = model.predict(joint, np.arange(181.0))[:, 1]
    assert np.count_nonzero(np.diff(np.sign(np.diff(brace))) < 0) == 2
    np.testing.assert_allclose(model.predict(joint, [-100, 260]), model.predict(joint, [100, 100]))


def test_predict_needs_no_solver_and_no_jax(tmp_path):
    code = "import sys, jointlab\ntry: jointlab.main(sys.argv[1:])\nfinally: print(*sys.modules)"
    arguments = [sys.executable, "-c", code, "scf", "predict", *map(str, PAPER), "--phi", "90"]
    loaded = set(subprocess.run(arguments, capture_output=True, text=True, check=True, cwd=tmp_path).stdout.split())
    assert "numpy" in loaded and not loaded & {"ngsolve", "jax", "scipy", "matplotlib", "pandas"}


def test_predict_plots_and_refuses_what_it_has_not_seen(cli, tmp_path):
    answer = cli("scf", "predict", *PAPER, "--phi", 135, "--plot", tmp_path / "weld.svg", "--json").json
    assert answer["chord"] > answer["brace"] > 1 and "not a test" in answer["source"]
    assert "Efthymiou, hollow" in (tmp_path / "weld.svg").read_text(encoding="utf-8")
    for option, value in (("--gamma", 50), ("--phi", "nan"), ("--model", SHIPPED)):
        assert cli("scf", "predict", *PAPER, option, value).code == 2


def test_a_users_own_table_as_a_spreadsheet_saves_it(cli, tmp_path):
    rng = np.random.default_rng(0)
    joints = rng.uniform([8, 0.3, 10, 0.3, 30], [20, 0.8, 25, 1, 90], (40, 5))
    rows = [[phi, *j, j[2] * j[3] * (1 + phi / 180) / 3, 1 + j[1]] for j in joints for phi in (0, 40, 180)]
    names = "\u03c6;\u03b1;\u03b2;\u03b3;\u03c4;\u03b8 (deg);SCF chord;SCF brace"
    lines = ["My study", "", names, *(";".join(f"{x:.5f}" for x in row).replace(".", ",") for row in rows)]
    (file := tmp_path / "study.csv").write_text("\n".join(lines), encoding="utf-8-sig")
    assert cli("scf", "train", file, "--out", tmp_path / "own").code == 0
    answer = cli("scf", "predict", *PAPER, "--phi", 90, "--model", tmp_path / "own", "--json").json
    assert (answer["chord"], answer["brace"]) == pytest.approx((6, 1.6), rel=0.01) and "study.csv" in answer["source"]
