"""Pictures of a field u(x, t) on a 1-D grid, and of its errors. A field is (times, points)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from kanode.data.trajectory import Array, as_array
from kanode.errors import KanodeError
from kanode.plots.style import DATA_COLOUR, DIVERGING, SEQUENTIAL, styled, subplots


def relative_error(predicted: ArrayLike, true: ArrayLike, axis: int | None = None) -> Any:
    """The relative L2 error over the measured values: in all, or for each time with ``axis=1``."""
    guess, truth = as_array(predicted, "predicted"), as_array(true, "true")
    if guess.shape != truth.shape:
        raise KanodeError(f"The fields' shapes differ: {guess.shape} and {truth.shape}.")
    error = np.where(np.isnan(truth), 0, guess - truth)
    return np.linalg.norm(error, axis=axis) / np.linalg.norm(np.nan_to_num(truth), axis=axis)


@styled()
def draw_field(
    ax: Axes, x: ArrayLike, t: ArrayLike, u: ArrayLike, *, marks: ArrayLike = (), **options: Any
) -> Any:
    """Draw a field with time along the bottom, and return it for a colour bar.

    A complex field is drawn as its modulus. `marks` are times to mark with dashed lines, such as
    those of the training data. The options are those of `pcolormesh`.
    """
    values = _visible(_checked(x, t, u))
    options.setdefault("cmap", SEQUENTIAL)
    times, points = np.asarray(t), np.asarray(x)
    mesh = ax.pcolormesh(times, points, values.T, shading="nearest", **options)
    for time in np.ravel(marks):
        ax.axvline(time, color=DATA_COLOUR, linestyle="--", linewidth=0.7)
    ax.set(
        xlabel="$t$",
        ylabel="$x$",
        xlim=(times.min(), times.max()),
        ylim=(points.min(), points.max()),
    )
    ax.locator_params(nbins=4, steps=[1, 2, 5, 10])
    return mesh


@styled()
def draw_fields(
    axes: Any, x: ArrayLike, t: ArrayLike, fields: Mapping[str, ArrayLike], marks: ArrayLike = ()
) -> None:
    """Draw titled fields side by side, on the colour scale of the first, which gets the marks."""
    first = _checked(x, t, next(iter(fields.values())))
    scale = {"vmin": np.nanmin(_visible(first)), "vmax": np.nanmax(_visible(first))}
    for number, (ax, (title, u)) in enumerate(zip(axes, fields.items(), strict=True)):
        mesh = draw_field(ax, x, t, u, marks=() if number else marks, **scale)
        ax.set_title(title)
        if number:
            ax.set(ylabel="", yticklabels=[])
    ax.figure.colorbar(mesh, ax=list(axes), label="$|u|$" if np.iscomplexobj(first) else "$u$")


@styled()
def draw_error(
    ax: Axes,
    x: ArrayLike,
    t: ArrayLike,
    predicted: ArrayLike,
    true: ArrayLike,
    marks: ArrayLike = (),
) -> None:
    """Draw predicted minus true with white at zero or, if complex, the modulus of that."""
    error = _checked(x, t, predicted) - _checked(x, t, true)
    most = np.nanmax(np.abs(error)) or 1.0
    if np.iscomplexobj(error):
        label, scale = "|error|", {"cmap": "Reds", "vmin": 0, "vmax": most}
    else:
        label, scale = "error", {"cmap": DIVERGING, "vmin": -most, "vmax": most}
    ax.figure.colorbar(draw_field(ax, x, t, error, marks=marks, **scale), ax=ax, label=label)


@styled()
def draw_profiles(
    axes: Any, x: ArrayLike, t: ArrayLike, predicted: ArrayLike, true: ArrayLike, **options: Any
) -> None:
    """One panel for each time: the true profile as circles and the predicted one as a line.

    A complex field gets a colour for each part. The options go to the circles.
    """
    guess, truth = _checked(x, t, predicted), _checked(x, t, true)
    parts: dict[str, Any] = (
        {"Re": np.real, "Im": np.imag} if np.iscomplexobj(truth) else {"": np.real}
    )
    circles = {"markersize": 3, "markeredgewidth": 0.6, "fillstyle": "none"} | options
    for ax, time, line, points in zip(axes, np.ravel(t), guess, truth, strict=True):
        for number, (name, part) in enumerate(parts.items()):
            colour = f"C{number}" if name else DATA_COLOUR
            ax.plot(x, part(points), "o", color=colour, label=f"{name} true".strip(), **circles)
            ax.plot(x, part(line), color=f"C{number}", linewidth=1.1, label=f"{name} model".strip())
        ax.set(title=f"$t$ = {time:g}", xlabel="$x$")
    axes[0].set_ylabel("$u$")


@styled()
def compare_fields(
    x: ArrayLike, t: ArrayLike, predicted: ArrayLike, true: ArrayLike, marks: ArrayLike = ()
) -> Figure:
    """The true field, the predicted one and the error, side by side."""
    figure, axes = subplots(1, 3, height=2.4)
    draw_fields(axes[:2], x, t, {"true": true, "model": predicted}, marks)
    draw_error(axes[2], x, t, predicted, true, marks)
    axes[2].set(
        title=f"error: {100 * relative_error(predicted, true):.2g}%", ylabel="", yticklabels=[]
    )
    return figure


def _checked(x: ArrayLike, t: ArrayLike, u: ArrayLike) -> Array:
    values, shape = as_array(u, "A field"), (np.size(t), np.size(x))
    if values.shape != shape:
        raise KanodeError(
            f"A field needs a row for each time and a column for each point, {shape}, but its "
            f"shape is {values.shape}. Draw several fields one at a time."
        )
    return values


def _visible(u: Array) -> Array:
    return np.abs(u) if np.iscomplexobj(u) else u
