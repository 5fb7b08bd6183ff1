"""What fitting found out about a model. It is saved with the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

lazy from sympy import Expr

from kanode.data.trajectory import Trajectory
from kanode.model.outlier import Outlier
lazy from kanode.dynamics.formula import from_tree, to_tree

_FORMULA_FIELDS = ("equations", "before_refit")


@dataclass(frozen=True)
class Candidate:
    """One formula on the front of size against error."""

    equations: dict[str, Expr]
    before_refit: dict[str, Expr]  # As the search proposed it, from the network alone.
    size: int  # Its fitted constants.
    error: float  # 1 - R², from a full simulation of the data.
    search: str  # The search that proposed it.
    chosen: bool = False


@dataclass(frozen=True)
class Findings:
    """Scores are R² from a full simulation of the data, averaged over the measured states."""

    r2: float | None = None
    network_r2: float | None = None  # For a formula, the score of the network that it came from.
    standard_errors: Mapping[str, float] = frozendict()
    front: list[Candidate] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # Sentences that a user should read.
    notes: Mapping[str, Any] = frozendict()  # Anything else that JSON can hold.
    no_law: str = ""  # If `find_formula` found no law, the reason.
    outliers: list[Outlier] = field(default_factory=list)  # Left out of the fit and of its score.
    # The rest is about the constants of a formula. `label_in_run` names those of one run.
    intervals: Mapping[str, tuple[float, float]] = frozendict()  # 95%; hidden starts' too.
    noise: str = ""  # The noise model that weighted the data, such as "2% of the value".
    misfit: float | None = None  # If the form does not fit, the residuals over the noise.
    twins: list[dict[str, float]] = field(default_factory=list)  # Other constants that fit as well.
    combinations: Mapping[str, tuple[float, float]] = frozendict()  # Of loose ones: value, error.
    fixed: list[str] = field(default_factory=list)
    at_bound: list[str] = field(default_factory=list)
    per_run: Mapping[str, list[float]] = frozendict()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, dict):
                object.__setattr__(self, name, frozendict(value))

    @property
    def time_span(self) -> tuple[float, float] | None:
        """The first and the last time in the data, if those were noted."""
        match self.notes.get("time_span"):
            case [int() | float() as first, int() | float() as last]:
                return first, last
        return None

    @property
    def run_spans(self) -> list[tuple[float, float]]:
        """The first and the last time of each run, if those were noted."""
        return [(first, last) for first, last in self.notes.get("run_spans", [])]

    def to_json(self) -> dict[str, Any]:
        front = [
            vars(each) | {key: as_trees(getattr(each, key)) for key in _FORMULA_FIELDS}
            for each in self.front
        ]
        return vars(self) | {"front": front}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Findings:
        front = [
            Candidate(**each | {key: from_trees(each[key]) for key in _FORMULA_FIELDS})
            for each in saved["front"]
        ]
        findings = cls(**saved)  # JSON has turned its tuples into lists.
        return replace(
            findings,
            front=front,
            outliers=[Outlier(*each) for each in findings.outliers],
            intervals={name: (low, high) for name, (low, high) in findings.intervals.items()},
            combinations={name: (x, error) for name, (x, error) in findings.combinations.items()},
        )


def label_in_run(name: str, run: int, runs: int) -> str:
    """What a constant or a start of one run is called: V[1], V[2] and so on, from one."""
    return name if runs == 1 else f"{name}[{run + 1}]"


def time_notes(runs: list[Trajectory]) -> dict[str, Any]:
    """What the data's time was called, and its span, for `Findings.notes`."""
    span = [float(min(run.t[0] for run in runs)), float(max(run.t[-1] for run in runs))]
    spans = [run.t[[0, -1]].tolist() for run in runs]
    return {"time": runs[0].time_label, "time_span": span, "run_spans": spans}


def as_trees(equations: dict[str, Expr]) -> dict[str, Any]:
    return {name: to_tree(formula) for name, formula in equations.items()}


def from_trees(trees: dict[str, Any]) -> dict[str, Expr]:
    return {name: from_tree(tree) for name, tree in trees.items()}
