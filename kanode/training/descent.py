"""The loop around an optimiser: progress, the test loss, and keeping the best weights."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from kanode.data.trajectory import Array
from kanode.errors import SolveError
from kanode.training.history import History, Optimiser
from kanode.training.objective import Objective


def minimise(
    objective: Objective,
    optimiser: Optimiser,
    progress: bool = False,
    score: Callable[[Array], float] | None = None,
    score_every: int = 1,
    stop_on_interrupt: bool = False,
    give_up: Callable[[list[float]], bool] | None = None,
) -> tuple[Array, History]:
    """Run the optimiser, install the best unknowns in the model, and return them.

    If it fails, the model is left as it was.
    Ctrl-C is passed on to the caller unless `stop_on_interrupt`, as this may be one stage of many.
    After each epoch, `give_up` is shown the losses so far.
    """
    losses: list[float] = []
    scores: dict[int, float] = {}
    best, least, best_epoch, best_loss = objective.pack(objective.initial), math.inf, 0, math.inf
    failed_steps, stopped, target = 0, "stalled", optimiser.target_loss
    began = shown = time.perf_counter()
    epochs: Any = optimiser.run(objective)
    bar = tqdm(total=optimiser.epochs, unit="epoch", delay=1, leave=False) if progress else None
    try:
        with closing(epochs):
            # One more than the epochs gives the weights after the last step their chance.
            for epoch, step in enumerate(islice(epochs, optimiser.epochs + 1)):
                packed, current, total, failures = step
                failed_steps += failures
                if total < least:
                    best[:], least, best_loss = packed, total, current
                    best_epoch = min(epoch, optimiser.epochs - 1)
                if epoch == optimiser.epochs:
                    break
                losses.append(current)
                if score and epoch % score_every == 0:
                    scores[epoch] = score(objective.unpack(packed)[: objective.parameter_count])
                if bar is not None and time.perf_counter() > shown + 0.2:
                    shown = time.perf_counter()
                    bar.set_postfix_str(f"loss {current:.2e}", refresh=False)
                    bar.update(epoch + 1 - bar.n)
                if current <= target:
                    stopped = "target"
                    break
                if give_up and give_up(losses):
                    break
    except KeyboardInterrupt:
        if not losses or not stop_on_interrupt:
            raise
        stopped = "interrupted"
    except SolveError as error:
        if not losses:
            raise SolveError(f"Training cannot start from these parameters. {error}") from None
    finally:
        if bar:
            bar.close()
    objective.install(best := objective.unpack(best))
    if stopped == "stalled" and len(losses) == optimiser.epochs:
        stopped = "epochs"
    tested = np.array(list(scores), dtype=int), np.array(list(scores.values()))
    seconds = time.perf_counter() - began
    return best, History(
        np.array(losses), *tested, best_epoch, failed_steps, stopped, seconds, float(best_loss)
    )
