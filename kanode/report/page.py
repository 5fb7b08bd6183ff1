"""The report as one HTML file that needs nothing else, and runs no script."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import jinja2

from kanode import __version__
from kanode.data.trajectory import Data, as_runs
from kanode.errors import KanodeError
from kanode.files import PathLike, atomic_path
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.plots.network import draw_network
from kanode.plots.style import PALETTE, png_bytes, styled
from kanode.report import figures
from kanode.report.forecast import Forecast
from kanode.report.simulation import simulate
from kanode.report.summary import Summary, as_equations, describe


class Gallery(NamedTuple):
    pictures: list[tuple[str, str]]  # What each shows, and its PNG file in base 64.
    failure: str = ""


def write_report(
    path: PathLike,
    data: Data,
    model: ODEModel,
    law: ODEModel | None = None,
    forecast: Forecast | None = None,
    title: str = "Fit",
    remarks: Sequence[str] = (),
) -> None:
    """Write the equations, their scores and cautions, and plots against the data, as one page.

    Args:
        path: The HTML file. An existing one is replaced whole or not at all.
        data: The runs that the model was fitted to.
        model: The result of `kanode.fit`.
        law: The result of `kanode.find_formula`.
        forecast: The result of `hold_out`.
        title: The page's heading.
        remarks: Cautions to show beside the models' own.
    """
    if model.grid or model.complex_states:
        raise KanodeError("A report is for real states, not for complex ones or fields on a grid.")
    runs = as_runs(data)
    summary = Summary(runs, model, law, forecast, list(remarks))
    simulated = cache(lambda: {role: simulate(each, runs) for role, each in summary.models.items()})
    drawings: dict[str, Callable[[], figures.Panels]] = {
        "fit": lambda: figures.fit_panels(runs, simulated()),
        "residuals": lambda: figures.residual_panels(runs, simulated()),
        "phase": lambda: figures.phase_panels(runs, simulated()),
    }
    if isinstance(model.network, KAN):
        drawings["network"] = lambda: iter([("the curve on each edge", draw_network(model, runs))])
    if summary.best.front:
        drawings["front"] = lambda: figures.front_panels(summary.best.front)
    if forecast:
        drawings["forecast"] = lambda: figures.forecast_panels(runs, forecast)

    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    html = environment.from_string(template).render(
        title=title,
        version=__version__,
        summary=summary,
        description=describe(runs),
        galleries={name: _gallery(name, draw) for name, draw in drawings.items()},
        as_equations=as_equations,
        colours=PALETTE,
        limits=figures,
    )
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace")


def _gallery(name: str, draw: Callable[[], figures.Panels]) -> Gallery:
    """One plot's failure, whatever it is, must not cost the reader the rest of the report."""
    try:
        with styled(), warnings.catch_warnings():
            # A name that the font cannot draw is still in the caption.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            pictures = [(about, b64encode(png_bytes(each)).decode()) for about, each in draw()]
    except Exception as error:
        warnings.warn(f"The {name} plot could not be drawn: {error}", stacklevel=3)
        return Gallery([], f"This plot could not be drawn: {error}")
    return Gallery(pictures)
