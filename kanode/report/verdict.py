"""How far to trust a fit, in plain words."""

from typing import NamedTuple

import numpy as np

from kanode.data.trajectory import Trajectory
from kanode.model.ode_model import ODEModel
from kanode.model.printing import start_digits
from kanode.model.ranges import range_of

LEAST_R2 = 0.3  # Equations that explain less than this share of the data are no law of them.
MOST_RANGES = 8
NO_LAW = "No law was found"


class Verdict(NamedTuple):
    kind: str  # "trust", "limited" or "none"
    heading: str
    reason: str


def judge(best: ODEModel, runs: list[Trajectory], is_doubted: bool, is_tested: bool) -> Verdict:
    """`is_doubted` says that there are cautions, and `is_tested` that there was a forecast."""
    findings = best.findings
    if findings.no_law:
        reason = findings.no_law.removeprefix(f"{NO_LAW}: ")
        return Verdict("none", f"{NO_LAW}.", reason[0].upper() + reason[1:])
    # A search has a test of its own, which a law passes even if chaos spoils its simulation.
    if findings.r2 is not None and not findings.r2 >= LEAST_R2 and not findings.front:
        score = f"has R² = {findings.r2:.2f}" if np.isfinite(findings.r2) else "fails"
        reason = f"The model does not describe the data: its simulation {score}."
        return Verdict("none", f"{NO_LAW}.", reason)
    where = _ranges(best, runs)
    if best.network is not None:
        doubt = "It is a network and not a formula, so it knows nothing of other conditions."
    elif is_doubted:
        doubt = "The cautions below say why it may not hold elsewhere."
    elif not is_tested:
        doubt = "It has not been tested on data that it did not see."
    else:
        reason = (
            "The equations follow the data, a fit without the last fifth forecasts it, and no "
            f"check raised a doubt. The evidence covers {where}."
        )
        return Verdict("trust", "Trust this.", reason)
    return Verdict("limited", "Trust it only here.", f"Use the model for {where}. {doubt}")


def _ranges(model: ODEModel, runs: list[Trajectory]) -> str:
    first, digits = runs[0], start_digits(model) - 4
    columns = np.vstack([np.hstack([run.y, run.inputs]) for run in runs])
    if first.grid or columns.shape[1] > MOST_RANGES:
        parts = ["values like those in the data"]
    else:
        ends = [[float(f"{end:.{digits}g}") for end in each] for each in range_of(columns).T]
        pairs = zip(first.names + first.input_names, ends, strict=True)
        parts = [f"{name} from {low:.12g} to {high:.12g}" for name, (low, high) in pairs]
    if model.uses_time:
        parts.append(
            f"t from {min(r.t[0] for r in runs):.10g} to {max(r.t[-1] for r in runs):.10g}"
        )
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
