"""Measure CPU time: interleaved, the best of several, on one core."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Timer = Callable[[int], float]  # The seconds that so many repeats of some work take.

WARM = 2  # The repeats that count as set-up: kanode sizes its memory from the first.
ROUNDS = 7
SAMPLE_SECONDS = 0.04  # A sample lasts at least this long,
MOST_SECONDS = 1.5  # and a rival stops taking samples once it has had this long.


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The result of a call, and its CPU seconds."""
    began = time.process_time()
    return work(*arguments, **options), time.process_time() - began


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    return timed(work, *arguments)[1]


def repeated(work: Callable[[], Any]) -> Timer:
    def run(count: int) -> None:
        for _ in range(count):
            work()

    return lambda count: seconds(run, count)


def marginal_seconds(timers: dict[str, Timer]) -> dict[str, float]:
    """What one more repeat costs each timer, so that set-up and compiling count for nothing."""
    samples = {name: _first_sample(timer) for name, timer in timers.items()}
    for _ in range(ROUNDS - 1):
        for name, (extra, short, long) in samples.items():
            if sum(short + long) < MOST_SECONDS:
                short.append(timers[name](WARM))
                long.append(timers[name](WARM + extra))
    return {
        name: (min(long) - min(short)) / extra for name, (extra, short, long) in samples.items()
    }


def _first_sample(timer: Timer) -> tuple[int, list[float], list[float]]:
    extra, short = 1, timer(WARM)
    # The extra repeats must outlast the set-up, or its jitter would swamp them.
    while (long := timer(WARM + extra)) - short < max(SAMPLE_SECONDS, short):
        extra *= 3
    return extra, [short], [long]


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and the threads and processes that it starts, where the system allows."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
