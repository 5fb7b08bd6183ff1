"""Get the results of runs: read those that are stored, and compute the rest in one sweep."""

import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from itertools import chain

from joblib import cpu_count

from kanode.errors import KanodeError
from kanode.files import PathLike
from kanode.paper.runs import Result, Run
from kanode.paper.store import FIGURES, Store, fingerprint
from kanode.sweeps import sweep

Job = tuple[Run, list[Result]]
Say = Callable[[str], None]


class Unavailable(KanodeError):
    """A run is not stored, and this machine cannot compute it."""


class Results(dict[Run, Result]):
    """Results by run. Asking for one that could not be had raises `Unavailable`."""

    def __init__(self) -> None:
        super().__init__()
        self.obstacles: dict[Run, str] = {}

    def __missing__(self, run: Run) -> Result:
        if run in self.obstacles:
            raise Unavailable(self.obstacles[run])
        raise KeyError(f"{run.key} was not asked for.")

    def of(self, runs: Iterable[Run]) -> list[Result]:
        return [self[run] for run in runs]


def say_on_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def obtain(
    runs: Iterable[Run],
    *,
    retrain: bool = False,
    jobs: int | None = 1,
    scheduler: str | None = None,
    out: PathLike = FIGURES,
    say: Say = say_on_stderr,
) -> Results:
    """The results of the runs, and of those that they build on.

    Each new result is stored in ``out/runs`` as it finishes. So after an interruption the same
    call, with or without `retrain`, goes on where it stopped.
    """
    store, results, wanted = Store(out), Results(), with_needs(runs)
    due = _due_for_retraining(wanted, store, say) if retrain else set()
    waiting = wanted
    while waiting:
        batch: list[Job] = []
        later: list[Run] = []
        for run in waiting:
            if not all(each in results or each in results.obstacles for each in run.needs):
                later.append(run)
            elif run in due or not _recall(run, store, results):
                blocked = [results.obstacles.get(each) for each in run.needs] + [run.obstacle()]
                if obstacle := next(filter(None, blocked), None):
                    results.obstacles[run] = obstacle
                else:
                    batch.append((run, results.of(run.needs)))
        for run, result in _compute_all(batch, jobs, scheduler, say):
            store.save(run, result, results.of(run.needs))
            _recall(run, store, results)  # New and stored results are then alike in all ways.
        waiting = later
    for run in wanted if retrain else []:
        store.unmark(run)
    return results


def with_needs(runs: Iterable[Run]) -> list[Run]:
    """Each run once, after those that it builds on."""
    return list(dict.fromkeys(each for run in runs for each in [*with_needs(run.needs), run]))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min"


def _due_for_retraining(runs: list[Run], store: Store, say: Say) -> set[Run]:
    obstacles = {run: run.obstacle() for run in runs}
    for obstacle in {each for run, each in obstacles.items() if each and store.path(run)}:
        say(f"Keeping the stored runs that cannot be redone here. {obstacle}")
    possible = [run for run in runs if not obstacles[run]]
    due = set(filter(store.mark_for_retraining, possible))
    if done := len(possible) - len(due):
        say(f"Resuming an interrupted retraining: {done} of {len(possible)} runs are done.")
    return due


def _recall(run: Run, store: Store, results: Results) -> bool:
    """Add the stored result, unless there is none or what it was made from has since changed."""
    stored = store.load(run)
    if stored is None or not all(each in results for each in run.needs):
        return False
    result, made_from = stored
    if made_from != [fingerprint(each) for each in results.of(run.needs)]:
        return False
    results[run] = result
    return True


def _compute_all(
    batch: list[Job], jobs: int | None, scheduler: str | None, say: Say
) -> Iterator[tuple[Run, Result]]:
    if not batch:
        return
    batch = sorted(batch, key=lambda job: -job[0].cost)
    say(_plan([run for run, _ in batch], 1 if scheduler else jobs))
    here = [job for job in batch if job[0].in_main_process]
    shared = [job for job in batch if not job[0].in_main_process]
    finished = chain(
        sweep(_compute, shared, jobs=jobs, scheduler=scheduler) if shared else [],
        ((job, _compute(job)) for job in here),
    )
    for count, ((run, _), result) in enumerate(finished, start=1):
        yield run, result
        say(
            f"[{count}/{len(batch)}] {run.name}, seed {run.seed}: "
            f"loss {result.loss:.1e} in {duration(result.cpu_seconds)}"
        )


def _plan(runs: list[Run], jobs: int | None) -> str:
    """What is about to be trained, and how long it may take."""
    studies = ", ".join(dict.fromkeys(run.name.split("/")[0] for run in runs))
    cores, seeds = min(jobs or cpu_count(), len(runs)), {run.seed for run in runs}
    seconds = sum(run.cost for run in runs) / cores
    plan = f"Training {_counted(len(runs), 'run')} ({studies}; {_counted(len(seeds), 'seed')}): "
    plan += f"roughly {duration(seconds)} on {_counted(cores, 'core')}"
    if len(seeds) > 1:
        first = sum(run.cost for run in runs if run.seed == min(seeds)) / cores
        plan += f", or {duration(first)} with --seeds 1"
    return plan + ".\nEach run is saved as it finishes; after Ctrl-C, the same command resumes."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _compute(job: Job) -> Result:
    run, earlier = job
    began = time.process_time()
    result = run.compute(*earlier)
    if not result.cpu_seconds >= 0:
        result.cpu_seconds = time.process_time() - began
    versions = {name: version(name) for name in ("kanode", "numba", "numpy", "scipy", "torch")}
    machine = {"python": platform.python_version(), "processor": platform.machine()}
    result.provenance = machine | versions | result.provenance
    return result
