"""The report as one HTML file that needs nothing else."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from kanode import __version__
from kanode.data.csv import Reading
from kanode.data.trajectory import Data, as_runs
from kanode.errors import KanodeError
from kanode.files import PathLike, atomic_path
from kanode.model.ode_model import ODEModel
from kanode.model.printing import DIGITS, Rates
from kanode.model.typesetting import MATHML, typeset_equations
from kanode.networks.kan import KAN
from kanode.plots.style import png_bytes, styled
from kanode.report import figures
from kanode.report.canvas import Canvas
from kanode.report.exports import exports
from kanode.report.forecast import Forecast
from kanode.report.names import in_order
from kanode.report.simulation import simulate
from kanode.report.summary import Summary
lazy from kanode.report.fields import FieldPictures
lazy from kanode.symbolic.ensemble import Ensemble

LONGEST_NAME = 20  # A longer one would push a typeset equation off a phone's screen.

Drawings = dict[str, Callable[[], figures.Panels]]


class Gallery(NamedTuple):
    pictures: list[tuple[figures.Panel, str]]  # Each with its PNG file in base 64.
    failure: str = ""


def write_report(
    path: PathLike,
    data: Data,
    model: ODEModel,
    law: ODEModel | None = None,
    forecast: Forecast | None = None,
    title: str = "Fit",
    remarks: Sequence[str] = (),
    ensemble: Ensemble | None = None,
) -> None:
    """Write a verdict, the equations, their scores and cautions, and plots, as one page.

    Args:
        path: The HTML file. An existing one is replaced whole or not at all.
        data: The runs that the model was fitted to.
        model: The result of `kanode.fit`.
        law: The result of `kanode.find_formula`.
        forecast: The result of `hold_out`.
        title: The page's heading.
        remarks: Cautions to show beside the models' own.
        ensemble: The result of `kanode.fit_ensemble`, on the same data.
    """
    runs = Reading(as_runs(data), getattr(data, "notes", []))
    if model.grid and not runs[0].grid:
        raise KanodeError("A report on fields needs data with a grid: Trajectory(..., grid=).")
    if model.complex_states and not model.grid:
        raise KanodeError("A report is for real states or fields, not for complex states.")
    summary = Summary(runs, model, law, forecast, list(remarks), ensemble)

    canvas = Canvas(summary.fitted_runs, model.hidden)
    stand_ins = {name: each for name, each in canvas.stand_ins.items() if len(name) > LONGEST_NAME}

    def typeset(
        of: ODEModel, rates: Rates | None = None, least: int = DIGITS
    ) -> list[list[Markup]]:
        return [
            [*map(Markup, each)] for each in typeset_equations(of, MATHML, rates, least, stand_ins)
        ]

    script, style, template = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("js", "css", "html")
    )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["in_order"] = in_order
    html = environment.from_string(template).render(
        title=title,
        version=__version__,
        summary=summary,
        exports=exports(summary.best, runs),
        galleries={name: _gallery(name, draw) for name, draw in _drawings(summary, canvas).items()},
        typeset=typeset,
        stand_ins=stand_ins,
        style=Markup(style),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace")


def _drawings(summary: Summary, canvas: Canvas) -> Drawings:
    """What to draw, by the name of its gallery. None is drawn until it is called."""
    runs, models, best = canvas.runs, summary.models, summary.best
    if runs[0].grid:
        pictures = FieldPictures([*models.values()][-1], runs)
        return {"fit": pictures.fit_panels, "residuals": pictures.residual_panels}
    forecast, ensemble = summary.forecast, summary.ensemble
    simulated = cache(lambda: {role: simulate(each, runs) for role, each in models.items()})
    drawings: Drawings = {
        "fit": lambda: figures.fit_panels(canvas, simulated()),
        "residuals": lambda: figures.residual_panels(canvas, simulated()),
    }
    if canvas.hidden:
        drawings["hidden"] = lambda: figures.hidden_panels(canvas, simulated())
    if runs[0].input_names:
        drawings["inputs"] = lambda: figures.input_panels(canvas, simulated())
    if best.findings.no_law:  # The rest would only dress up noise.
        return drawings
    drawings["phase"] = lambda: figures.phase_panels(canvas, simulated())
    if isinstance(summary.model.network, KAN):
        drawings["network"] = lambda: figures.network_panels(canvas, summary.model)
    if best.front:
        drawings["front"] = lambda: figures.front_panels(canvas, best.front)
    if forecast:
        drawings["forecast"] = lambda: figures.forecast_panels(canvas, forecast)
    if ensemble:
        drawings["band"] = lambda: figures.band_panels(canvas, ensemble)
    return drawings


def _gallery(name: str, draw: Callable[[], figures.Panels]) -> Gallery:
    """One plot's failure, whatever it is, must not cost the reader the rest of the report."""
    try:
        with styled():
            return Gallery([(each, b64encode(png_bytes(each.figure)).decode()) for each in draw()])
    except Exception as error:
        warnings.warn(f"The {name} plot could not be drawn: {error}", stacklevel=3)
        return Gallery([], f"This plot could not be drawn: {error}")
