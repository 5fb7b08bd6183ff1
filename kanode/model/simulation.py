"""One accurate solve of a field, whatever the sizes of its states."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from kanode.data.trajectory import Array
from kanode.dynamics.field import Field
from kanode.engines.choice import choose_engine, engine_for
from kanode.engines.seam import Segments, Solver
from kanode.errors import SolveError
from kanode.model.ranges import pooled_cells, typical_sizes

# A simulation runs once, so it can afford more accuracy and more steps than an epoch can.
SOLVERS = {
    "compiled": Solver(rtol=1e-10, atol=1e-12, max_steps=500_000),
    "torch": Solver(rtol=1e-8, atol=1e-10),
}
MISJUDGED = 1e3  # A state this much smaller than was assumed is solved again, at its own size.
MOST_SOLVES = 4
# A state that grows by this factor often makes the equations stiff as it goes. The implicit method
# would follow it for ever, where the explicit one reports that it blew up.
RUNAWAY = 1e30
ROUNDING = 1e-13  # A state this small beside the largest may be nothing but rounding errors.


def simulation(
    field: Field, start: Array, t: Array, inputs: Array, seen: Array | None, solver: Solver | None
) -> Array:
    """The real states at each time. The tolerance of each follows the size that it reaches."""
    solver = solver or SOLVERS[choose_engine(field, Solver()).name]
    cubics, bounds, cells = (
        field.input_cubics(t, inputs),
        np.array([0, len(t)]),
        pooled_cells(field),
    )

    def solve(sizes: Array) -> Array:
        engine = engine_for(field, Segments(t, cubics, bounds, sizes, t[-1] - t[0]), solver)
        return engine.trajectories(field.get_vector(), start[None])

    known = start[None] if seen is None else np.vstack([start, seen[:, : len(start)]])
    sizes = typical_sizes(known, cells)
    try:
        states = solve(sizes)
    except SolveError:
        if sizes.min() > ROUNDING * sizes.max():
            raise
        return solve(np.where(sizes > ROUNDING * sizes.max(), sizes, sizes.max()))
    if solver.method == "auto" and np.abs(states).max() > RUNAWAY * sizes.max():
        return simulation(field, start, t, inputs, seen, replace(solver, method="explicit"))
    with suppress(SolveError):  # A state that is only rounding errors cannot be followed.
        for _ in range(0 if solver.step else MOST_SOLVES - 1):
            reached = typical_sizes(states, cells, otherwise=sizes)
            if (reached * MISJUDGED > sizes).all():
                break
            states = solve(sizes := np.minimum(reached, sizes))
    return states
