"""What a study offers: targets, which make figures and tables, and claims, which get verdicts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from matplotlib.figure import Figure
from pandas import DataFrame

from kanode.paper.results import Results
from kanode.paper.runs import Run

Outputs = Mapping[str, Figure | DataFrame]  # by file name


class Verdict(StrEnum):
    REPLICATED = "replicated"
    PARTLY = "partly"
    NOT_REPLICATED = "not replicated"


class Finding(NamedTuple):
    ours: str  # Our value, with its spread.
    verdict: Verdict


def verdict(replicated: object, partly: object = False) -> Verdict:
    """The best verdict whose condition is true."""
    if replicated:
        return Verdict.REPLICATED
    return Verdict.PARTLY if partly else Verdict.NOT_REPLICATED


@dataclass(frozen=True, kw_only=True)
class Target:
    """Something that ``kanode reproduce NAME`` makes.

    Attributes:
        name: As typed on the command line: "fig3".
        item: As the paper calls it: "Figure 3". It is empty for an experiment of our own.
        title: What it shows, in a few words.
        chapter: Its page in the book, without the suffix: "replication/scaling".
        runs: The runs that it needs, given the seeds.
        make: Its figures and tables, given the results and the seeds.
    """

    name: str
    item: str = ""
    title: str
    chapter: str
    runs: Callable[[range], Iterable[Run]]
    make: Callable[[Results, range], Outputs]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A checkable statement of the paper.

    Attributes:
        where: The section, figure or table that makes it.
        statement: The claim, in our words.
        paper: The paper's value, formatted from `kanode.paper.published`.
        rule: What counts as replicated, and what as partly. It is fixed before the runs.
        runs: The runs that it needs, given the seeds.
        judge: Applies the rule, given the results and the seeds.
    """

    where: str
    statement: str
    paper: str
    rule: str
    runs: Callable[[range], Iterable[Run]]
    judge: Callable[[Results, range], Finding]


@dataclass(frozen=True, kw_only=True)
class Study:
    """A part of the paper. Each subpackage has one, as ``STUDY`` in its ``study.py``."""

    section: str  # Studies are listed in the order of this text.
    seeds: int  # The book uses the seeds from 0 up to this.
    targets: list[Target]
    claims: list[Claim] = field(default_factory=list)

    def seed_range(self, count: int | None = None) -> range:
        return range(count or self.seeds)
