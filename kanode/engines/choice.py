"""Pick the engine for a field."""

from typing import Any, NamedTuple

from kanode.dynamics.field import Field
from kanode.engines.differences import DifferencingEngine, tightened
from kanode.engines.seam import Engine, Segments, Solver
from kanode.errors import KanodeError
from kanode.networks.writing import obstacle
lazy from kanode.engines.compiled.engine import CompiledEngine
lazy from kanode.engines.torch_engine import TorchEngine


class EngineChoice(NamedTuple):
    """The engine that solves a model, "compiled" or "torch", and why."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


def choose_engine(field: Field, solver: Solver) -> EngineChoice:
    reason = "its known term is torch code" if field.torch_term is not None else obstacle(field)
    if reason and solver.engine == "compiled":
        raise KanodeError(
            f"The compiled engine runs only KANs, MLPs and formulas, on the CPU, but {reason}."
        )
    if solver.engine == "torch" or solver.adjoint:
        reason = reason or "the solver asks for it"
    if reason and solver.method == "implicit":
        raise KanodeError(
            f"Only the compiled engine has the implicit method, but this needs torch: {reason}."
        )
    if reason:
        return EngineChoice("torch", reason)
    return EngineChoice("compiled", "every part of the model can write itself out")


def engine_for(field: Field, segments: Segments, solver: Solver, translation: Any = None) -> Engine:
    """`translation` is the field's program, if that has been written already."""
    has_moving_jump = field.physics and field.physics.has_moving_jump and not solver.step
    solver = tightened(solver) if has_moving_jump else solver
    engine: Engine = (
        CompiledEngine(field, segments, solver, translation)
        if choose_engine(field, solver).name == "compiled"
        else TorchEngine(field, segments, solver)
    )
    return DifferencingEngine(engine, field, segments) if has_moving_jump else engine
