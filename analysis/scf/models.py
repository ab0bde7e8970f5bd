"""Models of the SCFs round the weld, and their file. Using one needs NumPy alone."""

import json
import zipfile
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.learning.network import forward, unpack_layers
from analysis.learning.scaling import Scaling
from analysis.scf.geometry import PARAMETERS, Ranges, YJoint
from daq.errors import UserError

Array = NDArray[np.float64]
FORMAT, VERSION = "jointlab scf model", 1
SHIPPED = Path(__file__).parent / "data" / "filled-tension.npz"
MAX_BYTES = 64 * 2**20


@dataclass(frozen=True, eq=False)
class ScfModel(ABC):
    name: ClassVar[str]
    source: str
    """What it learned from."""
    ranges: Ranges
    """Of the five parameters and phi."""
    arrays: dict[str, Any]

    @abstractmethod
    def at(self, inputs: Array) -> Array:
        """The chord's and the brace's SCF for rows of the five parameters and phi, with no check of range."""

    def predict(self, joint: YJoint, phi: ArrayLike) -> Array:
        """Rows of chord and brace SCF at these angles, in degrees from the crown heel."""
        angles, (first, last) = np.atleast_1d(np.asarray(phi, dtype=float)), self.ranges["phi"]
        outside = joint.outside({name: self.ranges[name] for name in PARAMETERS})
        if not (np.abs(angles) <= 360).all():
            outside.append("phi must lie within 360 degrees either way")
        elif last <= 180:  # Half a weld was given, so the load is symmetric.
            angles = np.abs((angles + 180) % 360 - 180)
        if not outside and not ((angles >= first) & (angles <= last)).all():
            outside.append(f"phi is outside {first:g} to {last:g}")
        if outside:
            raise UserError(f"The model does not cover this joint: {'; '.join(outside)}. `jointlab scf solve` may.")
        return self.at(np.column_stack([np.tile(astuple(joint), (len(angles), 1)), angles]))

    def content(self) -> bytes:
        """The file: a NumPy .npz archive of a JSON header and plain arrays."""
        header = {
            "format": FORMAT,
            "version": VERSION,
            "model": self.name,
            "source": self.source,
            "ranges": self.ranges,
        }
        np.savez_compressed(file := BytesIO(), allow_pickle=False, header=json.dumps(header), **self.arrays)
        return file.getvalue()


class Bpnn(ScfModel):
    """The paper's 6-10-2 network, with its inputs and outputs scaled to [0, 1]."""

    name = "bpnn"

    def at(self, inputs: Array) -> Array:
        scaled = Scaling(*self.arrays["inputs"]).apply(inputs)
        found = forward(unpack_layers(self.arrays), scaled, str(self.arrays["activation"]))
        return np.asarray(Scaling(*self.arrays["outputs"]).undo(found))


def features(geometries: Array) -> Array:
    """SCFs go roughly with powers of alpha, gamma and tau, so these are taken as logarithms."""
    return np.where([True, False, True, True, False], np.log(geometries), geometries)


def similarity(first: Array, second: Array) -> Array:
    """Matérn's kernel of order 7/2, between rows that are already divided by their length scales."""
    d = np.sqrt(7 * np.maximum((first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T, 0))
    return np.asarray((1 + d + 0.4 * d**2 + d**3 / 15) * np.exp(-d))


def between_angles(grid: Array, phi: Array) -> Array:
    """What each angle of the grid counts for at each phi.

    An even grid from crown to crown gives a cosine series, which is smooth and flat at both crowns.
    """
    if grid[0] == 0 and grid[-1] == 180 and np.allclose(np.diff(grid), grid[1]):
        own, wanted = (np.cos(np.outer(np.radians(angles), np.arange(len(grid)))) for angles in (grid, phi))
        return np.asarray(np.linalg.solve(own.T, wanted.T).T)
    return np.array([np.interp(phi, grid, row) for row in np.eye(len(grid))]).T


class Kriging(ScfModel):
    """A Gaussian process over the geometry, for asinh(SCF) at each angle of the table."""

    name = "kriging"

    def at(self, inputs: Array) -> Array:
        own = self.arrays
        geometries, owner = np.unique(inputs[:, :5], axis=0, return_inverse=True)
        places = Scaling(*own["inputs"]).apply(features(geometries))
        grid = np.sinh(np.tensordot(similarity(places, own["places"]), own["weights"], 1) + own["mean"])
        return np.asarray(np.einsum("na,nam->nm", between_angles(own["phi"], inputs[:, 5]), grid[owner.ravel()]))


def load_scf_model(path: str | Path = SHIPPED) -> ScfModel:
    """By default the shipped model of filled joints under brace tension."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError("it is too large")
            header = json.loads(str(archive["header"]))
            if header["format"] != FORMAT:
                raise ValueError(f"it is a {header['format']}")
            if header["version"] > VERSION:
                raise UserError(f"{path}: format {header['version']} is newer than this jointlab reads. Upgrade it.")
            kind = {Bpnn.name: Bpnn, Kriging.name: Kriging}[header["model"]]
            ranges = {name: (low, high) for name, (low, high) in header["ranges"].items()}
            return kind(header["source"], ranges, {name: archive[name] for name in archive if name != "header"})
    except (zipfile.BadZipFile, OSError, EOFError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} cannot be read ({error}). Give a file from `jointlab scf train`.") from None
