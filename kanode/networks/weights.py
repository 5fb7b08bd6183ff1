"""Start weights, drawn without touching the global random state."""

from collections.abc import Sequence

import torch
from torch import nn

from kanode.errors import KanodeError, check_count, check_positive


def seeded(seed: int) -> torch.Generator:
    check_count("seed", seed, least=0)
    return torch.Generator().manual_seed(int(seed) % 2**64)


def glorot(shape: Sequence[int], scale: float, generator: torch.Generator) -> nn.Parameter:
    """Glorot-uniform weights times `scale`. The first axis is the output; the rest feed it."""
    uniform = torch.rand(*shape, generator=generator, dtype=torch.float64)
    fan_out, fan_in = shape[0], uniform[0].numel()
    return nn.Parameter(scale * (6 / (fan_in + fan_out)) ** 0.5 * (2 * uniform - 1))


def layer_scales(init_scale: float | None, layers: int, products: bool = False) -> list[float]:
    """The factor on each layer's Glorot weights. By default the network starts out near zero.

    Two layers can both be tiny, as in the paper. More, or a product of tiny edges, would leave no
    gradient to follow.
    """
    if init_scale is None:
        return [1e-5] * layers if layers <= 2 and not products else [0.5] * (layers - 1) + [1e-2]
    check_positive("init_scale", init_scale, or_zero=True)
    return [init_scale] * layers


def checked_widths(widths: Sequence[int]) -> list[int]:
    if not hasattr(widths, "__len__") or len(widths) < 2:
        raise KanodeError(f"widths lists the nodes in each layer, like [2, 10, 2]; got {widths!r}.")
    for width in widths:
        check_count("Each width", width)
    return [int(width) for width in widths]
