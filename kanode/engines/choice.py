"""Pick the engine for a field."""

from kanode.dynamics.field import Field
from kanode.engines.seam import Engine, Segments, Solver
from kanode.errors import KanodeError
from kanode.networks.kan import KAN
from kanode.networks.mlp import MLP
lazy from kanode.engines.compiled.engine import CompiledEngine
lazy from kanode.engines.torch_engine import TorchEngine


def can_compile(field: Field) -> bool:
    """Whether the field is made only of our own networks and formulas, on the CPU."""
    ours = field.network is None or type(field.network) in (KAN, MLP)
    return ours and field.torch_term is None and all(each.is_cpu for each in field.parameters())


def engine_for(field: Field, segments: Segments, solver: Solver) -> Engine:
    if solver.engine == "compiled" and not can_compile(field):
        raise KanodeError("The compiled engine runs only KANs, MLPs and formulas, on the CPU.")
    if solver.engine != "torch" and not solver.adjoint and can_compile(field):
        return CompiledEngine(field, segments, solver)
    return TorchEngine(field, segments, solver)
