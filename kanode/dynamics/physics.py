"""Known physics: a formula for the rate of some states, with constants that may be unknown."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy
import torch
from sympy import Expr
from torch import nn

from kanode.data.grid import Grid
from kanode.data.trajectory import as_array
from kanode.dynamics.algebra import Algebra, Value, evaluator
from kanode.dynamics.formula import as_formula
from kanode.errors import KanodeError


class Meaning(NamedTuple):
    """What a symbol stands for: a state (or its derivative), input, constant, time or position."""

    kind: str
    number: int = 0
    order: int = 0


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

        self.meanings = {"t": Meaning("time")}
        if grid:
            self.meanings["x"] = Meaning("position")
            for order in (1, 2):
                for i, name in enumerate(names):
                    self.meanings[f"{name}_{'x' * order}"] = Meaning("state", i, order)
        self.meanings |= {name: Meaning("state", i) for i, name in enumerate(names)}
        self.meanings |= {name: Meaning("input", i) for i, name in enumerate(input_names)}
        taken = [*names, *input_names]
        self.formulas = {name: as_formula(given, taken) for name, given in formulas.items()}

        used = {symbol.name for each in self.formulas.values() for symbol in each.free_symbols}
        free = used - set(self.meanings)
        for name in set(guesses) - free:
            raise KanodeError(
                f"{name!r} is not a constant of the formulas; they are {sorted(free)}."
            )
        for name in free if grid else ():
            if name.rstrip("x") in [f"{state}_" for state in names]:
                raise KanodeError(f"{name} is not available: a grid has two derivatives.")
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

    def rates(
        self, algebra: Algebra, states: list[Value], inputs: list[Value], time: Value
    ) -> dict[int, Value]:
        """The known part of the rate, for each real channel that has one."""
        formulas, meanings = self._real_form

        def variable(symbol: Expr) -> Value:
            kind, number, order = meanings[symbol]
            if self.grid and order:
                return algebra.stencil(self.grid.stencil(order), states[number])
            if self.grid and kind == "position":
                return algebra.profile(self.grid.x)
            if kind == "constant":
                return algebra.constant(self.values, number)
            return {"state": states, "input": inputs, "time": [time]}[kind][number]

        value = evaluator(algebra, variable)
        return {channel: value(formula) for channel, formula in formulas.items()}
