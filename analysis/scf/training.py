"""Fitting the SCF models to a table, and scoring them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from analysis.learning.network import ACTIVATIONS, Layers, Tensor, forward, initial_layers, pack_layers
from analysis.learning.scaling import Scaling
from analysis.scf.geometry import MEMBERS, Ranges
from analysis.scf.models import Array, Bpnn, Kriging, ScfModel, features, similarity
from analysis.scf.table import INPUTS, ScfTable
from daq.errors import UserError

MODELS = ("kriging", *ACTIVATIONS)
"""An activation's name stands for the paper's network with it."""
MAX_KRIGING = 4000
_TUNING_JOINTS = 300


def _ranges(table: ScfTable) -> Ranges:
    return {
        name: (float(column.min()), float(column.max())) for name, column in zip(INPUTS, table.inputs.T, strict=True)
    }


@cache
def _loss(activation: str) -> Any:
    import jax.numpy as jnp

    def squared(layers: Layers, data: tuple[Tensor, Tensor], key: Tensor) -> Tensor:
        return ((forward(layers, data[0], activation, jnp) - data[1]) ** 2).mean()

    return squared


def _network(table: ScfTable, activation: str, seed: int) -> Bpnn:
    from analysis.learning.training import descend

    inputs, outputs = Scaling.between(table.inputs), Scaling.between(table.scfs)
    start = initial_layers((len(INPUTS), 10, len(MEMBERS)), np.random.default_rng(seed))
    data = inputs.apply(table.inputs), outputs.apply(table.scfs)
    layers = descend(_loss(activation), start, data, steps=8000, rate=0.03, seed=seed)
    scales = {"inputs": np.array([inputs.offset, inputs.span]), "outputs": np.array([outputs.offset, outputs.span])}
    return Bpnn(table.source, _ranges(table), pack_layers(layers) | scales | {"activation": activation})


def _kriging(table: ScfTable) -> Kriging:
    from scipy.linalg import cho_factor, cho_solve
    from scipy.optimize import minimize

    (geometries, owner), (phi, angle) = table.joints, np.unique(table.inputs[:, 5], return_inverse=True)
    if len(geometries) > MAX_KRIGING or len(np.unique(owner * len(phi) + angle)) != len(geometries) * len(phi):
        raise UserError(
            f"Kriging needs every joint at the same values of phi, and {MAX_KRIGING} joints at most. "
            "Complete the table, or use --model tanh."
        )
    sums, counts = np.zeros((len(geometries), len(phi), 2)), np.zeros((len(geometries), len(phi), 1))
    np.add.at(sums, (owner, angle), np.arcsinh(table.scfs))
    np.add.at(counts, (owner, angle), 1)
    mean, unit = (sums / counts).mean(axis=0), Scaling.between(features(geometries), -1.0, 1.0)
    places, values = unit.apply(features(geometries)), (sums / counts - mean).reshape(len(geometries), -1)

    def solved(settings: Array, rows: slice) -> tuple[Array, Array]:
        """`settings` are the logarithms of the five length scales and of the noise."""
        scaled = places[rows] / np.exp(settings[:5])
        root = cho_factor(similarity(scaled, scaled) + np.exp(settings[5]) * np.eye(len(scaled)))
        return cho_solve(root, values[rows]), np.diag(root[0])

    def unlikeliness(settings: Array) -> float:
        weights, diagonal = solved(settings, rows := slice(None, None, -(-len(places) // _TUNING_JOINTS)))
        return float(np.log((weights * values[rows]).mean(axis=0) + 1e-12).mean() + 2 * np.log(diagonal).mean())

    bounds = [(-1, 4)] * 5 + [(-20, 0)]
    settings = minimize(unlikeliness, [1.5] * 5 + [-12], bounds=bounds, options={"eps": 1e-4, "maxiter": 40}).x
    arrays = {
        "inputs": np.array([unit.offset, unit.span * np.exp(settings[:5])]),
        "places": places / np.exp(settings[:5]),
        "weights": solved(settings, slice(None))[0].reshape(sums.shape),
    }
    return Kriging(table.source, _ranges(table), arrays | {"mean": mean, "phi": phi})


def train_scf(table: ScfTable, name: str = "kriging", seed: int = 0) -> ScfModel:
    if name not in MODELS:
        raise UserError(f"There is no SCF model called {name!r}. Choose from {', '.join(MODELS)}.")
    return _kriging(table) if name == "kriging" else _network(table, name, seed)


@dataclass(frozen=True, eq=False)
class Scored:
    name: str
    model: ScfModel
    errors: Array
    """Percent of the table's value, by held-out row and member."""

    @classmethod
    def of(cls, name: str, model: ScfModel, test: ScfTable) -> "Scored":
        return cls(name, model, 100 * (model.at(test.inputs) - test.scfs) / np.maximum(np.abs(test.scfs), 1e-9))

    def within(self, percent: float) -> list[float]:
        """The percentage of predictions, for each member."""
        return [float(share) for share in 100 * (np.abs(self.errors) <= percent).mean(axis=0)]
