"""`kanode fit`: from a file of measurements to equations, two saved models and a report."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import kanode
from kanode.cli import options
from kanode.cli.folder import EXPORTS, FORMULA, MODEL, REPORT, RESULTS, claimed, earlier_results
from kanode.cli.known import chosen_solver, constant_settings, held_starts, known_formulas
from kanode.cli.options import Many, flag, items, printable, progress, text
from kanode.errors import KanodeError
from kanode.files import atomic_path
lazy from kanode.data.fields import read_fields
lazy from kanode.data.trajectory import Trajectory
lazy from kanode.model.ode_model import ODEModel
lazy from kanode.report import hold_out, write_report
lazy from kanode.report.exports import exports
lazy from kanode.report.names import in_order_on_a_terminal
lazy from kanode.report.summary import Summary, describe
lazy from kanode.symbolic.discovery import discover


def fit(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A table: text or .xlsx. Or .npz.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to save the models and the report.")],
    overwrite: Annotated[bool, flag("--overwrite", "Replace earlier results in DIR.")] = False,
    time: Annotated[str | None, text("COL", "The column of times or dates.")] = None,
    states: Annotated[Many, text("A,B", "The columns to model. Default: all the others.")] = None,
    series: Annotated[Many, text("A,B", "The columns that tell runs apart.")] = None,
    errors: Annotated[Many, text("A,B", "The columns of the states' errors, or none.")] = None,
    variables: Annotated[str | None, text("COL", "The column that names each row's state.")] = None,
    inputs: Annotated[Many, text("A,B", "The columns that drive the system.")] = None,
    space: Annotated[Many, text("X,Y", "The columns of positions, for fields.")] = None,
    boundary: Annotated[Many, text("KIND", "periodic, dirichlet or neumann; or two.")] = None,
    known: Annotated[Many, text("EQUATION", 'Such as "x = -k*x". Repeat for more.')] = None,
    guess: Annotated[Many, text("K=1,R=2", "First guesses for the constants.")] = None,
    bounds: Annotated[Many, text("K=0:5,R=0:", "Limits on the constants.")] = None,
    fix: Annotated[Many, text("K=1,R=2", "Constants to hold at these values.")] = None,
    per_run: Annotated[Many, text("K,R", "Constants that differ from run to run.")] = None,
    start: Annotated[Many, text("X=0,Y=COL", "Starts to hold: a number, or an input.")] = None,
    noise: Annotated[str | None, text("KIND", "equal, by-state or proportional.")] = None,
    interpolate: Annotated[str | None, text("HOW", "Inputs are held, or smooth.")] = None,
    method: options.Method = None,
    rtol: options.Tolerance = None,
    max_steps: options.MaxSteps = None,
    learn: Annotated[bool, flag("--learn", "Learn a term on top of --known.")] = False,
    hidden: Annotated[int, Option(min=0, metavar="N", help="Add N unmeasured states.")] = 0,
    time_dependent: Annotated[bool, flag("--time-dependent", "Let the rates depend on t.")] = False,
    exact_starts: Annotated[bool, flag("--exact-starts", "Take first rows as exact.")] = False,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same fit.")] = 0,
    ensemble: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Fit N noisy copies, for a band and term counts."),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    one_run: Annotated[bool, flag("--one-run", "Sort all the rows into one run.")] = False,
    missing: options.Missing = None,
    time_format: options.TimeFormat = None,
    time_unit: Annotated[str | None, text("UNIT", "For dates: seconds, ..., years.")] = None,
    decimal: options.Decimal = None,
    separator: options.Separator = None,
    header: options.Header = None,
    step: options.Step = None,
    keep: options.Keep = None,
    time_zone: options.TimeZone = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Learn equations from a file of measurements.

    Prints the equations and how far to trust them. DIR gets the two models, a report, and the
    equations as LaTeX, as a SciPy script and as a table of constants.
    """
    earlier_results(out, overwrite)
    if learn and not known:
        raise KanodeError("--learn goes with --known.")
    if scheduler and not ensemble:
        raise KanodeError("--scheduler goes with --ensemble.")
    columns: dict[str, Any] = {
        "series": items(series),
        "inputs": items(inputs),
        "errors": [] if errors == ["none"] else items(errors),
        "variables": variables,
    }
    table = {"states": items(states), "time_unit": time_unit, **options.layout(context)}
    if space or file.suffix.lower() == ".npz":
        if unfit := [name for name in (*columns, "ensemble") if context.params[name]]:
            raise KanodeError(f"--{unfit[0]} does not go with fields.")
        ends = items(boundary)
        runs = read_fields(file, items(space), ends[0] if ends and not ends[1:] else ends, **table)
    elif boundary:
        raise KanodeError("--boundary goes with --space, or with an .npz file.")
    else:
        runs = kanode.read_csv(file, one_run=one_run, **columns, **table)
    settings: dict[str, Any] = {
        "known": known_formulas(known, runs[0]),
        "constants": constant_settings(guess, bounds, fix, per_run),
        "starts": held_starts(start),
        "noise": noise,
        "interpolate": interpolate,
        "solver": chosen_solver(method, rtol, max_steps),
        "learn": learn or None,
        "hidden": hidden,
        "time_dependent": time_dependent,
        "exact_starts": exact_starts or None,
        "seed": seed,
        "progress": sys.stderr.isatty(),
    }
    summary = None
    try:
        with claimed(out, overwrite) as place:
            summary = _fit_and_save(runs, settings, place)
            try:
                _export(summary, place)
                if not summary.best.findings.no_law and not summary.best.grid:
                    _forecast(summary, settings)
                    if ensemble:
                        where: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler}
                        summary.ensemble = kanode.fit_ensemble(runs, ensemble, **where, **settings)
                _report(summary, file.name, place)
            except KanodeError as error:
                raise KanodeError(f"{error} The models are saved in {place}.") from None
    finally:
        # The equations are shown whatever came after them, and last, in case the pipe is closed.
        if summary:
            shown = printable(str(summary))
            print(in_order_on_a_terminal(shown) if sys.stdout.isatty() else shown)
    saved = ", ".join(name for name in RESULTS if (out / name).exists())
    print(printable(f"\nSaved {saved} in {out}."))


def _fit_and_save(runs: list[Trajectory], settings: dict[str, Any], place: Path) -> Summary:
    """Each result is saved as soon as it exists, so that no later fault can lose it."""

    def after_fit(model: ODEModel) -> None:
        model.save(place / MODEL)
        if model.network is not None:
            progress("Looking for a formula.")

    progress(f"Fitting {describe(runs)}")
    model, law, failure = discover(runs, after_fit, **settings)
    summary = Summary(runs, model, law, remarks=[f"There is no formula. {failure}"] * bool(failure))
    if not failure:
        summary.best.save(place / FORMULA)
    return summary


def _export(summary: Summary, place: Path) -> None:
    if texts := exports(summary.best, summary.runs):
        for name, content in zip(EXPORTS, texts, strict=True):
            with atomic_path(place / name) as scratch:
                scratch.write_text(content, encoding="utf-8", errors="replace")


def _forecast(summary: Summary, settings: dict[str, Any]) -> None:
    progress("Fitting again without the last fifth, to test a forecast.")
    try:
        summary.forecast = hold_out(summary.fitted_runs, **settings)
    except KanodeError as error:
        summary.remarks.append(f"There is no held-out forecast. {error}")


def _report(summary: Summary, title: str, place: Path) -> None:
    found = summary.runs, summary.model, summary.law, summary.forecast
    write_report(place / REPORT, *found, title, summary.remarks, summary.ensemble)
