"""What a study offers: targets, which make figures and tables, and claims, which get verdicts."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure
from pandas import DataFrame

from kanode.errors import SolveError
from kanode.paper.results import Results
from kanode.paper.runs import Run
from kanode.paper.seeds import SEEDS
from kanode.paper.verdicts import Threshold, Verdict, verdict
from kanode.paper.wording import Style, plain, summary

Outputs = Mapping[str, Figure | DataFrame]  # by file name


@dataclass(frozen=True, kw_only=True)
class Target:
    """Something that ``kanode reproduce NAME`` makes.

    Attributes:
        name: As typed on the command line: "fig3".
        runs: The runs that it needs, given the seeds.
        make: Its figures and tables, given the results and the seeds.
        seeds: Those that the book uses.
    """

    name: str
    runs: Callable[[range], Iterable[Run]]
    make: Callable[[Results, range], Outputs]
    seeds: range = SEEDS


class Finding(NamedTuple):
    values: list[float]  # One for each seed.
    ours: str  # Their median and its interval.
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A checkable statement of the paper: one number for each seed, and a threshold.

    Attributes:
        name: A short name, by which the book quotes and links it.
        where: The section, figure or table that makes it.
        statement: The claim, in our words.
        paper: The paper's value, formatted from `kanode.paper.published`.
        quantity: What our number is.
        measure: Works the number out, given the results and one seed.
        style: How to print it.
        threshold: What bears the claim out. None means that we cannot compare.
        runs: The runs that one seed needs. None means that the number is exact.
        seeds: Those that the book uses.
        chapter: The label of the chapter that shows the numbers.
        figure: The label of the figure or table that shows the evidence.
    """

    name: str
    where: str
    statement: str
    paper: str
    quantity: str
    measure: Callable[[Results, int], float]
    style: Style = plain
    threshold: Threshold | None
    runs: Callable[[int], Iterable[Run]] | None
    seeds: range = SEEDS
    chapter: str
    figure: str

    def runs_for(self, seeds: Iterable[int]) -> list[Run]:
        return [run for seed in seeds for run in self.runs(seed)] if self.runs else []

    def judge(self, results: Results, seeds: range | None = None) -> Finding:
        chosen = (seeds or self.seeds) if self.runs else range(1)
        values = [self._value(results, seed) for seed in chosen]
        outcome = verdict(values, self.threshold, exact=self.runs is None)
        return Finding(values, summary(values, self.style), outcome)

    def _value(self, results: Results, seed: int) -> float:
        try:
            value = float(self.measure(results, seed))
        except SolveError:
            value = math.nan
        return (self.threshold or Threshold()).worst if math.isnan(value) else value


@dataclass(frozen=True, kw_only=True)
class Study:
    """A part of the paper. Each subpackage has one, as ``STUDY`` in its ``study.py``."""

    section: str  # Studies are listed in the order of this text.
    targets: list[Target]
    claims: list[Claim] = field(default_factory=list)
