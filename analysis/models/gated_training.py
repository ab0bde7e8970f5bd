"""Fit the gated law's committee to its lessons. Importing this imports JAX."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from analysis.learning.network import Tensor
from analysis.learning.training import descend
from analysis.models.gated_law import KNOTS, Weights, moments, strengths, yielded
from analysis.models.gated_lessons import Lessons
from analysis.models.gated_memory import INPUTS, SLOW_INPUTS

HP = dict(
    members=3,
    hidden=16,
    springs=6,
    steps=1000,
    rate=0.03,
    wd=0.01,
    noise=0.1,
    l1=5e-4,
    hub=0.02,
    two=0,
    init=0.3,
    fn=0.0,
    l1s=0.0,
    l3=0.0,
    k0=0.5,
    k1=0.05,
    blk=32,
    off=(),
)


@jax.custom_vjp
def _forces(loading: Tensor, strength: Tensor) -> Tensor:
    """The springs' forces at each step. The derivative is written out, as JAX's own is several times slower."""
    return jax.lax.scan(lambda forces, step: (yielded(forces, *step, jnp),) * 2, 0 * loading[0], (loading, strength))[1]


def _forces_forward(loading: Tensor, strength: Tensor) -> tuple[Tensor, Tensor]:
    forces = _forces(loading, strength)
    return forces, (forces >= strength[:, 0], forces <= -strength[:, 1])


def _forces_backward(at_strength: Tensor, slope: Tensor) -> tuple[Tensor, Tensor]:
    """A force depends on the strength at which the spring last yielded, and on the loading since."""
    upper, lower = at_strength
    elastic = 1.0 - (upper | lower)

    def back(later: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        return (later + step[0]) * step[1], later + step[0]

    total = jax.lax.scan(back, 0 * slope[0], (slope, elastic), reverse=True)[1]
    return total * elastic, jnp.stack([total * upper, -total * lower], axis=1)


_forces.defvjp(_forces_forward, _forces_backward)


def _loss(weights: Weights, data, key: Tensor) -> Tensor:
    lessons, noise, hp = data
    draw = jax.random.bits(key, (2,))
    x, inputs, y, weight, live = (field[draw[0] % len(field)] for field in lessons)
    inputs += jax.lax.dynamic_slice_in_dim(noise, draw[1] % (len(noise) - len(x)), len(x))
    loading = jnp.diff(x, prepend=0.0)[:, None, None] * jnp.exp(weights.log_stiffness)
    forces = _forces(loading, strengths(weights, inputs, jnp) * live[:, None, None, None])
    miss = moments(weights, forces, x, jnp) - y[:, None]
    reliance = jnp.sqrt((weights.layers[0][0] ** 2).sum(axis=-1) + 1e-6)
    return (
        (weight @ jnp.sqrt(miss**2 + hp["hub"] ** 2)).sum()
        + hp["l1"] * reliance.sum()
        + hp["l1s"] * reliance[:, :SLOW_INPUTS].sum()
        + hp["l3"] * (weights.layers[-1][0] ** 2).sum()
    )


def fit(lessons: Lessons, stiffness: float, seed: int, progress: Callable[[float], None]) -> Weights:
    rng = np.random.default_rng(seed)
    members, hidden, springs = HP["members"], HP["hidden"], HP["springs"]
    lessons = lessons._replace(inputs=lessons.inputs * ~np.isin(np.arange(INPUTS), HP["off"]))
    start = Weights(
        [
            (HP["init"] * rng.normal(size=(members, INPUTS, hidden)), 0.3 * rng.normal(size=(members, 1, hidden))),
            *[
                (rng.normal(size=(members, hidden, hidden)) / hidden**0.5, np.zeros((members, 1, hidden)))
                for _ in range(HP["two"])
            ],
            (0.05 * rng.normal(size=(members, hidden, springs)), np.ones((members, 1, springs))),
        ],
        np.tile(np.log(stiffness * np.geomspace(HP["k0"], HP["k1"], springs)), (members, 1)),
        np.full((members, 2, len(KNOTS) - 1), 0.1),
    )
    noise = rng.normal(size=((16384 + lessons.x.shape[1]) // HP["blk"], 1, INPUTS)) * np.where(
        np.arange(INPUTS) < SLOW_INPUTS, HP["noise"], HP["fn"]
    )
    data = (
        lessons,
        np.repeat(noise, HP["blk"], axis=0).astype(np.float32),
        {k: float(v) for k, v in HP.items() if k != "off"},
    )
    fitted: Weights = descend(
        _loss, start, data, steps=HP["steps"], rate=HP["rate"], seed=seed, weight_decay=HP["wd"], progress=progress
    )
    fitted.layers[0][0][:, list(HP["off"])] = 0
    return fitted
