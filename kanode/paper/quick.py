"""The quick setting: every experiment cut short, to see that it runs. It is no evidence."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from matplotlib.figure import Figure

from kanode.paper.results import Results, obtain, with_needs
from kanode.paper.runs import Run
from kanode.paper.study import Outputs
from kanode.symbolic.pysr import PySR
from kanode.training.adam import Adam

SHORTER, SHORTER_SEARCH = 5, 10
LABEL = f"Quick setting: 1/{SHORTER} of the epochs, and a short search. Not evidence for any claim."


def shortened(value: Any) -> Any:
    """A run with fewer epochs of Adam and fewer iterations of PySR, as have those it builds on."""
    match value:
        case Run():
            settings = {each.name: shortened(getattr(value, each.name)) for each in fields(value)}
            return replace(value, **settings)
        case Adam():
            return replace(value, epochs=max(1, value.epochs // SHORTER))
        case PySR():
            return replace(value, iterations=max(1, value.iterations // SHORTER_SEARCH))
    return value


def obtain_quickly(runs: Iterable[Run], **options: Any) -> Results:
    """As `obtain`, but each run is answered by its shortened copy."""
    copies = {run: shortened(run) for run in with_needs(runs)}
    short, results = obtain(copies.values(), **options), Results()
    for run, copy in copies.items():
        if copy in short:
            results[run] = short[copy]
        else:
            results.obstacles[run] = short.obstacles[copy]
    return results


def labelled(outputs: Outputs) -> Outputs:
    """The outputs, with the label in each one and "quick" in its name."""
    for output in outputs.values():
        if isinstance(output, Figure):
            output.suptitle(LABEL, fontsize=9, fontweight="bold")
        else:
            output["setting"] = LABEL
    return {f"quick-{name}": output for name, output in outputs.items()}
