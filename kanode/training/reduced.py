"""Train a wide KAN on a few snapshots, in the few coordinates that the snapshots span."""

from dataclasses import asdict, replace

import numpy as np
import torch
from torch.nn.functional import silu as swish

from kanode.data.trajectory import Array, Data, Trajectory, as_runs
from kanode.engines.seam import Solver
from kanode.errors import KanodeError, check_positive
from kanode.model.findings import Findings, time_notes
from kanode.model.ode_model import ODEModel
from kanode.networks.kan import KAN
from kanode.training.history import History, Optimiser
from kanode.training.levenberg_marquardt import LevenbergMarquardt
from kanode.training.loop import train
from kanode.training.objective import Objective
from kanode.training.shooting import Shooting

RIDGE = 1e-10
PATH_POINTS, JITTER = 500, 0.01  # Where the first layer is made to project exactly.


def train_reduced(
    model: ODEModel,
    data: Data,
    reach: float = 0.3,
    optimiser: Optimiser | None = None,
    *,
    seed: int = 0,
    solver: Solver | None = None,
    shooting: Shooting | None = None,
    progress: bool = True,
) -> History:
    """Fit a KAN of widths [n, h, n] to snapshots of a field, however large n is.

    The first layer is set, not learned: it projects the state onto the h leading modes of the
    snapshots (their proper orthogonal decomposition). The second layer is trained as a small
    KAN-ODE in those coordinates. The result interpolates in time; it cannot change the state in
    any direction that the snapshots lack.

    Args:
        model: An `ODEModel` of a two-layer `KAN` alone. All its weights are replaced.
        data: One `Trajectory` or a list, with no missing value.
        reach: The largest value of a hidden node on the data. Curves are nearly straight over a
            small reach, which makes the ODE nearly linear; near 1 they are free to bend.
        optimiser: The default is Levenberg-Marquardt with a faint ridge.
        seed: Fixes the start weights of the small KAN-ODE.
        solver: As in `train`.
        shooting: As in `train`.
        progress: As in `train`.

    Returns:
        The history of the small KAN-ODE, in the units of the data. Its loss leaves out any
        part of the snapshots that the modes miss.
    """
    check_positive("reach", reach)
    network, runs = model.network, as_runs(data)
    if not (isinstance(network, KAN) and len(network.widths) == 3 and model.is_bare_network):
        raise KanodeError("train_reduced needs a model that is one KAN of widths [n, h, n].")
    if max(network.multiply) > 1:
        raise KanodeError("train_reduced sets layers that add, so it cannot take product nodes.")
    model, given = model.named_for(runs), model
    states = [model.to_real(model.columns(run)[0]) for run in runs]
    snapshots = np.concatenate(states)
    if np.isnan(snapshots).any() or not snapshots.any():
        raise KanodeError("train_reduced needs snapshots with no missing value, and not all zero.")

    modes = leading_modes(snapshots, network.widths[1], reach)
    reduced = [
        Trajectory(run.t, y @ np.linalg.pinv(modes)) for run, y in zip(runs, states, strict=True)
    ]
    small = KAN([len(modes)] * 2, **asdict(network.basis), seed=seed)
    core, optimiser = ODEModel(small), optimiser or faint_ridge(reach)
    history = train(core, reduced, optimiser, solver=solver, shooting=shooting, progress=progress)
    paths = _near_paths(core, reduced, seed)
    # Whatever part of a start the modes miss is carried along unchanged.
    near = [
        y[0] + (path - run.y[0]) @ modes
        for y, run, path in zip(states, reduced, paths, strict=True)
    ]
    _lift(small, network, modes, np.concatenate(near), np.concatenate(paths))
    given.adopt(runs)
    whole = Objective(given, runs, solver or Solver(), Shooting())
    whole.install(whole.initial)
    given.result = replace(given.result, findings=Findings(notes=time_notes(runs)))
    unit = np.sum(modes**2) / snapshots.shape[1]
    history.loss, history.best_loss = history.loss * unit, float(history.best_loss * unit)
    return history


def leading_modes(snapshots: Array, most: int, reach: float) -> Array:
    """Orthogonal rows of one length, at most `most`, that span the real snapshots best.

    The length makes the snapshots' largest coordinate `reach`.
    """
    modes = np.linalg.svd(snapshots, full_matrices=False).Vh
    modes = modes[: min(most, np.linalg.matrix_rank(snapshots))]
    coordinates = snapshots @ modes.T
    # The decomposition leaves each sign open, and Swish is not symmetric: fix them by the data.
    peaks = coordinates[np.abs(coordinates).argmax(axis=0), range(len(modes))]
    return modes * np.sign(peaks)[:, None] * np.abs(peaks).max() / reach


def faint_ridge(reach: float, ridge: float = RIDGE) -> LevenbergMarquardt:
    """The optimiser for coordinates of that size: of the weights that fit, it finds the least."""
    return LevenbergMarquardt(epochs=200, ridge=ridge * reach**2, tolerance=1e-3)


def _near_paths(model: ODEModel, runs: list[Trajectory], seed: int) -> list[Array]:
    """For each run, states just beside the model's path, up to one interval past the data."""
    paths, random = [], np.random.default_rng(seed)
    for run in runs:
        end = run.t[-1] + np.diff(run.t).max(initial=0)
        t = np.linspace(run.t[0], end, PATH_POINTS // len(runs) + 2)
        path = model.solve(run.y[0], t, np.empty((len(t), 0)))
        paths.append(path + JITTER * path.std(axis=0) * random.normal(size=path.shape))
    return paths


@torch.no_grad()
def _lift(small: KAN, wide: KAN, modes: Array, near: Array, coordinates: Array) -> None:
    """Make the wide KAN find a state's coordinates, apply the small KAN, and expand again."""
    (first, second), (core,), used = wide.layers, small.layers, len(modes)
    for parameter in wide.parameters():
        parameter.zero_()
    expand = torch.from_numpy(modes.T)
    second.basis_weight[:, :used] = torch.einsum("om,mik->oik", expand, core.basis_weight)
    second.swish_weight[:, :used] = expand @ core.swish_weight

    # An edge has no linear term, so even a projection has to be fitted.
    states = torch.from_numpy(near)
    curves = torch.cat([wide.basis(states), swish(states)[..., None]], dim=-1)
    fitted = np.linalg.lstsq(curves.flatten(1).numpy(), coordinates, rcond=1e-10)[0]
    weights = torch.from_numpy(fitted.T).unflatten(1, curves.shape[1:])
    first.basis_weight[:used], first.swish_weight[:used] = weights[..., :-1], weights[..., -1]
