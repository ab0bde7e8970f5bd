"""Runs and models as each release stored them, with the results that it got from them. They are never rewritten."""

import json
from pathlib import Path

import pytest

from analysis import load_model
from analysis.models.catalogue import CLASSES
from daq import Run
from daq.archive.verify import verify
from tests.analysis.models.test_contract import HISTORY

pytestmark = pytest.mark.parametrize(
    "folder", sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda p: p.name
)


def expected(folder, name):
    return json.loads((folder / "results.json").read_text())[name]


@pytest.mark.parametrize("name", ["finished", "interrupted"])
def test_a_run_opens_whole(folder, name):
    run = Run.open(folder / name)
    table = {key: values for key, (_, values) in run.table().items()}
    found = {"status": run.status, "samples": len(table["time"]), "events": len(run.events)}
    assert found | {key: table[key].max() for key in ("moment", "drift")} == pytest.approx(expected(folder, name))
    assert not verify(run.path)


@pytest.mark.parametrize("name", CLASSES)
def test_a_model_predicts_as_it_did(folder, name):
    assert load_model(folder / f"{name}.model").predict(HISTORY)[::30] == pytest.approx(
        expected(folder, name), abs=0.01
    )
