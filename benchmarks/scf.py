"""The finite-element model's checks, and the SCF models on held-out joints."""

import time

import numpy as np

from analysis.scf.fe_model import JointModel
from analysis.scf.fe_settings import Core, Load, Mesh, Settings
from analysis.scf.formulas import efthymiou
from analysis.scf.geometry import YJoint
from analysis.scf.sweep import Plan
from analysis.scf.table import SHIPPED, ScfTable
from analysis.scf.training import MODELS, Scored, train_scf

PAPER = YJoint(12.5, 0.6, 15, 0.8, 60)
JOINTS = [PAPER, *Plan(9).geometries()]


def peaks(solution) -> np.ndarray:
    return np.array([np.abs(solution.chord).max(), np.abs(solution.brace).max()])


def convergence() -> None:
    print("Change of the peak SCF (chord, brace) from order 3 to order 4, % (target 3); seconds at order 3 (target 30)")
    for joint in JOINTS[:3]:
        start = time.perf_counter()
        standard = JointModel(joint, Settings()).solve(Load.TENSION)
        seconds, fine = time.perf_counter() - start, JointModel(joint, Settings(mesh=Mesh.FINE)).solve(Load.TENSION)
        print(f"  {joint}: {np.round(100 * (peaks(fine) / peaks(standard) - 1), 1)}; {seconds:.1f} s", flush=True)


def hollow(table: ScfTable) -> None:
    print(
        "Hollow joints over Efthymiou's governing value: axial chord, brace; in-plane; out-of-plane (target 0.8 to 1.2)"
    )
    ratios, findings = [], []
    for joint in JOINTS:
        model, formula = JointModel(joint, Settings(Core.HOLLOW)), efthymiou(joint)
        axial, in_plane, out = (model.solve(load) for load in (Load.TENSION, Load.IN_PLANE, Load.OUT_OF_PLANE))
        design = [
            (max(m.axial_saddle, m.axial_crown), m.in_plane, m.out_of_plane) for m in (formula.chord, formula.brace)
        ]
        ratios.append(np.concatenate([peaks(axial), peaks(in_plane), peaks(out)]) / np.ravel(design, "F"))
        print(f"  {joint}: {np.round(ratios[-1], 2)}", flush=True)
        filled = table.scfs[(table.inputs[:, :5] == list(vars(joint).values())).all(axis=1), 0]
        if len(filled):
            findings.append(
                (filled.max() / axial.chord.max(), axial.phi[axial.chord[:13].argmax()], 15 * filled.argmax())
            )
    print(f"  within 20 %: {(np.abs(np.array(ratios) - 1) <= 0.2).sum(axis=0)} of {len(JOINTS)}")
    print(f"Filled over hollow chord peak; its phi hollow; its phi filled:\n{np.round(findings, 2).T}")
    places = 15 * table.scfs[:, 0].reshape(-1, 13).argmax(axis=1)
    print(f"Filled joints whose chord peak lies past the saddle, towards the toe: {np.mean(places > 90):.0%}")


def friction() -> None:
    print("Peak SCF (chord, brace) by the treatment of the interface")
    for joint in JOINTS[:2]:
        for settings in (Settings(), Settings(friction=0.3), Settings(friction=0.6), Settings(Core.BONDED)):
            found = peaks(JointModel(joint, settings).solve(Load.TENSION))
            print(f"  {joint}, {settings.core}, friction {settings.friction}: {np.round(found, 2)}", flush=True)


def models(table: ScfTable) -> None:
    print("300 joints to train and 30 to test, mean of five splits: % within 5 % and 20 % (chord, brace)")
    for name in MODELS:
        splits = (table.split(30, 300, seed) for seed in range(5))
        scores = [Scored.of(name, train_scf(shown, name), hidden) for shown, hidden in splits]
        print(
            f"  {name}: {np.mean([score.within(5) + score.within(20) for score in scores], axis=0).round(1)}",
            flush=True,
        )


def main() -> None:
    table = ScfTable.read(SHIPPED)
    models(table)
    hollow(table)
    convergence()
    friction()
