"""How a network describes itself to the compiled engine, and when it cannot."""

from collections.abc import Callable
from typing import Any, Protocol

from torch import Tensor, nn
from torch.nn.modules import module as torch_modules

Value = Any  # One number for each cell of the grid, in whatever form an algebra keeps it.

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
# For each class that can write itself, the methods whose arithmetic it writes.
_WRITTEN: dict[type, dict[str, Any]] = {nn.ModuleList: {}, nn.ParameterList: {}}


class LayerAlgebra(Protocol):
    """What our layers are made of. Each operation maps a list of nodes to another."""

    def edge_sums(self, layer: Any, sources: slice, x: list[Value]) -> list[Value]:
        """For each output of a KAN's layer, the sum of its edges from these sources."""

    def dense(self, weight: Tensor, bias: Tensor, bend: str | None, x: list[Value]) -> list[Value]:
        """weight @ bend(x) + bias."""

    def pairwise(self, operation: str, these: list[Value], those: list[Value]) -> list[Value]:
        """The sum ("add") or the product ("mul") of each pair."""


def writes_itself[Class: type](*methods: str) -> Callable[[Class], Class]:
    """Declare that a class writes down just what these methods compute, as they stand now."""

    def declare(cls: Class) -> Class:
        _WRITTEN[cls] = {name: getattr(cls, name) for name in ("__call__", *methods)}
        return cls

    return declare


def obstacle(whole: nn.Module) -> str | None:
    """Why a module's written form may differ from what torch computes. None if it cannot."""
    if any(getattr(torch_modules, f"_global{hooks}") for hooks in _HOOKS):
        return "torch has a hook on all modules"
    addresses: dict[int, str] = {}
    for path, part in whole.named_modules(remove_duplicate=False):
        if reason := own_obstacle(part):
            return f"{path or type(part).__name__} {reason}"
        for name, weight in part._parameters.items():
            if weight is None or not weight.numel():
                continue
            name = f"{path}.{name}".lstrip(".")
            if not weight.is_cpu:
                return f"{name} is on {weight.device}"
            if weight._backward_hooks:
                return f"{name} has a hook"
            if (first := addresses.setdefault(weight.data_ptr(), name)) != name:
                return f"{name} is tied to {first}"
    return None


def own_obstacle(part: nn.Module) -> str | None:
    """The same for one module, whatever its parts do."""
    cls, own = type(part), vars(part)
    written = next((_WRITTEN[base] for base in cls.__mro__ if base in _WRITTEN), None)
    if written is None:
        return f"is a {cls.__name__}, which only torch can run"
    if any(own[hooks] for hooks in _HOOKS):
        return "has a hook, or pruned weights"
    for name, method in written.items():
        if name in own or getattr(cls, name) is not method:
            return f"has its own {name}"
    return part.unusual_setting() if hasattr(cls, "unusual_setting") else None  # type: ignore[operator]
