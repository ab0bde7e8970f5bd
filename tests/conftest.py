import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `jointlab ARGS...` in this process."""
    import jointlab

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            jointlab.main([str(arg) for arg in args])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the outside data in ../shared is absent")
    return folder
