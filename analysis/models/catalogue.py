"""The models by name. A model's module is imported only when it is used."""

from importlib import import_module

from analysis.models.base import Model
from daq.errors import UserError

CLASSES = {
    "gated": "Gated",
    "springs": "Springs",
    "nn": "Nn",
    "nann": "Nann",
    "component": "Component",
    "hybrid": "Hybrid",
}
"""Each name is also the module of this package that holds the class."""
DEFAULT = "gated"


def model_class(name: str) -> type[Model]:
    if name not in CLASSES:
        raise UserError(f"There is no model called {name!r}. Choose from {', '.join(CLASSES)}.")
    found: type[Model] = getattr(import_module(f"analysis.models.{name}"), CLASSES[name])
    return found


def usable(joint_known: bool) -> list[str]:
    """The names of all the models that can be trained with, or without, a description of the joint."""
    return [name for name in CLASSES if joint_known or not model_class(name).needs_joint]
