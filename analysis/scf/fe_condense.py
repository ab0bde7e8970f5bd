"""Static condensation of a whole solid on to its probes, by nested substructures.

Contact needs the flexibility between some thousand points. A sparse solver gives it one right-hand side at a time;
here the probes border the stiffness matrix and come out of the one factorisation, in dense blocks.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from analysis.scf.fe_mesh import Array, SolveError

Indices = NDArray[np.intp]


def _halves(links: Array, elements: Indices) -> list[Indices]:
    """Two halves that share few unknowns, by spectral bisection."""
    if len(elements) > 2:
        weights = links[np.ix_(elements, elements)]
        _, vector = linalg.eigh(np.diag(weights.sum(axis=1)) - weights, subset_by_index=(1, 1))
        elements = elements[np.argsort(vector[:, 0])]
        weights = links[np.ix_(elements, elements)]
        cut = np.cumsum(np.triu(weights, 1).sum(axis=1) - np.tril(weights, -1).sum(axis=1))[:-1]
        size = np.arange(1, len(elements))
        return np.split(elements, [np.argmin((cut + 1) / (size * size[::-1])) + 1])
    return np.split(elements, 2)


def condense(dofs: Indices, stiffness: Callable[[int], Array], probes: Any, held: NDArray[np.bool_]) -> Array:
    """P K^-1 P', where K is the sum of the elements' `stiffness` over their `dofs`, less the `held` unknowns."""
    count, unknowns = probes.shape
    owners = np.repeat(np.arange(len(dofs)), dofs.shape[1])
    incidence = sparse.csr_array((np.ones(dofs.size), (owners, dofs.ravel())))
    links = (incidence @ incidence.T).toarray()
    sharing = np.concatenate([np.bincount(dofs.ravel()), np.zeros(count, dtype=int)])
    columns = sparse.csc_array(probes)

    def substructure(elements: Indices) -> tuple[Indices, Array]:
        """The unknowns and probes that remain of these elements, and the matrix between them."""
        if len(elements) == 1:
            free = ~held[dofs[elements[0]]]
            parts = [(dofs[elements[0]][free], stiffness(int(elements[0]))[free][:, free])]
        else:
            parts = [substructure(half) for half in _halves(links, elements)]
        names = np.unique(np.concatenate([part[0] for part in parts]))
        seen = np.bincount(dofs[elements].ravel(), minlength=len(sharing))[names]
        inner = names[(seen == sharing[names]) & (names < unknowns)]
        border = columns[:, inner].tocoo()
        outer = np.union1d(np.setdiff1d(names, inner, assume_unique=True), unknowns + border.row)
        size, position = len(inner), np.empty(len(sharing), dtype=np.intp)
        position[np.concatenate([inner, outer])] = np.arange(size + len(outer))
        front = np.zeros((size + len(outer),) * 2)
        for part, matrix in parts:
            at = position[part]
            np.add.at(front.ravel(), (at[:, None] * len(front) + at).ravel(), matrix.ravel())
        if not size:
            return outer, front
        front[border.col, position[unknowns + border.row]] += border.data
        try:
            factor = linalg.cholesky(front[:size, :size], lower=True, check_finite=False)
        except linalg.LinAlgError:
            raise SolveError("the stiffness matrix is singular") from None
        coupling = linalg.solve_triangular(factor, front[:size, size:], lower=True, check_finite=False)
        update = coupling.T @ coupling
        return outer, np.subtract(front[size:, size:], update, out=update)

    names, matrix = substructure(np.arange(len(dofs)))
    flexibility = np.zeros((count, count))
    flexibility[np.ix_(names - unknowns, names - unknowns)] = -matrix
    return flexibility
