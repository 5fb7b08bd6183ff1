"""`kanode simulate`: a saved model's trajectory, as CSV."""

import cmath
import csv
import math
import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option
lazy import numpy as np

import kanode
from kanode.cli import options
from kanode.cli.options import items, text
from kanode.errors import KanodeError
lazy from kanode.data.trajectory import Array, Trajectory
lazy from kanode.model.ode_model import ODEModel
lazy from kanode.report.names import inert

MAX_POINTS = 1_000_000
MAX_VALUES = 50_000_000


def simulate(
    context: Context,
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved .safetensors file.")],
    until: Annotated[float, Option(metavar="T", help="The last time.")],
    start: Annotated[
        str | None, text("A,B", "The first state, in order or as x=1,y=2. Default: as fitted.")
    ] = None,
    run: Annotated[
        int | None, Option(min=1, metavar="N", help="Take this run's fitted start and constants.")
    ] = None,
    since: Annotated[
        float | None, Option("--from", metavar="T", help="The first time. Default: usually 0.")
    ] = None,
    points: Annotated[
        int, Option(min=2, max=MAX_POINTS, metavar="N", help="The number of rows.")
    ] = 201,
    inputs: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file of times and the model's inputs.")
    ] = None,
    time: Annotated[str | None, text("COL", "The column of times in that file.")] = None,
    missing: options.Missing = None,
    time_format: options.TimeFormat = None,
    decimal: options.Decimal = None,
    separator: options.Separator = None,
    header: options.Header = None,
    step: options.Step = None,
    keep: options.Keep = None,
    time_zone: options.TimeZone = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Simulate a saved model, and print CSV."""
    loaded = kanode.load(model)
    if run and run > (count := 0 if loaded.starts is None else len(loaded.starts)):
        raise KanodeError(f"--run is {run}, but the model was fitted to {count}.")
    number = run - 1 if run else 0
    if run or start is None:
        loaded = loaded.for_run(number)
    label = str(loaded.findings.notes.get("time", ""))
    dated = label if " since " in label else None
    if bool(inputs) != bool(loaded.input_names):
        wanted = f"--inputs, a file with the columns {', '.join(loaded.input_names)}"
        raise KanodeError(f"This model takes {wanted if loaded.input_names else 'no inputs'}.")
    drive = None
    if inputs:
        drive, *others = kanode.read_csv(
            inputs, states=loaded.input_names, time_unit=dated, **options.layout(context)
        )
        if others:
            raise KanodeError(f"{inputs} holds {1 + len(others)} runs; a simulation takes one.")
        if " since " in drive.time_label and not dated:
            raise KanodeError(f"{inputs} has dates, but the model was fitted to plain numbers.")

    first = (
        _first_time(loaded, drive, number if start is None else None) if since is None else since
    )
    if not (math.isfinite(until - first) and until > first):
        raise KanodeError(f"--until must be a time after the start, which is {first:.10g}.")
    u0 = _start(loaded, start, number)
    if points * len(u0) > MAX_VALUES:
        raise KanodeError(f"The output may have {MAX_VALUES:,} values. Ask for fewer --points.")
    if since is None:
        _check_default_time(loaded, first, until)
    t = np.linspace(first, until, points)
    states = loaded.simulate(u0, t) if drive is None else _driven(loaded, u0, t, drive)

    names = _columns(loaded, len(u0))
    heading = f"t ({dated})" if dated else "time" if "t" in names else "t"
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(inert(options.printable(each).replace("\n", " ")) for each in [heading, *names])
    for when, row in zip(t.tolist(), states, strict=True):
        writer.writerow([f"{when:.15g}", *(f"{value:.12g}" for value in row.tolist())])


def _first_time(model: ODEModel, drive: Trajectory | None, run: int | None) -> float:
    """Zero, unless the inputs, the fitted start or the rates are tied to other times."""
    if drive is not None:
        return float(drive.t[0])
    span, spans = model.findings.time_span, model.findings.run_spans
    if run is not None and spans:
        return spans[run][0]
    return span[0] if span and (run is not None or model.uses_time) else 0.0


def _check_default_time(model: ODEModel, first: float, last: float) -> None:
    """An --until of 1920, for data from 1900 on, was hardly meant to count from zero."""
    low, high = model.findings.time_span or (0.0, math.inf)
    if last > low > first + 10 * (high - low):
        seen = f"the data ran from t = {low:.10g} to {high:.10g}"
        warnings.warn(f"This starts at t = {first:g}, but {seen}. See --from.", stacklevel=2)


def _start(model: ODEModel, given: str | None, run: int) -> list[float | complex]:
    if given is None:
        if model.starts is None:
            raise KanodeError("This model has no fitted start, so it needs --start.")
        return model.starts[run].tolist()
    parts = [part.rpartition("=") for part in items([given]) or []]
    names = _columns(model, len(parts))
    labels = [name.strip() for name, _, _ in parts]
    if len(parts) != len(names) or any(labels) and sorted(labels) != sorted(names):
        listed = ", ".join(names) if len(names) <= 12 else f"the {len(names)} states"
        raise KanodeError(f"--start needs one value for each of {listed}; got {given!r}.")
    try:
        values = [(complex if model.complex_states else float)(value) for _, _, value in parts]
        if not all(map(cmath.isfinite, values)):
            raise ValueError
    except ValueError:
        raise KanodeError(f"--start takes finite numbers; got {given!r}.") from None
    return [values[labels.index(name)] for name in names] if any(labels) else values


def _columns(model: ODEModel, count: int) -> list[str]:
    """The names of a start of this length, which may leave out the hidden states."""
    whole = count == len(model.names) * model.cells
    names = [name for name in model.names if whole or name not in model.hidden]
    return [f"{name}[{i}]" for name in names for i in range(model.cells)] if model.grid else names


def _driven(model: ODEModel, u0: list[float | complex], t: Array, drive: Trajectory) -> Array:
    """Solve through every sample of the inputs too, so that no pulse falls between two rows."""
    if t[0] < drive.t[0] or t[-1] > drive.t[-1]:
        known = f"t = {drive.t[0]:.10g} to {drive.t[-1]:.10g}"
        warnings.warn(f"The inputs run from {known}, and are held level outside.", stacklevel=2)
    times = np.concatenate([drive.t, t])
    order = np.argsort(times, kind="stable")
    table = np.pad(drive.y, [(0, len(t)), (0, 0)], constant_values=np.nan)[order]
    times, rows = times[order], np.flatnonzero(order >= len(drive))
    ends = rows[[0, -1]]
    table[ends] = model.input_cubics(times, table)[ends, :, 0]
    inside = slice(ends[0], ends[1] + 1)
    return model.simulate(u0, times[inside], inputs=table[inside])[rows - ends[0]]
