"""The training loops that all networks share. Importing this imports JAX, which takes a second."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from analysis.learning.network import Tensor

Tree = Any
"""Arrays in any nesting of lists, tuples and dicts."""
Loss = Callable[[Tree, Tree, Tensor], Tensor]
"""(parameters, data, a fresh random key for batches and noise) -> a scalar."""

_REPORTS = 20


def _optimiser(weight_decay: Tensor) -> Any:
    return optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(), optax.add_decayed_weights(weight_decay))


@partial(jax.jit, static_argnums=0)
def _advance(loss: Loss, carry: Tree, data: Tree, free: Tree, settings: Tree, first: int, last: int) -> Tree:
    seed, steps, rate, weight_decay = settings

    def update(number: Tensor, carry: Tree) -> Tree:
        parameters, state = carry
        slopes = jax.grad(loss)(parameters, data, jax.random.fold_in(jax.random.key(seed), number))
        slopes = jax.tree.map(lambda slope, mask: jnp.where(jnp.isfinite(slope), slope * mask, 0.0), slopes, free)
        changes, state = _optimiser(weight_decay).update(slopes, state, parameters)
        done = (number + 1) / steps
        size = rate * jnp.minimum(50 * done, 1.0) * 0.5 * (1 + jnp.cos(jnp.pi * number / steps))
        return jax.tree.map(lambda value, change, mask: value - size * change * mask, parameters, changes, free), state

    return jax.lax.fori_loop(first, last, update, carry)


def descend(
    loss: Loss,
    parameters: Tree,
    data: Tree,
    *,
    steps: int,
    rate: float,
    seed: int = 0,
    weight_decay: float = 0.0,
    free: Tree | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Tree:
    """AdamW in single precision, with a short warm-up, cosine decay and clipped gradients.

    `free` has the shape of `parameters`, with 0 where a weight is frozen. The loop is compiled once for each
    `loss` object and set of shapes, whatever the other arguments: define `loss` at module level.
    """
    parameters = jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), parameters)
    free = jax.tree.map(np.ones_like, parameters) if free is None else jax.tree.map(np.float32, free)
    # Zeros from NumPy: `init` itself would compile a small program for every shape.
    state = jax.eval_shape(_optimiser(0.0).init, parameters)
    carry = jax.device_put((parameters, jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), state)))
    data, free = jax.device_put((data, free))
    settings = np.uint32(seed), np.float32(steps), np.float32(rate), np.float32(weight_decay)
    stride = -(-steps // _REPORTS) or 1
    for first in range(0, steps, stride):
        last = min(first + stride, steps)
        carry = jax.block_until_ready(_advance(loss, carry, data, free, settings, first, last))
        progress(last / steps)
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), carry[0])
