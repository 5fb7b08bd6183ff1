import os
import sys
import threading

import pytest

from kanode import KanodeError
from kanode.sweeps import SweepError, sweep


@pytest.mark.parametrize("jobs", [1, 2])
def test_lambdas_and_closures_run_and_can_be_ordered(jobs):
    offset = 3
    results = list(sweep(lambda x: x * x + offset, range(6), jobs=jobs, ordered=True))
    assert results == [(x, x * x + 3) for x in range(6)]


def test_one_job_stays_here_and_more_get_one_thread_each():
    def where(_):
        return os.getpid(), os.environ.get("OMP_NUM_THREADS")

    assert {pid for _, (pid, _) in sweep(where, range(2), jobs=1)} == {os.getpid()}
    for _, (pid, threads) in sweep(where, range(2), jobs=2):
        assert pid != os.getpid() and threads == "1"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failing_item_loses_no_other(jobs):
    seen = {}
    with pytest.raises(SweepError, match="1 of 3 runs failed. For 0: ZeroDivision") as caught:
        seen.update(sweep(lambda x: 1 / x, [1, 0, 2], jobs=jobs))
    assert seen == dict(caught.value.finished) == {1: 1.0, 2: 0.5}
    assert [item for item, _ in caught.value.failed] == [0]


def test_what_cannot_cross_between_processes_is_named():
    with pytest.raises(KanodeError, match="Cannot send"):
        list(sweep(print, [1, threading.Lock()], jobs=2))
    with pytest.raises(SweepError, match="Cannot send") as caught:
        list(sweep(lambda x: x or threading.Lock(), [0, 1], jobs=2))
    assert caught.value.finished == [(1, 1)]


def test_a_local_worker_that_dies_loses_no_run(tmp_path):
    def die_once(x):
        if x == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return -x

    assert sorted(sweep(die_once, range(5), jobs=2)) == [(x, -x) for x in range(5)]
    assert (tmp_path / "died").exists()


def test_bad_arguments_are_refused_at_once():
    assert list(sweep(abs, [])) == []
    with pytest.raises(KanodeError, match="jobs"):
        sweep(abs, [1], jobs=0)
    with pytest.raises(KanodeError, match="a function"):
        sweep([1], abs)


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(KanodeError, match=r'pip install "\.\[cluster\]"'):
        list(sweep(abs, [1], scheduler="tcp://127.0.0.1:0"))


@pytest.mark.parametrize(("leave", "jobs"), [(os._exit, 2), (sys.exit, 2), (sys.exit, 1)])
def test_an_item_that_ends_its_process_loses_no_other(leave, jobs):
    with pytest.raises(SweepError, match="1 of 8 runs failed. For 0") as caught:
        list(sweep(lambda x: x or leave(1), range(8), jobs=jobs))
    assert sorted(caught.value.finished) == [(x, x) for x in range(1, 8)]
