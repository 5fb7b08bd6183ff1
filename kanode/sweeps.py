"""Run one function on many items: in this process, in local processes, or on a Dask cluster."""

import pkgutil
import sys
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
lazy from distributed import Client, as_completed

from kanode.errors import KanodeError, check_count

Outcome = tuple[Any, Exception | None]  # A result, or the error that came in its place.
Outcomes = Generator[tuple[int, Outcome]]  # Each with the number of its item.

CONNECT_SECONDS = 5


class SweepError(KanodeError):
    """Some items of a sweep failed.

    Attributes:
        finished: Every (item, result) that did finish.
        failed: Every (item, exception) that did not.
    """

    finished: list[tuple[Any, Any]]
    failed: list[tuple[Any, Exception]]


def sweep[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    ordered: bool = False,
) -> Iterator[tuple[Item, Result]]:
    """Yield ``(item, function(item))`` for each item, as it finishes.

    The function may be a lambda or come from a notebook. Other processes work on copies, so it
    should build or copy the model that it trains, and return everything that you need.
    If items fail, the rest still run; a `SweepError` that holds both kinds is raised at the end.

    Args:
        function: What to do with one item.
        items: Seeds, settings, data sets, or anything else.
        jobs: The number of local processes, with one thread each. The default is one for each
            core. With 1, everything runs in this process.
        scheduler: The address of a Dask scheduler, to use its workers instead. They need the
            same packages as you, but none of your files.
        ordered: Yield in the order of the items, holding back those that finish early.
    """
    if not callable(function) or not isinstance(items, Iterable):
        raise KanodeError("sweep takes a function, and then the items to call it on.")
    if jobs is not None:
        check_count("jobs", jobs)
    todo = list(items)
    processes = min(jobs or joblib.cpu_count(), len(todo))
    if scheduler is not None:
        outcomes = _on_cluster(function, todo, scheduler)
    elif processes > 1:
        outcomes = _in_processes(function, todo, processes)
    else:
        outcomes = ((index, _attempt(function, item)) for index, item in enumerate(todo))
    return _collect(todo, _in_order(outcomes) if ordered else outcomes)


def _collect(items: list[Any], outcomes: Outcomes) -> Iterator[tuple[Any, Any]]:
    finished, failed = [], []
    with closing(outcomes):
        for index, (result, error) in outcomes:
            if error is None:
                finished.append((items[index], result))
                yield finished[-1]
            else:
                failed.append((items[index], error))
    if failed:
        item, error = failed[0]
        cause = error if isinstance(error, KanodeError) else repr(error)
        summary = SweepError(
            f"{len(failed)} of {len(items)} runs failed. For {item!r:.80}: {cause}"
        )
        summary.finished, summary.failed = finished, failed
        raise summary from error


def _in_order(outcomes: Outcomes) -> Outcomes:
    early: dict[int, Outcome] = {}
    due = 0
    with closing(outcomes):
        for index, outcome in outcomes:
            early[index] = outcome
            while due in early:
                yield due, early.pop(due)
                due += 1


def _in_processes(function: Callable[..., Any], items: list[Any], processes: int) -> Outcomes:
    code, waiting = _pack(function), dict(enumerate(map(_pack, items)))

    def run(indices: list[int]) -> Outcomes:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            pool = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)
        for index, reply in pool(joblib.delayed(_work)(code, i, waiting[i]) for i in indices):
            del waiting[index]
            yield index, _unpack(reply)

    while waiting:
        with suppress(BrokenExecutor):
            yield from run(list(waiting))
        # If a worker died, so did the others. Those that may have been running now go one by one.
        for index in list(waiting)[:processes]:
            try:
                yield from run([index])
            except BrokenExecutor:
                del waiting[index]
                yield index, (None, KanodeError("Its process died, perhaps for lack of memory."))


def _on_cluster(function: Callable[..., Any], items: list[Any], address: str) -> Outcomes:
    """Dask itself moves the tasks of a worker that dies to the others."""
    if find_spec("distributed") is None:
        raise KanodeError(
            'A scheduler needs Dask. Run pip install "dask[distributed]", or, in a clone of '
            'kanode, pip install ".[cluster]".'
        )
    with _own_modules_by_value():
        code, parcels = _pack(function), list(map(_pack, items))
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise KanodeError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with client:
        if not client.nthreads():
            print(f"kanode: waiting for a worker to join {address}.", file=sys.stderr)
        futures = {
            client.submit(_work, code, index, parcel, pure=False): index
            for index, parcel in enumerate(parcels)
        }
        for future in as_completed(futures, loop=client.loop):
            answer, lost = _attempt(future.result)
            yield futures.pop(future), (None, lost) if lost else _unpack(answer[1])


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """Send the code of the modules beside the user's script, since workers cannot import them."""
    folders = Path.cwd(), Path(sys.path[0]).resolve()
    names = {found.name for found in pkgutil.iter_modules(map(str, folders))} - {"kanode"}
    own = [sys.modules[name] for name in names & set(sys.modules) - {"__main__"}]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Outcome:
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error
    except SystemExit as request:
        return None, KanodeError(f"It called sys.exit({request.code!r}).")


def _work(code: bytes, index: int, item: bytes) -> tuple[int, bytes]:
    """What a worker runs. Only bytes cross over, so a bad item or result spoils no other."""
    reply, error = _attempt(lambda: _pack((cloudpickle.loads(code)(cloudpickle.loads(item)), None)))
    if error is not None:
        error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        reply = _attempt(_pack, (None, error))[0] or _pack((None, KanodeError(repr(error))))
    return index, reply


def _pack(value: Any) -> bytes:
    packed, error = _attempt(cloudpickle.dumps, value)
    if error is not None:
        raise KanodeError(f"Cannot send this to another process ({error}). Try jobs=1.") from error
    return packed


def _unpack(reply: bytes) -> Outcome:
    outcome, error = _attempt(cloudpickle.loads, reply)
    return (None, error) if error else outcome
