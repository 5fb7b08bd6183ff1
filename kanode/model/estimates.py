"""A fitted model's constants and hidden starts as a table, with what is known of their errors."""

from typing import Any, NamedTuple

from kanode.model.findings import label_in_run

MOST_PRINTED = 30  # Rows; many runs would bury the equations.


class Estimate(NamedTuple):
    name: str
    value: float
    error: float | None  # The standard error. None if it was not judged, as are the ends.
    low: float | None
    high: float | None
    remark: str

    def __str__(self) -> str:
        text = f"{self.name} = {self.value:.4g}"
        if self.error:
            text += f" ± {self.error:.2g}"
        notes = [f"95%: {self.low:.4g} to {self.high:.4g}"] if self.low is not None else []
        notes += [self.remark] * bool(self.remark)
        return f"{text} ({'; '.join(notes)})" if notes else text


def estimates(model: Any) -> list[Estimate]:
    """The constants, by run if they differ by run, and then the hidden starts that were fitted."""
    findings = model.findings
    values: dict[str, float] = {}
    for name, value in model.constants.items():
        values |= _by_run(name, findings.per_run.get(name, [value]))
    for name in model.hidden if model.starts is not None and not model.grid else []:
        starts = _by_run(f"{name}(0)", model.starts[:, model.names.index(name)].tolist())
        values |= {label: x for label, x in starts.items() if label in findings.intervals}
    remarks = dict.fromkeys(findings.fixed, "fixed") | dict.fromkeys(
        findings.at_bound, "at a bound"
    )
    return [
        Estimate(
            name,
            value,
            findings.standard_errors.get(name),
            low,
            high,
            remarks.get(name, ""),
        )
        for name, value in values.items()
        for low, high in [findings.intervals.get(name, (None, None))]
    ]


def fit_summary(model: Any) -> list[str]:
    """Lines on the constants, the noise and the score. A model that was never fitted has none."""
    findings = model.findings
    rows = estimates(model) if findings.standard_errors else []
    lines = [str(row) for row in rows[:MOST_PRINTED]]
    lines += [f"and {len(rows) - MOST_PRINTED} more in findings"] * (len(rows) > MOST_PRINTED)
    lines += [f"Noise: {findings.noise}."] * bool(findings.noise)
    return lines + ([] if findings.r2 is None else [f"R² = {findings.r2:.4f}"])


def _by_run(name: str, values: list[float]) -> dict[str, float]:
    return {label_in_run(name, run, len(values)): value for run, value in enumerate(values)}
