"""A formula as a Python script that needs only NumPy and SciPy."""

import builtins
import keyword
import re
from collections.abc import Iterable
from importlib.resources import files
from textwrap import fill
from typing import Any
from unicodedata import normalize

import jinja2
import numpy as np
import sympy

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.dynamics.formula import format_formula
from kanode.errors import KanodeError
from kanode.model.ranges import pooled_cells, typical_sizes
lazy from kanode.model.ode_model import ODEModel

# The functions of the formula language that NumPy does not have by the same name.
DEFINITIONS = {
    "Abs": "np.abs",
    "re": "np.real",
    "im": "np.imag",
    "cot": "lambda x: 1 / np.tan(x)",
    "step": "lambda x: np.heaviside(x, 1)",
    "min": "lambda *x: np.minimum.reduce(np.broadcast_arrays(*x))",
    "max": "lambda *x: np.maximum.reduce(np.broadcast_arrays(*x))",
}
FROM_NUMPY = [
    "atan",
    "conjugate",
    "cos",
    "cosh",
    "exp",
    "log",
    "pi",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]
TAKEN = {"t", "np", "state", "inputs", "constants", "DERIVATIVES", "POSITIONS", "MOVING", "STATES"}
TAKEN |= {*DEFINITIONS, *FROM_NUMPY, *keyword.kwlist, "__debug__"}


def to_script(model: ODEModel, data: Data | None = None) -> str:
    """The script's text. With `data`, it holds those runs' times and inputs too."""
    physics = model.physics
    if physics is None or model.network is not None or model.torch_term is not None:
        raise KanodeError("Only a model made of formulas can be a script. Use find_formula first.")
    used = {symbol.name for each in physics.formulas.values() for symbol in each.free_symbols}
    meanings = {n: m for n, m in physics.meanings.items() if n in used and m.directions}
    code = _identifiers([*model.names, *model.input_names, *model.constants, *meanings])
    rates = [_expression(model, name, code) for name in model.names]
    called = set(re.findall(r"\w+", " ".join(rates)))
    starts = [] if model.starts is None else list(model.starts)
    known = np.vstack([np.zeros(model.channels * model.cells), *map(model.to_real, starts)])
    known = known if model.seen is None else np.vstack([known, model.seen[:, : known.shape[1]]])
    sizes = np.abs(model.from_real(typical_sizes(known, pooled_cells(model))))

    template = files(__package__).joinpath("script.py.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"literal": _literal, "coded": code.get}
    return environment.from_string(template).render(
        model=model,
        code=code,
        rates=rates,
        meanings=meanings,
        imported=[name for name in FROM_NUMPY if name in called],
        defined={name: text for name, text in DEFINITIONS.items() if name in called},
        time=model.findings.notes.get("time") or "t",
        sizes=[float(f"{each:.1g}") for each in sizes[:: model.cells]],
        landmarks=sorted({*physics.landmarks()}) if physics.uses_time else [],
        runs=_runs(model, data),
    )


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct Python name for each, as like it as can be."""
    code: dict[str, str] = {}
    for name in names:
        # Letters beyond Greek are left out, since those written leftwards would reorder a line.
        plain = re.sub(r"[^\dA-Za-z_À-ÖØ-öø-ÿΑ-ω]+", "_", normalize("NFKC", name), flags=re.ASCII)
        plain = plain.strip("_")
        plain = plain if plain.isidentifier() else f"v{len(code) + 1}_{plain}".rstrip("_")
        while plain in TAKEN or plain in code.values() or hasattr(builtins, plain):
            plain += "_"
        code[name] = plain
    return code


def _expression(model: ODEModel, state: str, code: dict[str, str]) -> str:
    formula = model.formulas.get(state, sympy.S.Zero)
    if not model.complex_states:  # A solver may step just below zero, where a root has no value.
        roots = [
            p for p in formula.atoms(sympy.Pow) if not p.exp.is_Integer and not p.base.is_number
        ]
        roots = [p for p in roots if p.base.is_Symbol and not (p.exp.is_Float and p.exp % 1 == 0)]
        formula = formula.xreplace({p: sympy.Max(p.base, 0) ** p.exp for p in roots})
    renamed = formula.xreplace({sympy.Symbol(old): sympy.Symbol(new) for old, new in code.items()})
    return format_formula(renamed, digits=15)


def _runs(model: ODEModel, data: Data | None) -> list[dict[str, Any]]:
    """Each run's start, times, constants and inputs."""

    def entry(start: Array, span: Iterable[float], run: Trajectory | int) -> dict[str, Any]:
        constants = {name: model.for_run(run).constants[name] for name in model.findings.per_run}
        return {"start": start.tolist(), "times": tuple(map(float, span)), "constants": constants}

    if data is None:
        starts = [] if model.starts is None else list(model.starts)
        spans = model.findings.run_spans
        spans = spans or [model.findings.time_span or (0, 1)] * len(starts)
        return [entry(start, spans[number], number) for number, start in enumerate(starts)]
    entries = []
    for run in as_runs(data):
        (states, inputs), start = model.columns(run), model.result.start_of(run)
        start = states[0] if start is None else start
        if np.isnan(start).any():
            raise KanodeError("A run that the model was not fitted to needs a whole first row.")
        entries.append(
            entry(start, run.t[[0, -1]], run) | {"inputs": _samples(model, run.t, inputs)}
        )
    return entries


def _samples(model: ODEModel, t: Array, inputs: Array) -> list[dict[str, list[Any]]]:
    """Each input's samples, and the stretches between them over which the model holds it."""
    cubics, samples = model.input_cubics(t, inputs), []
    for column, values in enumerate(inputs.T):
        rows = np.flatnonzero(~np.isnan(values))
        rows = rows[np.append(np.diff(t[rows]) > 0, True)]
        level = ~cubics[rows[:-1], column, 1:].any(axis=1)
        held = np.flatnonzero(level & (np.diff(values[rows]) != 0))
        samples.append({"times": t[rows], "values": values[rows], "held": held})
    return [{key: each.tolist() for key, each in sample.items()} for sample in samples]


def _literal(value: Any, indent: int = 4) -> str:
    """Python for a value. Text is never broken, and holds nothing that could end a line."""
    text = repr(value.tolist() if isinstance(value, np.ndarray) else value)
    if "'" in text or '"' in text:
        return text
    return fill(text, 88, subsequent_indent=" " * indent, break_on_hyphens=False)
