"""How instruments are connected: the sources of readings, each channel's input, and the jack's output."""

from typing import Annotated, Literal

from daq.setup.description import AnyCase, Description, Rate


class NiSource(Description):
    driver: Literal["nidaqmx"]
    rate: Rate


class Input(Description):
    address: str
    kind: Annotated[Literal["bridge", "voltage"], AnyCase] = "voltage"


class Output(Description):
    driver: Literal["nidaqmx"]


Source = NiSource
