"""A mechanism and its data on one engine, which is built once and then called many times."""

from collections.abc import Iterator

import numpy as np

from kanode.data.trajectory import Array
from kanode.engines.choice import engine_for
from kanode.engines.seam import Segments, Solver
from kanode.fitting.mechanism.measurements import Measurements, Residuals
from kanode.fitting.mechanism.normal_equations import Block, NormalEquations
from kanode.fitting.thresholds.mechanism import DESCENT
from kanode.model.ode_model import ODEModel


class Problem:
    """Each segment is one solve. Every method raises `SolveError` if a solve fails."""

    def __init__(
        self, model: ODEModel, data: Measurements, segments: Segments, solver: Solver
    ) -> None:
        self.data, self.solver, self.engine = data, solver, engine_for(model, segments, solver)
        self.constants, self.states = len(model.constants), len(model.names)
        self.count = len(segments.bounds) - 1
        self.segment_of_value = np.searchsorted(segments.bounds, data.rows, side="right") - 1
        self.cells = data.rows * self.states + data.states  # Of the values, in a flat solution.
        numbers_per_row = self.states * (self.constants + self.states)
        self.block_rows = max(1, DESCENT.block_numbers // numbers_per_row)

    def paths(self, unknowns: Array) -> Array:
        """Every state in every row. The next solve overwrites the result."""
        return self.engine.trajectories(*self._split(unknowns))

    def solved(self, unknowns: Array) -> Array:
        """The solution wherever there is a measurement."""
        return self.paths(unknowns).ravel()[self.cells]

    def loss(self, unknowns: Array, score: Residuals) -> float:
        residuals = score(self.solved(unknowns))[0]
        return float(residuals @ residuals) + score.floor

    def blocks(self, unknowns: Array, score: Residuals) -> Iterator[Block]:
        """The residuals and their Jacobian, in order, a block at a time."""
        first = 0
        for states, slopes in self.engine.sensitivities(
            *self._split(unknowns), self.block_rows, True
        ):
            part = slice(*self.cells.searchsorted([first, first + states.size]))
            cells, first = self.cells[part] - first, first + states.size
            residuals, factors = score(states.ravel()[cells], part)
            jacobian = slopes.reshape(states.size, -1)[cells] * factors[:, None]
            yield self.segment_of_value[part], residuals, jacobian

    def linearised(self, unknowns: Array, score: Residuals) -> NormalEquations:
        blocks = self.blocks(unknowns, score)
        return NormalEquations(blocks, self.constants, self.count, self.states)

    def _split(self, unknowns: Array) -> tuple[Array, Array]:
        return unknowns[: self.constants], unknowns[self.constants :].reshape(self.count, -1)
