"""The same epochs in JAX: once with diffrax, and once as a hand-written scan.

Both run whole inside one jitted loop, Adam included, so they pay nothing for Python.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.cases import TIMING_RATE, Case
from benchmarks.rivals import Epochs, tsit5_step
from kanode.networks.bases import SHARPNESS
from kanode.networks.mlp import MLP
from kanode.training.adam import BETA1, BETA2, EPSILON

jax.config.update("jax_enable_x64", True)

Solve = Callable[[Any, jax.Array], jax.Array]  # (weights, starts) -> (times after 0, runs, states)


def kan(basis: Any, weights: list[jax.Array], x: jax.Array) -> jax.Array:
    """Each layer evaluates its basis once and does one matrix product for it."""
    points = np.arange(basis.size) - (basis.size - basis.grid) // 2
    for bump_weight, swish_weight in zip(weights[::2], weights[1::2], strict=True):
        z = jnp.tanh(x) if basis.normaliser == "tanh" else jax.nn.soft_sign(x)
        r = (z[..., None] + 1) * ((basis.grid - 1) / 2) - points
        if basis.basis == "rbf":
            bumps = jnp.exp(-SHARPNESS[basis.rbf_width] * r * r)
        else:
            bumps = (jax.nn.relu(2 - abs(r)) ** 3 - 4 * jax.nn.relu(1 - abs(r)) ** 3) / 6
        flat = bumps.reshape(*x.shape[:-1], -1) @ bump_weight.reshape(len(bump_weight), -1).T
        x = flat + jax.nn.silu(x) @ swish_weight.T
    return x


def mlp(weights: list[jax.Array], x: jax.Array) -> jax.Array:
    layers = len(weights) // 2
    for depth, (weight, bias) in enumerate(zip(weights[:layers], weights[layers:], strict=True)):
        x = (jnp.tanh(x) if depth else x) @ weight.T + bias
    return x


def rate(case: Case, weights: list[jax.Array], u: jax.Array) -> jax.Array:
    network, grid = case.model.network, case.model.grid
    if isinstance(network, MLP):
        return mlp(weights, u)
    if grid is None:
        return kan(network.basis, weights, u)
    curvature = (jnp.roll(u, 1, -1) - 2 * u + jnp.roll(u, -1, -1)) / grid.spacing**2
    return case.diffusion * curvature + kan(network.basis, weights, u[..., None])[..., 0]


def with_scan(case: Case, recompute: bool) -> Epochs:
    """With `recompute`, the reverse pass evaluates each stage again instead of storing it."""
    field = partial(rate, case)
    field = jax.checkpoint(field, prevent_cse=False) if recompute else field

    def solve(weights: Any, starts: jax.Array) -> jax.Array:
        def step(u: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
            u = tsit5_step(partial(field, weights), u, case.step)
            return u, u

        every = case.substeps or 1
        return jax.lax.scan(step, starts, length=case.steps)[1][every - 1 :: every]

    return _adam_epochs(case, solve)


def with_diffrax(case: Case) -> Epochs:
    """It keeps every step, so that the reverse pass recomputes as little as diffrax allows."""
    most = case.steps if case.substeps else 2 * case.steps
    if case.substeps:
        controller: Any = diffrax.StepTo(np.linspace(0, case.t[-1], case.steps + 1))
        saved = diffrax.SaveAt(steps=case.substeps)
    else:
        controller = diffrax.PIDController(case.solver.rtol, case.atol)
        saved = diffrax.SaveAt(ts=case.t[1:])

    def solve(weights: Any, starts: jax.Array) -> jax.Array:
        return diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _, u, weights: rate(case, weights, u)),
            diffrax.Tsit5(),
            t0=0.0,
            t1=case.t[-1],
            dt0=None,
            y0=starts,
            args=weights,
            saveat=saved,
            stepsize_controller=controller,
            adjoint=diffrax.RecursiveCheckpointAdjoint(checkpoints=most),
            max_steps=most,
            throw=False,
        ).ys

    return _adam_epochs(case, solve)


def with_default_scan(case: Case) -> Epochs:
    """Recomputing was measured to be the faster, unless the network is very large."""
    return with_scan(case, recompute=len(case.model.get_vector()) < 10_000)


def with_fused_loops(case: Case) -> Epochs:
    """The fastest JAX code we found. Once loops are fused, only long solves gain by recomputing."""
    if not case.substeps:
        return with_diffrax(case)
    return with_scan(case, recompute=case.steps * len(case.y) * case.model.cells > 2000)


def _adam_epochs(case: Case, solve: Solve) -> Epochs:
    first = [jnp.array(each.detach().numpy()) for each in case.model.network.parameters()]
    targets = jnp.array(case.targets)

    def loss(weights: Any, y: jax.Array) -> jax.Array:
        return jnp.sum((solve(weights, y[0]) - y[1:]) ** 2) / y.size

    def run(weights: Any, y: jax.Array, epochs: int) -> tuple[jax.Array, Any]:
        def epoch(step: jax.Array, state: Any) -> Any:
            weights, mean, square, _, _ = state
            value, gradient = jax.value_and_grad(loss)(weights, y)
            mean = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, mean, gradient)
            square = jax.tree.map(lambda s, g: BETA2 * s + (1 - BETA2) * g * g, square, gradient)
            size, scale = TIMING_RATE / (1 - BETA1**step), 1 / (1 - BETA2**step)
            weights = jax.tree.map(
                lambda w, m, s: w - size * m / (jnp.sqrt(scale * s) + EPSILON),
                weights,
                mean,
                square,
            )
            return weights, mean, square, value, gradient

        zeros = jax.tree.map(jnp.zeros_like, weights)
        return jax.lax.fori_loop(1, epochs + 1, epoch, (weights, zeros, zeros, 0.0, zeros))[3:]

    compiled = jax.jit(run)

    def epochs(count: int) -> tuple[float, np.ndarray]:
        value, gradient = compiled(first, targets, count)
        return float(value), np.concatenate([np.ravel(each) for each in gradient])

    return epochs
