"""A real Dask cluster on the loopback address: a scheduler and two workers, each a process."""

import importlib
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from command_line import run
from systems import lotka_volterra_run

import kanode
from kanode.cli.folder import REPORT
from kanode.sweeps import SweepError, sweep

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask(folder, *arguments):
    """Each process has an empty folder of its own, and cannot import the tests."""
    settings = os.environ | {"PYTHONPATH": "", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    process = subprocess.Popen(command, cwd=folder, env=settings, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and the workers by process id."""
    notice = tmp_path_factory.mktemp("scheduler") / "address.json"
    with ExitStack() as stack:
        stack.enter_context(
            dask(notice.parent, "scheduler", "--port", "0", "--scheduler-file", str(notice))
        )
        wait_until(lambda: notice.exists() and notice.read_text().endswith("}"))
        address = json.loads(notice.read_text())["address"]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", "."]
        workers = [
            stack.enter_context(
                dask(tmp_path_factory.mktemp("worker"), "worker", address, *options)
            )
            for _ in range(2)
        ]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, {worker.pid: worker for worker in workers}


def test_trained_models_equal_the_serial_ones(cluster):
    data = lotka_volterra_run()

    def trained(seed):
        model = kanode.ODEModel(kanode.KAN([2, 4, 2], seed=seed))
        kanode.train(model, data, kanode.Adam(epochs=200), progress=False)
        return model

    serial = dict(sweep(trained, range(4), jobs=1))
    remote = dict(sweep(trained, range(4), scheduler=cluster[0]))
    assert remote.keys() == serial.keys()
    assert not np.array_equal(serial[0].get_vector(), serial[1].get_vector())
    for seed, model in serial.items():
        assert np.array_equal(remote[seed].get_vector(), model.get_vector())


def test_the_command_fits_the_same_ensemble_on_a_cluster(cluster, tmp_path):
    mass = 5 * np.exp(-0.2 * np.arange(30)) + np.random.default_rng(0).normal(0, 0.01, 30)
    source = tmp_path / "decay.csv"
    source.write_text("t,mass\n" + "".join(f"{t},{value}\n" for t, value in enumerate(mass)))

    def report(*where):
        options = ["--known", "mass = -k*mass", "--ensemble", 3, "--overwrite", *where]
        assert run("fit", source, "--out", tmp_path / "out", *options).status == 0
        return (tmp_path / "out" / REPORT).read_text()

    with distributed.Client(cluster[0], set_as_default=False) as client:

        def tasks_done():
            return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

        before, remote = tasks_done(), report("--scheduler", cluster[0])
        assert tasks_done() >= before + 3
    assert "The band is estimated" in remote and remote == report("--jobs", 1)


def test_workers_need_none_of_the_users_files(cluster, tmp_path, monkeypatch):
    source = tmp_path / "my_study.py"
    source.write_text("import os\ndef where(item):\n    return os.getcwd(), sorted(os.listdir())\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    study = importlib.import_module("my_study")
    results = dict(sweep(study.where, range(4), scheduler=cluster[0]))
    assert len(results) == 4
    for folder, files in results.values():
        assert folder != str(tmp_path) and source.name not in files


def test_a_failing_item_loses_no_other(cluster):
    with pytest.raises(SweepError, match="ZeroDivisionError") as caught:
        list(sweep(lambda x: 1 / x, [1, 0, 2], scheduler=cluster[0], ordered=True))
    assert caught.value.finished == [(1, 1.0), (2, 0.5)]


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("kanode.sweeps.CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # A port that we hold, where nothing listens.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(kanode.KanodeError, match=f"Cannot reach a Dask scheduler at {address}"):
            list(sweep(abs, [1], scheduler=address))


def test_killing_a_worker_in_mid_run_loses_no_run(cluster, tmp_path):
    """This comes last, since it leaves one worker."""
    address, workers = cluster
    victim, busy = min(workers), tmp_path / "busy"

    def square(x):
        if os.getpid() == victim:
            busy.touch()
            time.sleep(120)
        while not busy.exists():  # Or the other worker might take every item.
            time.sleep(0.05)
        return x * x

    results = sweep(square, range(8), scheduler=address)
    first = next(results)
    workers[victim].kill()
    assert sorted([first, *results]) == [(x, x * x) for x in range(8)]
