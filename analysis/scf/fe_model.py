"""The solid model of a Y-joint: loads, gauges and contact points, and the SCFs that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from analysis.scf import fe_contact
from analysis.scf.fe_mesh import PI, Array, Block, JointMesh, JointShape, SolveError, build, normals
from analysis.scf.fe_settings import CONCRETE_POISSON, MESHABLE, PHI, Core, Load, Settings, model_tubes
from analysis.scf.fe_solid import TOLERANCE, Solid, along, grid, tangents
from analysis.scf.geometry import MEMBERS, Member, YJoint
from analysis.scf.hotspot import STEEL_MODULUS, STEEL_POISSON, reading_points, toe_weights

GAUGE_LENGTH = 0.2
"""Of the virtual strain gauges, in walls."""
CONTACT_LAYER = 0.002
"""The penalty springs are as stiff as a layer of concrete this many chord radii thick."""
_HOT_SPOTS = 2 * len(PHI)
_LOADS = {
    Load.TENSION: (0, 1),
    Load.COMPRESSION: (0, -1),
    Load.IN_PLANE: (1, 1),
    Load.IN_PLANE_REVERSED: (1, -1),
    Load.OUT_OF_PLANE: (2, 1),
}
"""Which of the three tractions each load is, and its sign."""


@dataclass(frozen=True, eq=False)
class Solution:
    """SCFs round the whole weld.

    They are hot-spot stress over nominal stress, so positive where the two have the same sign; under bending the
    nominal stress is that of the fibre in tension.
    """

    phi: Array
    chord: Array
    brace: Array
    lifted: float
    """The share of the interface where the steel has left the concrete; NaN for a hollow chord."""
    unknowns: int


def _face(solid: Solid, block: Block, direction: int, side: float, order: int, cells: Any) -> tuple[Any, Array, Array]:
    """Gauss points on one face of some of a block's elements: their sampling matrix, places and areas."""
    points, weights = np.polynomial.legendre.leggauss(order)
    local = np.insert(grid((points + 1) / 2, (points + 1) / 2), direction, side, axis=1)
    first, second = np.moveaxis(np.delete(tangents(block, local)[cells], direction, axis=2), 2, 0)
    areas = np.linalg.norm(np.cross(first, second), axis=-1) * np.outer(weights, weights).ravel() / 4
    samples, places = solid.sample(block, np.repeat(cells, len(local)), np.tile(local, (len(cells), 1)))
    return samples, places, areas.ravel()


def _tractions(steel: Solid, shape: JointShape, brace: Block, order: int) -> Any:
    """Unit nominal stress on the brace's free end: axial, in-plane (toe in tension) and out-of-plane."""
    cells = np.arange(np.prod(brace.shape)).reshape(brace.shape)[:, -1].ravel()
    samples, places, areas = _face(steel, brace, 1, 1.0, order + 1, cells)
    offset = (places - shape.on_brace(np.zeros(1), np.array([shape.brace_end]), 0.0)) / shape.brace_radius
    stresses = np.stack([np.ones(len(areas)), offset @ [-shape.sin, 0, shape.cos], offset[:, 1]])
    return sparse.csr_array(stresses * areas) @ along(samples, np.tile(shape.axis, (len(areas), 1)))


def _hot_spots(steel: Solid, shape: JointShape, mesh: JointMesh, member: Member) -> Any:
    """Stress normal to the toe at each phi, extrapolated from two crossed pairs of gauges on the surface."""
    phi, on_chord = np.radians(PHI), member == "chord"
    block, toe = (mesh.chord[0], shape.chord_toe) if on_chord else (mesh.brace, shape.brace_toe)
    radius = shape.radius if on_chord else shape.brace_radius

    def sample(points: Array) -> tuple[Any, Array]:
        # A gauge across the plane of symmetry keeps its half on this side.
        points[:, 1] = np.clip(points[:, 1], 0, PI * radius)
        targets = shape.on_chord(points) if on_chord else shape.on_brace(points[:, 1] / radius, points[:, 0], radius)
        return steel.sample(block, *block.cells(block.find(targets, np.column_stack([phi, np.ones(len(phi))]))))

    def strain(centre: Array, direction: Array) -> Any:
        reach = GAUGE_LENGTH / 2 * shape.tubes.wall(member) * direction
        (start, here), (end, there) = sample(centre - reach), sample(centre + reach)
        return along(end - start, (there - here) / np.sum((there - here) ** 2, axis=1, keepdims=True))

    parallel, normal = normals(toe, phi)
    distances = np.array([reading_points(shape.tubes, member, angle) for angle in PHI])
    weights = np.array([toe_weights(pair) for pair in distances]) * STEEL_MODULUS / (1 - STEEL_POISSON**2)
    centres = [toe(phi) + normal * distance[:, None] for distance in distances.T]
    near, far = (strain(centre, normal) + STEEL_POISSON * strain(centre, parallel) for centre in centres)
    return sparse.diags_array(weights[:, 0]) @ near + sparse.diags_array(weights[:, 1]) @ far


def _contact_probes(samples: Any, angle: Array, directions: int) -> Any:
    """Movement outwards, along the chord and round it, point by point."""
    zero = np.zeros_like(angle)
    frame = np.array(
        [[zero, np.sin(angle), np.cos(angle)], [zero + 1, zero, zero], [zero, np.cos(angle), -np.sin(angle)]]
    )
    rows = np.repeat(np.arange(len(angle)), directions)
    return along(samples[rows], frame[:directions].transpose(2, 0, 1).reshape(-1, 3))


