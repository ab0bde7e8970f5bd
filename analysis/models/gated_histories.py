"""Run the gated law along a whole history, compiled. Importing this imports JAX."""

import jax
import jax.numpy as jnp
import numpy as np

from analysis.learning.network import Tensor
from analysis.models import gated_memory
from analysis.models.base import Array
from analysis.models.gated_law import Weights, moments, strengths, yielded
from analysis.models.gated_memory import Memory

_CHUNK = 2048
"""Steps a call: one shape means one compilation, and this one stays in the processor's cache."""


@jax.jit
def _chunk(weights: Weights, wear: Tensor, memory: Memory, forces: Tensor, x: Tensor) -> tuple[Memory, Tensor, Tensor]:
    loading = jnp.diff(x, prepend=memory.x[None]).astype(jnp.float32)[:, None, None] * jnp.exp(weights.log_stiffness)
    memory, memories = jax.lax.scan(lambda memory, x: (gated_memory.advance(memory, x, jnp),) * 2, memory, x)
    strength = strengths(weights, gated_memory.inputs(memories, wear, jnp).astype(jnp.float32), jnp)
    forces, along = jax.lax.scan(
        lambda forces, step: (yielded(forces, *step, jnp),) * 2, forces, (loading.astype(float), strength)
    )
    return memory, forces, moments(weights, along, x, jnp).mean(axis=1)


def run(weights: Weights, wear: Array, x: Array) -> Array:
    """The moment along a history of short steps. Sums over steps are in double precision, the networks in single."""
    padded, parts = np.pad(x, (0, -len(x) % _CHUNK), "edge"), []
    with jax.enable_x64():
        single = jax.tree.map(lambda array: np.asarray(array, np.float32), weights)
        start = single, wear, gated_memory.virgin(), np.zeros(weights.log_stiffness.shape)
        single, wear, memory, forces = jax.device_put(start)
        for chunk in padded.reshape(-1, _CHUNK):
            memory, forces, moment = _chunk(single, wear, memory, forces, chunk)
            parts.append(moment)
        return np.concatenate(parts)[: len(x)]
