"""Known physics: a formula for the rate of some states, with constants that may be unknown."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy
import torch
from sympy import Expr
from torch import nn

from kanode.data.grid import Grid
from kanode.data.trajectory import as_array
from kanode.dynamics.algebra import Algebra, Value, evaluator
from kanode.dynamics.formula import as_formula
from kanode.dynamics.variables import Meaning, Variables, meanings_of
from kanode.errors import KanodeError
from kanode.networks.writing import writes_itself


@writes_itself("rates")
class Physics(nn.Module):
    """Formulas for the rates of named states. Any name with no other meaning is a constant."""

    def __init__(
        self,
        formulas: Mapping[str, Any],
        names: Sequence[str],
        input_names: Sequence[str],
        guesses: Mapping[str, float],
        grid: Grid | None,
        complex_states: bool,
    ) -> None:
        super().__init__()
        self.names, self.grid, self.complex_states = list(names), grid, complex_states
        for name in formulas:
            if name not in names:
                raise KanodeError(f"There is a formula for {name!r}, but the states are {names}.")

        self.meanings = meanings_of(names, input_names, grid)
        taken = [*names, *input_names]
        self.formulas = {name: as_formula(given, taken) for name, given in formulas.items()}

        used = {symbol.name for each in self.formulas.values() for symbol in each.free_symbols}
        free = used - set(self.meanings)
        if unused := sorted(set(guesses) - free):
            raise KanodeError(
                f"{unused[0]!r} is not a constant of the formulas; they are {sorted(free)}."
            )
        for name in sorted(free):
            state, _, directions = name.rpartition("_")
            if grid and state in names and re.fullmatch("[xyzt]+", directions):
                have = ", ".join(f"{state}_{each}" for each in grid.derivatives)
                raise KanodeError(f"{name} is not available: this grid has {have}.")
        self.constant_names = [*guesses, *sorted(free - set(guesses))]
        self.meanings |= {
            name: Meaning("constant", i) for i, name in enumerate(self.constant_names)
        }
        values = as_array([guesses.get(name, 1.0) for name in self.constant_names], "constants")
        if values.ndim != 1 or not np.isfinite(values).all() or np.iscomplexobj(values):
            raise KanodeError(f"Each constant's guess must be one real number; got {guesses}.")
        self.values = nn.Parameter(torch.from_numpy(values))
        self.uses_time = any(self.meanings[name].kind == "time" for name in used)

    @cached_property
    def _real_form(self) -> tuple[dict[int, Expr], dict[Expr, Meaning]]:
        """The formula of each real channel, and the meaning of each symbol in those."""
        formulas = {self.names.index(name): each for name, each in self.formulas.items()}
        meanings = {sympy.Symbol(name): meaning for name, meaning in self.meanings.items()}
        if not self.complex_states:
            return formulas, meanings
        # Real parts come first, and then imaginary parts.
        count, parts, real_meanings = len(self.names), {}, {}
        for symbol, meaning in meanings.items():
            real, imaginary = sympy.Dummy(real=True), sympy.Dummy(real=True)
            parts[symbol] = real + sympy.I * imaginary if meaning.kind == "state" else real
            real_meanings[real] = meaning
            real_meanings[imaginary] = meaning._replace(number=meaning.number + count)
        split = {}
        for i, formula in formulas.items():
            split[i], split[i + count] = formula.xreplace(parts).as_real_imag()
        return split, real_meanings

    def rates(self, algebra: Algebra, variables: Variables) -> dict[int, Value]:
        """The known part of the rate, for each real channel that has one."""
        formulas, meanings = self._real_form

        def variable(symbol: Expr) -> Value:
            meaning = meanings[symbol]
            is_constant = meaning.kind == "constant"
            return (
                algebra.constant(self.values, meaning.number) if is_constant else variables(meaning)
            )

        value = evaluator(algebra, variable)
        return {channel: value(formula) for channel, formula in formulas.items()}

    def landmarks(self) -> list[float]:
        """The times at which a sum such as t - 50 is zero. A pulse or a switch would be there."""
        values = dict(
            zip(map(sympy.Symbol, self.constant_names), self.values.tolist(), strict=True)
        )
        times = [each.subs(values) for each in self._landmark_formulas]
        return [float(each) for each in times if each.is_real]

    @cached_property
    def _landmark_formulas(self) -> list[Expr]:
        t, found = sympy.Symbol("t"), [sympy.Integer(0)]
        allowed = {t, *map(sympy.Symbol, self.constant_names)}
        for formula in self.formulas.values():
            for part in formula.atoms(sympy.Add):
                if t in part.free_symbols <= allowed and not (slope := part.diff(t)).has(t):
                    found.append(-part.xreplace({t: sympy.Integer(0)}) / slope)
        return found

    @cached_property
    def has_moving_jump(self) -> bool:
        """Whether the moment of a `step` depends on a state or a constant."""
        steps = [step for each in self.formulas.values() for step in each.atoms(sympy.Heaviside)]
        roles = {self.meanings[symbol.name].kind for step in steps for symbol in step.free_symbols}
        return bool(roles & {"state", "constant"})
