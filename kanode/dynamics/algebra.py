"""The few operations that every field reduces to, and their torch form.

A field describes its rate once, in terms of an `Algebra`. With torch's algebra that computes the
rate; with the compiled engine's, it writes down the instructions that will.
"""

from collections.abc import Callable
from functools import cache, reduce
from itertools import chain
from typing import Protocol

import torch
from torch import Tensor, nn
lazy from sympy import Expr

from kanode.data.trajectory import Array
from kanode.dynamics.stencil import Stencil
from kanode.errors import KanodeError
from kanode.networks.writing import Value

_PRIMITIVE = {"sin", "cos", "exp", "log", "tanh", "atan", "abs"}


class Algebra(Protocol):
    def number(self, value: float) -> Value: ...

    def constant(self, constants: nn.Parameter, index: int) -> Value: ...

    def profile(self, values: Array) -> Value: ...

    def stencil(self, stencil: Stencil, value: Value) -> Value: ...

    def apply(self, operation: str, *operands: Value) -> Value:
        """One of add, mul, div, pow, minimum, maximum and step, or a primitive function."""

    def network(self, network: nn.Module, values: list[Value]) -> list[Value]: ...


class TorchAlgebra:
    """Values are tensors of the same shape, type and device as `like`."""

    def __init__(self, like: Tensor) -> None:
        self.like = like

    def number(self, value: float) -> Tensor:
        return torch.full_like(self.like, value)

    def constant(self, constants: nn.Parameter, index: int) -> Tensor:
        return constants[index].to(self.like).expand_as(self.like)

    def profile(self, values: Array) -> Tensor:
        return self.like.new_tensor(values).expand_as(self.like)

    def stencil(self, stencil: Stencil, value: Tensor) -> Tensor:
        neighbours = torch.stack([value.roll(-offset, -1) for offset in stencil.offsets], dim=-2)
        return (value.new_tensor(stencil.weights) * neighbours).sum(-2)

    def apply(self, operation: str, *operands: Tensor) -> Tensor:
        if operation == "step":
            return (operands[0] >= 0).to(self.like)
        return getattr(torch, operation)(*operands)

    def network(self, network: nn.Module, values: list[Tensor]) -> list[Tensor]:
        return list(called(network, torch.stack(values, dim=-1)).unbind(-1))


def like_parameters(module: nn.Module, otherwise: Tensor | None = None) -> Tensor:
    """A tensor with the type and the device that a module works in."""
    for part in module.modules():  # This runs at every stage, and is quicker than `parameters`.
        for tensor in chain(part._parameters.values(), part._buffers.values()):
            if tensor is not None and tensor.is_floating_point():
                return tensor
    return torch.zeros((), dtype=torch.float64) if otherwise is None else otherwise


def called(network: nn.Module, x: Tensor) -> Tensor:
    """The network's output. It works in its own type, while what surrounds it keeps its digits."""
    dtype = like_parameters(network, x).dtype
    return network(x) if dtype == x.dtype else network(x.to(dtype)).to(x.dtype)


def evaluator(algebra: Algebra, variable: Callable[[Expr], Value]) -> Callable[[Expr], Value]:
    """A function that works out SymPy expressions in an algebra, each repeated part only once."""
    apply = algebra.apply

    def combined(operation: str, parts: list[Expr]) -> Value:
        return reduce(lambda a, b: apply(operation, a, b), map(value, parts))

    def is_divisor(part: Expr) -> bool:
        return part.is_Pow and part.exp.is_Integer and part.exp.p < 0

    def whole_power(base: Value, power: int) -> Value:
        if power == 1:
            return base
        half = whole_power(base, power // 2)
        square = apply("mul", half, half)
        return apply("mul", square, base) if power % 2 else square

    @cache
    def value(expression: Expr) -> Value:
        parts, name = list(expression.args), type(expression).__name__.lower()
        if expression.is_Symbol:
            return variable(expression)
        if expression.is_Number or expression.is_NumberSymbol:
            return algebra.number(float(expression))
        if expression.is_Add:
            return combined("add", parts)
        if expression.is_Mul or is_divisor(expression):
            factors = parts if expression.is_Mul else [expression]
            above = [part for part in factors if not is_divisor(part)]
            below = [part.base**-part.exp for part in factors if is_divisor(part)]
            product = combined("mul", above) if above else algebra.number(1.0)
            return apply("div", product, combined("mul", below)) if below else product
        if expression.is_Pow:
            if expression.exp.is_Integer:
                return whole_power(value(expression.base), expression.exp.p)
            return apply("pow", *map(value, parts))
        if name in _PRIMITIVE:
            return apply(name, value(parts[0]))
        if name in ("min", "max"):
            return combined(f"{name}imum", parts)
        if name == "heaviside":
            return apply("step", value(parts[0]))
        if name in ("tan", "cot"):
            sine, cosine = apply("sin", value(parts[0])), apply("cos", value(parts[0]))
            return apply("div", sine, cosine) if name == "tan" else apply("div", cosine, sine)
        if name in ("sinh", "cosh"):
            return value(expression.rewrite("exp", deep=False))
        if name in ("re", "conjugate", "im"):  # Everything is real by now.
            return algebra.number(0.0) if name == "im" else value(parts[0])
        raise KanodeError(
            f"Cannot compute {expression} in real numbers. Complex states need complex_states=True."
        )

    return value