class JointModel:
    """One joint, meshed once for any number of loads.

    Only the half with y > 0 is meshed. Contact under out-of-plane bending has no symmetry, so the whole joint's
    flexibility is then put together from the half's symmetric and antisymmetric ones.
    """

    def __init__(self, joint: YJoint, settings: Settings, split: int = 1) -> None:
        """`split` divides every element in each direction, for a study of convergence."""
        if outside := joint.outside(MESHABLE):
            raise SolveError("; ".join(outside))
        self.settings = settings
        self.shape = shape = JointShape(joint, model_tubes(joint))
        mesh, order = build(shape, split), settings.order
        self.steel = steel = Solid([*mesh.chord, mesh.weld, mesh.brace], order, STEEL_MODULUS, STEEL_POISSON)
        probes = [_hot_spots(steel, shape, mesh, member) for member in MEMBERS]
        probes.append(_tractions(steel, shape, mesh.brace, order))
        self.core: Solid | None = None
        self._directions = 3 if settings.friction or settings.core == Core.BONDED else 1
        if settings.core != Core.HOLLOW:
            faces = [
                _face(steel, block, 2, 0.0, order, np.arange(0, np.prod(block.shape), block.shape[2]))
                for block in mesh.chord
            ]
            places, self._areas = (np.concatenate([face[part] for face in faces]) for part in (1, 2))
            angle = np.arctan2(places[:, 1], places[:, 2])
            probes.append(_contact_probes(sparse.vstack([face[0] for face in faces], "csr"), angle, self._directions))
            self.core = Solid(mesh.core, max(order - 1, 2), settings.concrete_modulus, CONCRETE_POISSON)
            facing = mesh.core[0].cells(np.column_stack([angle, places[:, 0], np.ones(len(angle))]))
            self._core_probes = _contact_probes(self.core.sample(mesh.core[0], *facing)[0], angle, self._directions)
        self.probes = sparse.vstack(probes, format="csr")
        self._flexibilities: dict[bool, Array] = {}

    def held(self, solid: Solid, symmetric: bool) -> Any:
        ends = solid.held(lambda at: np.abs(np.abs(at[..., 0]) - self.shape.half_length) < TOLERANCE, "xyz")
        return ends | solid.held(lambda at: np.abs(at[..., 1]) < TOLERANCE, "y" if symmetric else "xz")

    def flexibility(self, symmetric: bool) -> Array:
        """Between the hot spots, the three tractions and the contact points, in that order."""
        if symmetric not in self._flexibilities:
            matrix = self.steel.flexibility(self.probes, self.held(self.steel, symmetric))
            if self.core:
                contact = slice(_HOT_SPOTS + 3, None)
                matrix[contact, contact] += self.core.flexibility(self._core_probes, self.held(self.core, symmetric))
            if not symmetric:
                matrix[[0, len(PHI) - 1, len(PHI), _HOT_SPOTS - 1]] = 0  # the crowns lie in the plane
            self._flexibilities[symmetric] = matrix
        return self._flexibilities[symmetric]

    def solve(self, load: Load) -> Solution:
        traction, sign = _LOADS[load]
        mirrored = load != Load.OUT_OF_PLANE
        response = sign * self.flexibility(mirrored)[:, _HOT_SPOTS + traction]
        sides = np.array([response] if mirrored else [response, -response])
        stress, lifted = sides[:, :_HOT_SPOTS], np.nan
        if self.core:
            stress, lifted = self._with_contact(sides)
        scf = (-1 if load == Load.COMPRESSION else 1) * stress.reshape(len(sides), 2, len(PHI))
        chord, brace = np.hstack([scf[0], scf[-1, :, -2:0:-1]])
        unknowns = self.steel.unknowns + (self.core.unknowns if self.core else 0)
        return Solution(np.concatenate([PHI, 360 - PHI[-2:0:-1]]), chord, brace, lifted, unknowns)

    def _with_contact(self, sides: Array) -> tuple[Array, float]:
        contact = slice(_HOT_SPOTS + 3, None)

        def coupling(rows: slice) -> Array:
            even = self.flexibility(True)[rows, contact]
            if len(sides) == 1:
                return np.ascontiguousarray(even)
            odd = self.flexibility(False)[rows, contact]
            return np.asarray(np.block([[even + odd, even - odd], [even - odd, even + odd]]) / 2)

        areas = np.tile(self._areas, len(sides))
        give = CONTACT_LAYER * self.shape.radius / (self.settings.concrete_modulus * areas)
        problem = coupling(contact), sides[:, contact].reshape(-1, self._directions), give
        if self.settings.core == Core.BONDED:
            forces = fe_contact.bonded(*problem)
        elif self.settings.friction:
            forces = fe_contact.coulomb(*problem, self.settings.friction)
        else:
            forces = fe_contact.frictionless(*problem)
        stress = sides[:, :_HOT_SPOTS] + (coupling(slice(_HOT_SPOTS)) @ forces.ravel()).reshape(len(sides), -1)
        return stress, float(areas[forces[:, 0] == 0].sum() / areas.sum())
