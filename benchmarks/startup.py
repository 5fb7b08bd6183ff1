"""How long a new process makes its user wait, by the wall clock."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

HELP = "from kanode.cli import main; main()"
# Prints the seconds to import torch, and from then until each kernel has run once.
FIRST_EPOCHS = """
import time
began = time.perf_counter()
import torch
imported = time.perf_counter()
import kanode
data = kanode.Trajectory([0, 1, 2], [[1, 1], [2, 1], [2, 2]])
model = kanode.ODEModel(kanode.KAN([2, 10, 2]))
kanode.train(model, data, kanode.Adam(epochs=2))
training = time.perf_counter()
kanode.train(model, data, kanode.LevenbergMarquardt(epochs=2))
print(imported - began, training - imported, time.perf_counter() - imported)
"""


def measure() -> Iterator[tuple[str, float]]:
    yield "help", min(_help_seconds() for _ in range(5))
    torch_seconds, training, _ = map(min, zip(*(_first_epochs() for _ in range(3)), strict=True))
    yield "import torch", torch_seconds
    yield "training", training


def measure_compiling() -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as empty:
        yield "kernels", _first_epochs(NUMBA_CACHE_DIR=empty)[-1]


def _help_seconds() -> float:
    began = time.perf_counter()
    _python(HELP, "--help")
    return time.perf_counter() - began


def _first_epochs(**settings: str) -> list[float]:
    return [float(word) for word in _python(FIRST_EPOCHS, **settings).split()]


def _python(code: str, *arguments: str, **settings: str) -> str:
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.check_output(command, env=os.environ | settings, text=True)
