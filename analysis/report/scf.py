"""Figures of stress concentration: the distribution round the weld, and the paper's error and trend plots."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple

import numpy as np
from matplotlib.figure import Figure

from analysis.report.style import BLUE, GREY, ORANGE, figure
from analysis.scf.formulas import efthymiou, equivalent_thickness
from analysis.scf.geometry import MEMBERS, YJoint
from analysis.scf.models import Array
from analysis.scf.table import INPUTS
from analysis.scf.training import Scored
from daq.errors import UserError

TRENDS = {
    "phi": YJoint(12.5, 0.6, 15, 0.8, 60),
    "beta": YJoint(12.5, 0.6, 20, 0.8, 60),
    "gamma": YJoint(12.5, 0.6, 15, 0.8, 60),
    "tau": YJoint(12.5, 0.6, 17.5, 0.8, 60),
}
"""The joints of the paper's figure 15, which holds phi at 150 degrees."""


def distribution_figure(joint: YJoint, phi: Array, scfs: Array, source: str, axial: bool = True) -> Figure:
    """The design formulas give the crown and the saddle only, and are drawn for an axial load within their range."""
    with figure(7.5, 3.6) as made:
        made.suptitle(f"{joint}\nLine: {source}", fontsize=9)
        for member, values, axes in zip(MEMBERS, scfs.T, made.subplots(1, 2, sharey=True), strict=True):
            axes.plot(phi, values, color=BLUE)
            formulas = (
                (efthymiou, "Efthymiou, hollow", GREY, "s"),
                (equivalent_thickness, "equivalent wall", ORANGE, "o"),
            )
            for formula, label, colour, marker in formulas if axial else ():
                with suppress(UserError):
                    own = getattr(formula(joint), member)
                    points = own.axial_crown, own.axial_saddle, own.axial_crown
                    axes.plot((0, 90, 180), points, marker, color=colour, fillstyle="none", markersize=6, label=label)
            axes.set(
                title=member, xlabel="phi (degrees): heel 0, saddle 90, toe 180", xticks=np.arange(0, phi.max() + 1, 45)
            )
            axes.axhline(0, color=GREY, linewidth=0.5)
        made.axes[0].set_ylabel("SCF")
        if made.axes[1].get_legend_handles_labels()[0]:
            made.axes[1].legend()
    return made


def errors_figure(results: Sequence[Scored]) -> Figure:
    with figure(2.4 * len(results) + 0.5, 4.4) as made:
        for result, column in zip(results, made.subplots(2, len(results), sharex=True, squeeze=False).T, strict=True):
            for member, errors, near, axes in zip(MEMBERS, result.errors.T, result.within(5), column, strict=True):
                axes.hist(np.clip(errors, -50, 50), np.arange(-52.5, 53, 5), color=BLUE)
                axes.set_title(f"{result.name}, {member}: {near:.0f} % within 5 %")
        made.supxlabel("error on held-out joints (%); the end bars hold all beyond", fontsize=9)
        made.supylabel("predictions", fontsize=9)
    return made


def trends_figure(results: Sequence[Scored]) -> Figure:
    with figure(10, 4.8) as made:
        for (name, joint), column in zip(TRENDS.items(), made.subplots(2, len(TRENDS), sharey="row").T, strict=True):
            inputs = np.tile([*astuple(joint), 150.0], (61, 1))
            for result in results:
                along = inputs[:, INPUTS.index(name)] = np.linspace(*result.model.ranges[name], len(inputs))
                for member, values, axes in zip(MEMBERS, result.model.at(inputs).T, column, strict=True):
                    axes.plot(along, values, label=result.name)
                    axes.set(xlabel=name, ylabel=f"{member} SCF" if name == "phi" else "")
            column[0].set_title("" if name == "gamma" else f"gamma {joint.gamma:g}")
        made.suptitle("alpha 12.5, beta 0.6, tau 0.8, theta 60, phi 150, unless varied", fontsize=9)
        made.axes[0].legend()
    return made
