"""The stored results, which the book prints: JSON files in benchmarks/results."""

import json
import os
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from kanode.files import atomic_path

FOLDER = Path(__file__).parent / "results"
PACKAGES = ("kanode", "numba", "numpy", "torch", "torchdiffeq", "jax", "diffrax", "pysindy")


def read(name: str) -> dict[str, Any]:
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def update(name: str, results: dict[str, dict[str, Any]]) -> None:
    """Replace the rows that were measured, and keep the others."""
    path = FOLDER / f"{name}.json"
    stored = read(name) if path.exists() else {}
    for section, rows in results.items():
        stored[section] = stored.get(section, {}) | rows
    with atomic_path(path) as scratch:
        text = json.dumps(stored | {"machine": machine()}, indent=1, ensure_ascii=False)
        scratch.write_text(text + "\n", encoding="utf-8")


def machine() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    installed = {each.name: each.version for each in metadata.distributions()}
    return {
        "processor": named[1] if named else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"Python": platform.python_version()}
        | {name: installed[name] for name in PACKAGES if name in installed},
    }
