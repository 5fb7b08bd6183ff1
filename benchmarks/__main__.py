"""Time kanode and its rivals. A full run is stored in benchmarks/results/speed.json.

The coverage of ensembles takes some minutes more, so it runs only if named, into coverage.json.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from benchmarks import coverage, epochs, growth, own_loop, startup, stiff, store, tasks
from benchmarks.cases import CASES
from benchmarks.timing import one_core

SECTIONS = {
    "tasks": tasks.measure,
    "odeint": own_loop.measure_odeint,
    "torch-engine": own_loop.measure_torch_engine,
    "stiff": stiff.measure,
    "auto": stiff.measure_auto,
    "growth": growth.measure,
    "threads": growth.measure_threads,
    "startup": startup.measure,
    "compile": startup.measure_compiling,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=["epochs", *SECTIONS, "coverage"])
    parser.add_argument("--cases", nargs="+", choices=CASES, help="time these epochs")
    parser.add_argument("--rivals", nargs="*", choices=epochs.RIVALS, help="beside only these")
    parser.add_argument("--store", action="store_true", help="store a partial run too")
    parser.add_argument("--jobs", type=int, default=1, help="the processes for coverage")
    chosen = parser.parse_args()
    about_epochs = chosen.cases is not None or chosen.rivals is not None
    if chosen.store and chosen.rivals is not None:
        parser.error("a stored row needs every rival")

    def rows(section: str) -> Iterator[tuple[str, Any]]:
        rivals = epochs.RIVALS if chosen.rivals is None else chosen.rivals
        if section == "epochs":
            return epochs.measure(chosen.cases or list(CASES), rivals)
        return coverage.measure(chosen.jobs) if section == "coverage" else SECTIONS[section]()

    torch.set_num_threads(1)
    threadpool_limits(1)
    for section in chosen.sections or ["epochs", *([] if about_epochs else SECTIONS)]:
        results, show = {}, summary if section == "epochs" else rounded
        with nullcontext() if section in ("threads", "coverage") else one_core():
            for name, row in rows(section):
                results[name] = row
                print(f"{name:15}", show(row), flush=True)
        if chosen.store and section == "coverage":
            store.update("coverage", {"trials": results})
        elif chosen.store or not (chosen.sections or about_epochs):
            store.update("speed", {section: results})


def summary(row: dict[str, Any]) -> str:
    ours, times = row["seconds"]["kanode"], row["seconds"].items()
    rivals = [f"{name} {1e3 * t:.4g} ({t / ours:.1f}x)" for name, t in times if name != "kanode"]
    floor = f"{ours / max(row['limits'].values()):.1f}x its limit"
    return ", ".join([f"{1e3 * ours:.4g} ms ({floor})", *rivals])


def rounded(row: Any) -> Any:
    return json.loads(json.dumps(row), parse_float=lambda text: float(f"{float(text):.3g}"))


if __name__ == "__main__":
    main()
