"""Contact between the chord and its core, solved on the interface alone.

There is no gap at rest, so the answer is proportional to the load, though it differs between its two senses.
Arrays are ordered by point, then by direction: the opening, and then the two slips if they are modelled.
"""

import numpy as np
from scipy import linalg

from analysis.scf.fe_mesh import Array, SolveError


def _close(flexibility: Array, movement: Array, give: Array, tied: np.ndarray) -> Array:
    """Forces that undo the movement in the tied directions, each through a spring of flexibility `give`."""
    at = np.flatnonzero(tied)
    matrix = flexibility[at][:, at]
    matrix[np.diag_indices(len(at))] += give.ravel()[at]
    forces = np.zeros(movement.size)
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    forces[at] = linalg.cho_solve(factor, -movement.ravel()[at], check_finite=False)
    return forces.reshape(movement.shape)


def bonded(flexibility: Array, movement: Array, give: Array) -> Array:
    """Forces if the steel could neither lift nor slide."""
    return _close(flexibility, movement, np.repeat(give, 3), np.ones(movement.shape))


def frictionless(flexibility: Array, movement: Array, give: Array) -> Array:
    """Forces that only push, and only where the gap is shut: a primal-dual active set."""
    touching = movement < 0
    for _ in range(200):
        forces = _close(flexibility, movement, give, touching)
        shut = movement + (flexibility @ forces.ravel()).reshape(movement.shape) < 0
        if np.array_equal(shut, touching):
            return forces
        touching = shut
    raise SolveError("the contact iteration did not settle")


def coulomb(flexibility: Array, movement: Array, give: Array, friction: float) -> Array:
    """Forces with Coulomb friction under a load that grows from zero.

    A sliding point's shear spring is softened until it carries `friction` times the pressure.
    """
    forces = np.zeros_like(movement)
    forces[:, :1] = frictionless(flexibility[::3, ::3], movement[:, :1], give)
    limit = friction * forces[:, 0]
    for _ in range(400):
        moved = movement + (flexibility @ forces.ravel()).reshape(movement.shape)
        limit = (limit + friction * np.maximum(forces[:, 0], 0)) / 2
        touching = moved[:, 0] < 0
        gripping = touching & (limit > 1e-9 * limit.max())
        shear_give = np.maximum(give, np.hypot(moved[:, 1], moved[:, 2]) / np.where(gripping, limit, 1))
        gives, tied = np.column_stack([give, shear_give, shear_give]), np.column_stack([touching, gripping, gripping])
        previous, forces = forces, _close(flexibility, movement, gives, tied)
        if np.abs(forces - previous).sum() < 1e-3 * np.abs(forces).sum():
            return forces
    raise SolveError("the friction iteration did not settle")
