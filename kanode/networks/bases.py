"""The fixed functions from which a KAN builds the curve on each edge."""

import torch
from torch import Tensor

# Normalisers squeeze an edge's input into (-1, 1), where the grid lies.
NORMALISERS = {"tanh": torch.tanh, "softsign": torch.nn.functional.softsign}

# A Gaussian is exp(-sharpness * (r / h)**2), where h is the spacing of the grid.
# The authors' scripts use sharpness 1; Eq. 5 of their paper has 1/2.
SHARPNESS = {"scripts": 1.0, "paper": 0.5}


def grid_distances(z: Tensor, grid: int, beyond: int = 0) -> Tensor:
    """How far z lies from each of `grid` even points on [-1, 1], in grid spacings.

    `beyond` continues the grid by that many points at each end.
    """
    points = torch.arange(-beyond, grid + beyond, dtype=z.dtype, device=z.device)
    return (z[..., None] + 1) * (grid - 1) / 2 - points


def gaussians(z: Tensor, grid: int, sharpness: float = 1.0) -> Tensor:
    """One Gaussian radial basis function on each grid point: shape (..., grid)."""
    return torch.exp(-sharpness * grid_distances(z, grid) ** 2)


def bsplines(z: Tensor, grid: int) -> Tensor:
    """The cubic B-splines with knots on the grid points: shape (..., grid + 2)."""
    distance = grid_distances(z, grid, beyond=1).abs()
    return ((2 - distance).relu() ** 3 - 4 * (1 - distance).relu() ** 3) / 6
