"""A differential equation that can be trained, simulated, read and saved."""

import copy
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
lazy import pandas as pd
lazy import sympy
lazy from sympy import Expr

from kanode.data.columns import in_order, input_table, labels_of, match_by_position
from kanode.data.grid import Grid
from kanode.data.trajectory import Array, Data, Trajectory, as_array, as_times, numbered
from kanode.dynamics.algebra import TorchAlgebra, like_parameters
from kanode.dynamics.field import Field, Known
from kanode.dynamics.variables import meanings_of
from kanode.engines.choice import EngineChoice, choose_engine
from kanode.engines.seam import Solver
from kanode.errors import KanodeError
from kanode.files import PathLike
from kanode.model import saving
from kanode.model.estimates import Estimate, estimates, fit_summary
from kanode.model.findings import Candidate, Findings
from kanode.model.ranges import (
    MOST_SEPARATE_RANGES,
    range_of,
    warn_if_other_times,
    warn_if_outside,
)
from kanode.model.result import FitResult
from kanode.model.simulation import simulation
from kanode.records import Record, read_record, write_record
lazy from kanode.dynamics.substitution import substituted
lazy from kanode.model import printing, script, typesetting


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
        arguments: What the network sees, by name, in place of all the states and inputs. On a
            grid that may include derivatives: ``["u", "u_x", "u_xx"]``.
        time_dependent: Whether the network sees the time.
        interpolate: How inputs go from one sample to the next: "held" until the next, "smooth",
            or "auto", which holds only the switches between level stretches. Or a dict, by input.
        grid: A `Grid`, which makes each state a field. The columns of the data are then the
            points of the first field, then those of the second, and so on.
        complex_states: Whether the states are complex. The network sees all the real parts and
            then all the imaginary parts.
        scaling: The units that the network works in. `fit` sets them from the data.

    Attributes:
        result: What the last successful fit found. It never changes, and only a fit replaces it.
    """

    result = FitResult()

    @property
    def starts(self) -> Array | None:
        """After training, the first state of each run, with missing values estimated."""
        return self.result.starts

    @property
    def seen(self) -> Array | None:
        """The range of each real state in the training data, and then of each input."""
        return self.result.seen

    @property
    def hidden(self) -> list[str]:
        """The states that the training data lacked."""
        return list(self.result.hidden)

    @property
    def findings(self) -> Findings:
        """Scores, standard errors and cautions from `fit` and `find_formula`."""
        return self.result.findings

    def engine(self, solver: Solver | None = None) -> EngineChoice:
        """Which engine solves the model as it stands, and why.

        The compiled one is far faster, but takes only what it can compute just as torch would.
        """
        return choose_engine(self, solver or Solver())

    def simulate(
        self,
        u0: ArrayLike,
        t: ArrayLike,
        inputs: ArrayLike | None = None,
        solver: Solver | None = None,
        grid: Grid | None = None,
    ) -> Array:
        """The states at the times `t`, starting from `u0` at ``t[0]``: shape (times, states).

        `inputs` has one row for each time. A Series, DataFrame or dict is read by its names; the
        result is always in the order of `names`. If `u0` leaves out the hidden states, they start
        as they did in the first run of the training data, and are left out of the result too. For
        another run, `estimate_start` finds them.

        A field's `u0` is flat or in the shape of the grid, with a last axis for several fields,
        and the result is laid out likewise. `grid` solves on another grid: see `on`.
        """
        if grid is not None:
            return self.on(grid).simulate(u0, t, inputs, solver)
        if self.grid and not labels_of(u0) and (field := as_array(u0, "u0")).ndim > 1:
            count = field.size // self.cells
            if field.shape == self.grid.shape + (count,) * (count > 1):
                flat = self.simulate(self.grid.flatten(field, count), t, inputs, solver)
                return self.grid.unflatten(flat)
        if not self.names:  # A foreign network does not say how wide it is.
            return self._sized_for(u0).simulate(u0, t, inputs, solver)
        times, given = as_times(t), self._given_start(u0)
        start, drives = self._whole_start(given), input_table(inputs, self.input_names, len(times))
        states = self.solve(start, times, drives, solver)
        if self.uses_time:
            warn_if_other_times(self.findings.time_span, times)
        if self.seen is not None:
            self._check_range(self.seen, times, states, drives)
        return states if len(given) == len(start) else states[:, self._measured()]

    def on(self, grid: Grid) -> Self:
        """A copy on another grid with as many dimensions. The fitted starts do not carry over."""
        if not isinstance(grid, Grid) or not self.grid or len(grid.axes) != len(self.grid.axes):
            raise KanodeError(f"A model on {self.grid or 'no grid'} cannot move to {grid!r}.")
        other, seen = copy.deepcopy(self), self.seen
        other.grid = replace(grid, order=grid.order or self.grid.order)
        if other.physics:
            other.physics.grid = other.grid
        if seen is not None:
            fields, inputs = np.split(seen, [self.channels * self.cells], axis=1)
            by_channel = fields.reshape(2, self.channels, -1).swapaxes(1, 2)
            pooled = range_of(by_channel.reshape(-1, self.channels))
            seen = np.hstack([pooled.repeat(grid.cells, axis=1), inputs])
        other.result = replace(self.result, starts=None, runs=(), seen=seen)
        return other

    def solve(self, start: Array, t: Array, inputs: Array, solver: Solver | None = None) -> Array:
        """`simulate` for arrays that are known to be whole and well formed, with no warnings."""
        return self.from_real(simulation(self, self.to_real(start), t, inputs, self.seen, solver))

    @torch.no_grad()
    def rate(self, u: ArrayLike, t: ArrayLike = 0.0, inputs: ArrayLike | None = None) -> Array:
        """du/dt at one state or many: NumPy in and out, of shape (..., states)."""
        like = like_parameters(self)
        like = like if like.is_mps else like.new_zeros((), dtype=torch.float64)
        by_name = self.names and not self.grid
        states = self.to_real(in_order(u, self.names, "u", "u") if by_name else as_array(u, "u"))
        if self.names and states.shape[-1:] != (self.channels * self.cells,):
            raise KanodeError(f"The last axis of u must hold the states {self.names}.")
        if (inputs is None) == bool(self.input_names):
            raise KanodeError(f"The model's inputs are {self.input_names}; pass just those.")
        given = [] if inputs is None else [in_order(inputs, self.input_names, "inputs", "input")]
        rates = self(torch.tensor(as_array(t, "t")), *map(like.new_tensor, [states, *given]))
        return self.from_real(rates.cpu().double().numpy())

    @torch.no_grad()
    def learned_rate(self, arguments: Array) -> Array:
        """The network's part of the rate, for rows of its arguments in the user's units."""
        if self.network is None:
            raise KanodeError("The model has no network.")
        columns = list(like_parameters(self.network).new_tensor(arguments).unbind(-1))
        terms = self.learned_terms(TorchAlgebra(columns[0]), self.network, columns)
        return torch.stack(terms, dim=-1).cpu().double().numpy()

    @property
    def constants(self) -> Mapping[str, float]:
        """The constants of the formulas, at their present values. See `with_constants`."""
        if self.physics is None:
            return frozendict()
        names, values = self.physics.constant_names, self.physics.values.tolist()
        return frozendict(zip(names, values, strict=True))

    def with_constants(self, values: Mapping[str, float]) -> Self:
        """A copy in which these constants have other values. It has no findings."""
        if strangers := sorted(set(values) - set(self.constants)):
            raise KanodeError(f"{strangers[0]!r} is not among the constants {[*self.constants]}.")
        vector = as_array([*{**self.constants, **values}.values()], "constants")
        if vector.ndim != 1 or np.iscomplexobj(vector) or not np.isfinite(vector).all():
            raise KanodeError(f"Each constant must be one real number; got {values}.")
        other = copy.deepcopy(self)
        if other.physics:
            other.training_only([other.physics.values]).set_vector(vector)
        other.result = replace(self.result, findings=Findings(notes=self.findings.notes))
        return other

    def for_run(self, run: Trajectory | int) -> Self:
        """The model with the constants of one run that it was fitted to, given or counted from 0.

        They differ only if some were fitted `per_run`. Any other run gets their mean.
        """
        per_run = self.findings.per_run
        number = self.result.number_of(run) if isinstance(run, Trajectory) and per_run else run
        if not per_run or number is None:
            return self
        if isinstance(number, Trajectory) or number not in range(len(self.result.runs)):
            raise KanodeError(f"There are {len(self.result.runs)} runs, from 0; got {run!r}.")
        return self.with_constants({name: each[number] for name, each in per_run.items()})

    @property
    def formulas(self) -> dict[str, Expr]:
        """The known physics, with its constants as symbols."""
        return dict(self.physics.formulas) if self.physics else {}

    @property
    def equations(self) -> dict[str, Expr]:
        """Each state's rate as a SymPy expression. A network appears as ``learned(...)``."""
        known = {name: substituted(each, self.constants) for name, each in self.formulas.items()}
        equations = {name: known.get(name, sympy.Integer(0)) for name in self.names}
        every = self.names + self.input_names + ["t"] * self.time_dependent
        arguments = map(sympy.Symbol, self.arguments or every)
        learned = sympy.Function("learned")(*arguments)
        for name in self.names if self.learned is None else self.learned:
            equations[name] += 0 if self.network is None else learned
        return equations

    @property
    def front(self) -> list[Candidate]:
        """For the result of `find_formula`, the best formula of each size."""
        return self.findings.front

    def __str__(self) -> str:
        """The equations and, as comments, what the fit found. A misfit comes before all else."""
        if not 0 < len(self.names) <= MOST_SEPARATE_RANGES:
            return repr(self)
        lines = printing.equation_lines(self) + [f"# {each}" for each in printing.start_lines(self)]
        unit = self.findings.notes.get("time", "")
        cautions, urgent = self.findings.cautions, int(bool(self.findings.misfit))
        remarks = [f"t is in {unit}."] * (" since " in unit) + fit_summary(self) + cautions[urgent:]
        return "\n".join(_comments(cautions[:urgent]) + lines + _comments(remarks))

    def constants_table(self) -> pd.DataFrame:
        """Each constant's value, standard error and 95% interval, and the hidden starts'."""
        return pd.DataFrame(estimates(self), columns=Estimate._fields).set_index("name")

    def to_latex(self) -> str:
        """The equations and the fitted starts, as an ``aligned`` environment."""
        return typesetting.to_latex(self)

    def to_script(self, data: Data | None = None) -> str:
        """A Python script that solves the equations with SciPy alone.

        A model does not keep its inputs' samples, so pass the `data` to have them in the script.
        """
        return script.to_script(self, data)

    def _repr_latex_(self) -> str | None:
        """Jupyter shows this typeset."""
        is_short = 0 < len(self.names) <= MOST_SEPARATE_RANGES
        return typesetting.notebook_latex(self) if is_short else None

    def columns(self, run: Trajectory) -> tuple[Array, Array]:
        """A run's states and inputs in the model's order, with NaN for the hidden states."""
        inputs = run.inputs
        if sorted(run.input_names) == sorted(self.input_names):
            inputs = inputs[:, [run.input_names.index(name) for name in self.input_names]]
        elif not match_by_position(run.input_names, self.input_names, "input"):
            raise KanodeError(
                f"The data's inputs are {run.input_names}, but the model's are {self.input_names}."
            )
        if run.grid and self.grid:
            if replace(run.grid, order=None) != replace(self.grid, order=None):
                raise KanodeError(f"The data are on {run.grid}, but the model is on {self.grid}.")
            if set(run.names) <= set(self.names):
                fields = np.full((len(run), len(self.names), self.cells), np.nan, run.y.dtype)
                order = [self.names.index(name) for name in run.names]
                fields[:, order] = run.y.reshape(len(run), -1, self.cells)
                return fields.reshape(len(run), -1), inputs
        elif run.grid and len(self.names) == run.y.shape[1]:
            return run.y, inputs  # Each point is a state of its own.
        elif run.grid:
            raise KanodeError("The data are fields, so the model needs grid= too.")
        if self.grid is None and set(run.names) <= set(self.names):
            states = np.full((len(run), len(self.names)), np.nan, dtype=run.y.dtype)
            states[:, [self.names.index(name) for name in run.names]] = run.y
            return states, inputs
        if self.grid and run.y.shape[1] != len(self.names) * self.cells:
            raise KanodeError(
                f"The data have {run.y.shape[1]} columns, but {self.names} on {self.cells} "
                f"points need {len(self.names) * self.cells}."
            )
        if self.grid is None and not match_by_position(run.names, self.names, "u"):
            raise KanodeError(f"The data's states are {run.names}, but the model's {self.names}.")
        return run.y, inputs

    def named_for(self, runs: list[Trajectory]) -> Self:
        """The model or, if it has no names yet, a view of it with the data's names."""
        if self.named:
            return self
        view, first = copy.copy(self), runs[0]
        count = first.y.shape[1] // self.cells
        has_names = len(first.names) == count and bool(first.grid) == bool(self.grid)
        view.names = list(first.names) if has_names else numbered("u", count)
        view.input_names, view.named = list(first.input_names), True
        view.complex_states |= any(np.iscomplexobj(run.y) for run in runs)
        if self.arguments:  # They keep their meanings under the new names.
            spelled = {
                m: name for name, m in meanings_of(view.names, view.input_names, self.grid).items()
            }
            view.arguments = [spelled.get(m, "") for m in self.argument_meanings]
        view.check_shape()
        return view

    def adopt(self, runs: list[Trajectory]) -> None:
        """Take the names of the states and inputs from the data, unless the model has its own."""
        vars(self).update(vars(self.named_for(runs)))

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

    def _sized_for(self, u0: Any) -> Self:
        view = copy.copy(self)
        count = len(labels_of(u0)) or as_array(u0, "u0").size
        view.names = numbered("u", max(1, count // self.cells))
        return view

    def _given_start(self, u0: Any) -> Array:
        labels = labels_of(u0)
        if not labels:
            return np.ravel(as_array(u0, "u0"))
        whole = set(self.hidden) <= set(labels)
        names = [name for name in self.names if whole or name not in self.hidden]
        return np.moveaxis(in_order(u0, names, "u0", "u"), -1, 0).ravel()

    def _whole_start(self, given: Array) -> Array:
        if not np.isfinite(given).all():
            raise KanodeError("u0 must be finite. model.starts has estimates for missing values.")
        measured = self._measured()
        if len(given) == len(measured):
            return given
        if self.starts is None or len(given) != measured.sum():
            raise KanodeError(f"u0 must have {len(measured)} values; it has {len(given)}.")
        start = self.starts[0].copy()
        start[measured] = given
        return start

    def _check_range(self, seen: Array, t: Array, states: Array, inputs: Array) -> None:
        real = self.to_real(states)
        names = np.repeat(self.names * (1 + self.complex_states), self.cells).tolist()
        if self.grid or len(names) > MOST_SEPARATE_RANGES:
            warn_if_outside(seen[:, : len(names)], t, real, names, pooled=True)
        else:
            values = np.hstack([real, inputs])
            warn_if_outside(seen, t, values, names + self.input_names, pooled=False)


def _comments(remarks: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(80, initial_indent="# ", subsequent_indent="#   ")
    return [line for remark in remarks for line in wrapper.wrap(remark)]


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
