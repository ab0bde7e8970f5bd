"""The shipped joints, and variants of them."""

from pathlib import Path

from daq.setup.description import read_toml
from daq.setup.specimen import Specimen

FIXTURES = Path(__file__).parents[3] / "fixtures"


def path_of(name):
    return next(FIXTURES.glob(f"[js]*/{name}.toml"))


def design(name, **changes):
    """A fixture with some keys changed: `connection__bolts__rows=5`. None removes a key."""
    data = read_toml(path_of(name))
    for dotted, value in changes.items():
        *tables, key = dotted.split("__")
        place = data
        for table in tables:
            place = place.setdefault(table, {})
        if value is None:
            place.pop(key, None)
        else:
            place[key] = value
    return Specimen.parse(data, f"{name}.toml")
