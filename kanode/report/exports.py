"""The equations in the forms that other programs take."""

import csv
import io
from typing import NamedTuple

from kanode.data.trajectory import Trajectory
from kanode.model.estimates import estimates
from kanode.model.ode_model import ODEModel
from kanode.model.printing import run_values
from kanode.report.names import inert


class Exports(NamedTuple):
    latex: str
    script: str
    constants: str  # As CSV.


def exports(model: ODEModel, runs: list[Trajectory]) -> Exports | None:
    """None unless the model is made of formulas, and is a law."""
    if model.network is not None or model.torch_term is not None or model.findings.no_law:
        return None
    latex = f"\\begin{{equation}}\n{model.to_latex()}\n\\end{{equation}}\n"
    return Exports(latex, model.to_script(runs), _constants(model))


def _constants(model: ODEModel) -> str:
    """The constants and then the starts, with every digit."""
    rows = [[inert(name), *rest] for name, *rest in estimates(model)]
    for number, (time, start, _) in enumerate(run_values(model), 1):
        remark = f"start of run {number}" + ("" if time is None else f" at t = {time:.15g}")
        rows += [[inert(name), value, None, None, None, remark] for name, value in start.items()]
    text = io.StringIO()
    heading = ["name", "value", "standard error", "95% low", "95% high", "remark"]
    csv.writer(text, lineterminator="\n").writerows([heading, *rows])
    return text.getvalue()
