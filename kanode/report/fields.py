"""The report's pictures of a field: the data, the model's simulation, and what that misses."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.engines.seam import Solver
from kanode.model.ode_model import ODEModel
from kanode.plots.style import DIVERGING, SEQUENTIAL, subplots
from kanode.report.canvas import Panel
from kanode.training.starts import estimate_start

PICTURE = Solver(rtol=1e-6, atol=1e-8, max_steps=100_000)
MOST_RUNS = 3  # More would make a page too long to read.


class FieldPictures:
    """A field in one dimension is drawn over space and time.

    One in two dimensions is drawn along its middle line in y, and whole at its last time.
    """

    def __init__(self, model: ODEModel, runs: list[Trajectory]) -> None:
        self.model, self.runs = model, runs[:MOST_RUNS]
        self.simulated = cache(self._simulate)

    def fit_panels(self) -> Iterator[Panel]:
        for number, run in enumerate(self.runs):
            sizes = np.abs if np.iscomplexobj(run.y) else np.real
            for name, data, model in self._fields(number):
                scale = {"vmin": np.nanmin(sizes(data)), "vmax": np.nanmax(sizes(data))}
                for title, values in (("data", data), ("simulation", model)):
                    yield from self._panels(
                        number, name, title, sizes(values), cmap=SEQUENTIAL, **scale
                    )

    def residual_panels(self) -> Iterator[Panel]:
        for number, run in enumerate(self.runs):
            for name, data, model in self._fields(number):
                errors = np.abs(data - model) if np.iscomplexobj(run.y) else data - model
                most = np.nanmax(np.abs(errors)) or 1.0
                scale = {"cmap": DIVERGING, "vmin": -most, "vmax": most}
                yield from self._panels(number, name, "data − simulation", errors, **scale)

    def _simulate(self, number: int) -> Array:
        run = self.runs[number]
        return self.model.solve(estimate_start(self.model, run), run.t, run.inputs, PICTURE)

    def _fields(self, number: int) -> Iterator[tuple[str, Array, Array]]:
        run = self.runs[number]
        data, model = (np.split(y, len(run.names), axis=1) for y in (run.y, self.simulated(number)))
        return zip(run.names, data, model, strict=True)

    def _panels(
        self, number: int, name: str, title: str, flat: Array, **colours: Any
    ) -> Iterator[Panel]:
        run = self.runs[number]
        grid, which = run.grid, f", run {number + 1}" * (len(self.runs) > 1)
        assert grid is not None
        time, values = run.time_label or "t", flat.reshape(len(run), *grid.shape)
        views = {"": (time, run.t, "x", grid.x, values)}
        if len(grid.shape) == 2:
            middle = len(grid.y) // 2
            views = {
                f" along y = {grid.y[middle]:.3g}": (time, run.t, "x", grid.x, values[..., middle]),
                f" at {time} = {run.t[-1]:.4g}": ("x", grid.x, "y", grid.y, values[-1]),
            }
        shown = f"|{name}|" if np.iscomplexobj(run.y) else name
        for where, (across, xs, up, ys, picture) in views.items():
            figure, ax = subplots(width=4.0, height=2.9)
            figure.colorbar(ax.pcolormesh(xs, ys, picture.T, shading="nearest", **colours), ax=ax)
            ax.set_xlabel(across, parse_math=False)
            ax.set(ylabel=up, title=title)
            yield Panel(f"{shown}{where}{which}: {title}", figure)
