"""The settings that identify a stored run.

Every field of your own dataclasses counts. The package's dataclasses grow from release to release,
so each has its list here. A field that is not on its list counts only where it differs from its
default. So a new field orphans no run, provided that its default does what the code did before.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

# Version 1 of the lists. Editing one, or the default of a field that it lacks, changes what stored
# keys mean: that needs a new version beside this one, and a retraining.
SETTINGS_1 = frozendict(
    Adam=("lr", "epochs", "l1", "target_loss", "final_lr"),
    LevenbergMarquardt=("epochs", "target_loss", "ridge", "tolerance", "patience", "damping"),
    Solver=("rtol", "atol", "step", "max_steps", "engine", "adjoint"),
    Shooting=("window", "fit_starts", "continuity"),
    Grid=("start", "stop", "points", "boundary"),
    PySR=("operators", "functions", "iterations", "max_size", "seed", "python"),
    LotkaVolterraRun=(
        *("seed", "widths", "grid", "optimiser", "rbf_width", "normaliser", "init_scale"),
        *("solver", "test_every"),
    ),
    SourceRun=("seed", "problem", "optimiser", "hidden", "grid", "solver"),
    WholeRun=("seed", "problem", "grid", "solver", "hidden", "optimiser", "shooting"),
)
# Besides its default, the value of a later field that asks for just what version 1 did.
AS_IN_VERSION_1 = frozendict({("Solver", "method"): "explicit"})


def settings_of(value: Any) -> Any:
    """A run, or any of its settings, as JSON."""
    if is_dataclass(value):
        names = [each.name for each in fields(value) if each.name not in _unused_fields(value)]
        settings = {name: settings_of(getattr(value, name)) for name in names}
        return {"class": type(value).__name__, **settings}
    if isinstance(value, tuple):
        return [settings_of(each) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    # Equal settings must get equal keys, and 1.0 equals 1.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _unused_fields(value: Any) -> set[str]:
    """The fields that the package added after version 1, where `value` makes no use of them."""
    ours = (base for base in type(value).__mro__ if base.__module__.startswith("kanode."))
    return {
        each.name
        for base in ours
        if base.__name__ in SETTINGS_1
        for each in fields(base)
        if each.name not in SETTINGS_1[base.__name__]
        and getattr(value, each.name)
        in (each.default, AS_IN_VERSION_1.get((base.__name__, each.name), each.default))
    }
