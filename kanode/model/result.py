"""All that a fit leaves in a model, apart from the weights. It is replaced whole, or not at all."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from kanode.data.trajectory import Array, Trajectory
from kanode.model.findings import Findings
from kanode.model.outlier import with_gaps


class RunKey(NamedTuple):
    """Tells one run from another by its measurements. Rows without any do not count."""

    rows: int
    digest: str

    @classmethod
    def of(cls, run: Trajectory, rows: int | None = None) -> RunKey:
        """The key of the run, or of its first `rows` rows."""
        measured = np.flatnonzero(~np.isnan(run.y).all(axis=1))[:rows]
        digest = hashlib.sha256(run.t[0].tobytes())
        for table in (run.t, run.y, run.inputs):
            digest.update(np.where(np.isnan(table[measured]), np.inf, table[measured]).tobytes())
        return cls(len(measured), digest.hexdigest()[:16])


@dataclass(frozen=True, eq=False)
class FitResult:
    """What the last successful fit found. A new model has an empty one.

    Attributes:
        starts: The first state of each run, with missing values estimated.
        runs: Which run each start belongs to.
        seen: The lowest and the highest value of each real state, and then of each input.
        hidden: The states that were never measured.
        findings: Scores, standard errors and cautions.
    """

    starts: Array | None = None
    runs: tuple[RunKey, ...] = ()
    seen: Array | None = None
    hidden: tuple[str, ...] = ()
    findings: Findings = field(default_factory=Findings)

    def __post_init__(self) -> None:
        for name in ("starts", "seen"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, np.array(getattr(self, name)))
                getattr(self, name).flags.writeable = False

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def with_findings(self, **changes: Any) -> FitResult:
        return replace(self, findings=replace(self.findings, **changes))

    def start_of(self, run: Trajectory) -> Array | None:
        """The start that was fitted to this run, or to its early part. None for any other run."""
        number = self.number_of(run)
        return None if self.starts is None or number is None else self.starts[number]

    def number_of(self, run: Trajectory) -> int | None:
        """Which of the fitted runs this is, or begins with. It may still have its outliers."""
        if not self.runs:
            return None
        still_there = [
            each._replace(run=0)
            for each in self.findings.outliers
            if each.state in run.names
            and each.row < len(run)
            and run.y[each.row, run.names.index(each.state)] == each.value
        ]
        [run] = with_gaps([run], still_there)
        whole = RunKey.of(run)
        if whole in self._index:
            return self._index[whole]
        for rows in sorted({key.rows for key in self.runs if key.rows < whole.rows}, reverse=True):
            if (early := RunKey.of(run, rows)) in self._index:
                return self._index[early]
        return None

    @cached_property
    def _index(self) -> dict[RunKey, int]:
        return {key: number for number, key in enumerate(self.runs)}
