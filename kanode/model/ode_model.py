"""A differential equation that can be trained, simulated, read and saved."""

import textwrap
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
lazy import sympy
lazy from sympy import Expr

from kanode.data.trajectory import Array, Trajectory, as_array, as_columns, as_times, numbered
from kanode.dynamics.algebra import TorchAlgebra
from kanode.dynamics.field import Field, Known
from kanode.dynamics.inputs import input_cubics
from kanode.engines.choice import can_compile, engine_for
from kanode.engines.seam import Segments, Solver
from kanode.errors import KanodeError
from kanode.files import PathLike
from kanode.model import saving
from kanode.model.findings import Candidate, Findings
from kanode.model.ranges import (
    MOST_SEPARATE_RANGES,
    digits_to_print,
    typical_sizes,
    warn_if_other_times,
    warn_if_outside,
)
from kanode.records import Record, read_record, write_record
lazy from kanode.dynamics.formula import format_formula, quoted

# A simulation runs once, so it can afford more accuracy and more steps than an epoch can.
COMPILED_SIMULATION = Solver(rtol=1e-10, atol=1e-12, max_steps=500_000)
TORCH_SIMULATION = Solver(rtol=1e-8, atol=1e-10)


class ODEModel(Field):
    """du/dt = known physics + a learned term. Either part may be left out.

    Args:
        network: A `KAN`, an `MLP` or any torch module. It maps the states, then the inputs, then
            the time if `time_dependent`, to the learned rates. On a grid it acts at each point.
        known: Formulas by state, as text or SymPy: ``{"x": "-a*x/(K + x)"}``. A name that is not
            a state, an input or ``t`` is a constant to fit. Or a torch function of (t, u).
        constants: First guesses for the constants. The default is 1.
        names: The states. The default is the keys of `known`, or else the data's names. A state
            that the data lack is hidden.
        input_names: The measured inputs.
        learned: The states whose rates the network adds to. The default is all.
        time_dependent: Whether the network sees the time.
        grid: A `Grid`, which makes each state a field. The columns of the data are then the
            points of the first field, then those of the second, and so on.
        complex_states: Whether the states are complex. The network sees all the real parts and
            then all the imaginary parts.
        scaling: The units that the network works in. `fit` sets them from the data.

    Attributes:
        starts: After training, the first state of each run, with missing values estimated.
        findings: Scores, standard errors and cautions from `fit` and `find_formula`.
    """

    def __init__(self, network: nn.Module | None = None, **options: Any) -> None:
        super().__init__(network, **options)
        self.starts: Array | None = None
        self.seen: Array | None = None  # The range of each real state, then each input.
        self.hidden: list[str] = []
        self.findings = Findings()

    def simulate(
        self,
        u0: ArrayLike,
        t: ArrayLike,
        inputs: ArrayLike | None = None,
        solver: Solver | None = None,
    ) -> Array:
        """The states at the times `t`, starting from `u0` at ``t[0]``: shape (times, states).

        `inputs` has one row for each time. If `u0` leaves out the hidden states, they start as
        they did in the first run of the training data, and are left out of the result too.
        """
        times, given = as_times(t), np.ravel(as_array(u0, "u0"))
        start, drives = self._whole_start(given), self._input_table(inputs, len(times))
        states = self.solve(start, times, drives, solver)
        if self.uses_time:
            warn_if_other_times(self.findings.time_span, times)
        if self.seen is not None:
            self._check_range(self.seen, times, states, drives)
        return states if len(given) == len(start) else states[:, self._measured()]

    def solve(self, start: Array, t: Array, inputs: Array, solver: Solver | None = None) -> Array:
        """`simulate` for arrays that are known to be whole and well formed, with no warnings."""
        starts = self.to_real(start)[None]
        scale = starts if self.seen is None else np.vstack([starts, self.seen[:, : starts.size]])
        bounds = np.array([0, len(t)])
        segments = Segments(t, input_cubics(t, inputs), bounds, typical_sizes(scale, self.cells))
        solver = solver or (COMPILED_SIMULATION if can_compile(self) else TORCH_SIMULATION)
        states = engine_for(self, segments, solver).trajectories(self.get_vector(), starts)
        return self.from_real(states)

    @torch.no_grad()
    def rate(self, u: ArrayLike, t: ArrayLike = 0.0, inputs: ArrayLike | None = None) -> Array:
        """du/dt at one state or many: NumPy in and out, of shape (..., states)."""
        like = next(self.parameters(), torch.zeros((), dtype=torch.float64))
        states = self.to_real(as_array(u, "u"))
        if self.names and states.shape[-1:] != (self.channels * self.cells,):
            raise KanodeError(f"The last axis of u must hold the states {self.names}.")
        if (inputs is None) == bool(self.input_names):
            raise KanodeError(f"The model's inputs are {self.input_names}; pass just those.")
        drives = None if inputs is None else like.new_tensor(as_array(inputs, "inputs"))
        rates = self(like.new_tensor(as_array(t, "t")), like.new_tensor(states), drives)
        return self.from_real(rates.cpu().double().numpy())

    @torch.no_grad()
    def learned_rate(self, arguments: Array) -> Array:
        """The network's part of the rate, for rows of its arguments in the user's units."""
        if self.network is None:
            raise KanodeError("The model has no network.")
        columns = list(next(self.network.parameters()).new_tensor(arguments).unbind(-1))
        terms = self.learned_terms(TorchAlgebra(columns[0]), self.network, columns)
        return torch.stack(terms, dim=-1).cpu().double().numpy()

    @property
    def constants(self) -> dict[str, float]:
        """The constants of the formulas, at their present values."""
        if self.physics is None:
            return {}
        return dict(zip(self.physics.constant_names, self.physics.values.tolist(), strict=True))

    @property
    def formulas(self) -> dict[str, Expr]:
        """The known physics, with its constants as symbols."""
        return dict(self.physics.formulas) if self.physics else {}

    @property
    def equations(self) -> dict[str, Expr]:
        """Each state's rate as a SymPy expression. A network appears as ``learned(...)``."""
        values = {sympy.Symbol(name): sympy.Float(value) for name, value in self.constants.items()}
        known = {name: formula.xreplace(values) for name, formula in self.formulas.items()}
        equations = {name: known.get(name, sympy.Integer(0)) for name in self.names}
        arguments = map(sympy.Symbol, self.names + self.input_names + ["t"] * self.time_dependent)
        learned = sympy.Function("learned")(*arguments)
        for name in self.names if self.learned is None else self.learned:
            equations[name] += 0 if self.network is None else learned
        return equations

    @property
    def front(self) -> list[Candidate]:
        """For the result of `find_formula`, the best formula of each size."""
        return self.findings.front

    def __str__(self) -> str:
        """The equations, and then as comments the unit of time and any cautions."""
        if not 0 < len(self.names) <= MOST_SEPARATE_RANGES:
            return repr(self)
        rates, digits = self.equations.items(), digits_to_print(self.seen)
        lines = [f"d{quoted(name)}/dt = {format_formula(rate, digits)}" for name, rate in rates]
        unit = self.findings.notes.get("time", "")
        for remark in [f"t is in {unit}."] * (" since " in unit) + self.findings.cautions:
            lines += textwrap.wrap(remark, 80, initial_indent="# ", subsequent_indent="#   ")
        return "\n".join(lines)

    def columns(self, run: Trajectory) -> tuple[Array, Array]:
        """A run's states and inputs in the model's order, with NaN for the hidden states."""
        inputs = run.inputs
        if sorted(run.input_names) == sorted(self.input_names):
            inputs = inputs[:, [run.input_names.index(name) for name in self.input_names]]
        elif not _match_by_position(run.input_names, self.input_names, "input"):
            raise KanodeError(
                f"The data's inputs are {run.input_names}, but the model's are {self.input_names}."
            )
        if self.grid is None and set(run.names) <= set(self.names):
            states = np.full((len(run), len(self.names)), np.nan, dtype=run.y.dtype)
            states[:, [self.names.index(name) for name in run.names]] = run.y
            return states, inputs
        if self.grid and run.y.shape[1] != len(self.names) * self.cells:
            raise KanodeError(
                f"The data have {run.y.shape[1]} columns, but {self.names} on {self.cells} "
                f"points need {len(self.names) * self.cells}."
            )
        if self.grid is None and not _match_by_position(run.names, self.names, "u"):
            raise KanodeError(f"The data's states are {run.names}, but the model's {self.names}.")
        return run.y, inputs

    def adopt(self, runs: list[Trajectory]) -> None:
        """Take the names of the states and inputs from the data, unless the model has its own."""
        if self.named:
            return
        first, old = runs[0], (self.names, self.input_names, self.complex_states)
        count = first.y.shape[1] // self.cells
        self.names = numbered("u", count) if self.grid else list(first.names)
        self.input_names = list(first.input_names)
        self.complex_states |= any(np.iscomplexobj(run.y) for run in runs)
        try:
            self.check_shape()
        except KanodeError:
            self.names, self.input_names, self.complex_states = old
            raise
        self.named = True

    def save(self, path: PathLike) -> None:
        """Write the model as safetensors. An existing file is replaced whole or not at all."""
        write_record(path, self.to_record())

    def to_record(self) -> Record:
        return saving.to_record(self)

    @classmethod
    def from_record(cls, record: Record, **code: Any) -> ODEModel:
        return saving.from_record(cls, record, **code)

    def _measured(self) -> Array:
        return np.repeat([name not in self.hidden for name in self.names], self.cells)

    def _whole_start(self, given: Array) -> Array:
        if not np.isfinite(given).all():
            raise KanodeError("u0 must be finite. model.starts has estimates for missing values.")
        if not self.names:  # A foreign network does not say how wide it is.
            self.names = numbered("u", len(given) // self.cells)
        measured = self._measured()
        if len(given) == len(measured):
            return given
        if self.starts is None or len(given) != measured.sum():
            raise KanodeError(f"u0 must have {len(measured)} values; it has {len(given)}.")
        start = self.starts[0].copy()
        start[measured] = given
        return start

    def _input_table(self, inputs: ArrayLike | None, rows: int) -> Array:
        if set(getattr(inputs, "columns", [None])) == set(self.input_names):
            inputs = inputs[self.input_names]  # type: ignore[index, call-overload]
        table = np.empty((rows, 0)) if inputs is None else as_columns(inputs, "inputs", rows)
        if table.shape[1] != len(self.input_names):
            raise KanodeError(
                f"The model's inputs are {self.input_names}, but {table.shape[1]} were given."
            )
        return table

    def _check_range(self, seen: Array, t: Array, states: Array, inputs: Array) -> None:
        real = self.to_real(states)
        names = np.repeat(self.names * (1 + self.complex_states), self.cells).tolist()
        if self.grid or len(names) > MOST_SEPARATE_RANGES:
            warn_if_outside(seen[:, : len(names)], t, real, names, pooled=True)
        else:
            values = np.hstack([real, inputs])
            warn_if_outside(seen, t, values, names + self.input_names, pooled=False)


def _match_by_position(these: list[str], those: list[str], prefix: str) -> bool:
    """Columns of the same number match by position if either side has only default names."""
    return len(these) == len(those) and numbered(prefix, len(these)) in (these, those)


def load(path: PathLike, network: nn.Module | None = None, known: Known | None = None) -> ODEModel:
    """Read a model that `ODEModel.save` wrote. No code in the file is ever run.

    So if the model used your own torch module, or a known term written in torch, pass those in;
    they get the saved weights.
    """
    record = read_record(path)
    try:
        return ODEModel.from_record(record, network=network, known=known)
    except KanodeError as error:
        raise KanodeError(f"Cannot load {path}: {error}") from None
