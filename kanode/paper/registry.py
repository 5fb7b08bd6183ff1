"""All the studies. A subpackage with a ``study.py`` is found without being listed."""

from importlib import import_module
from pathlib import Path

from kanode.paper import schematics
from kanode.paper.ledger import claim_runs
from kanode.paper.results import with_needs
from kanode.paper.runs import Run
from kanode.paper.seeds import seed_range
from kanode.paper.study import Claim, Study, Target

SCHEMATICS = Study(
    section="I",
    targets=[
        Target(
            name="fig1",
            runs=lambda seeds: [],
            make=lambda results, seeds: {"fig1.png": schematics.figure1()},
        ),
        Target(
            name="fig2",
            runs=lambda seeds: [],
            make=lambda results, seeds: {"fig2.png": schematics.figure2()},
        ),
    ],
)


def studies() -> list[Study]:
    folders = (path.parent.name for path in Path(__file__).parent.glob("*/study.py"))
    found = [import_module(f"kanode.paper.{name}.study").STUDY for name in sorted(folders)]
    return sorted([SCHEMATICS, *found], key=lambda study: study.section)


def targets() -> dict[str, Target]:
    return {target.name: target for study in studies() for target in study.targets}


def claims(chapter: str | None = None) -> list[Claim]:
    """The paper's claims: all of them, or those that one chapter decides."""
    every = (claim for study in studies() for claim in study.claims)
    return [claim for claim in every if chapter in (None, claim.chapter)]


def all_runs(count: int | None = None) -> list[Run]:
    """Every run that a target or a claim needs, on `count` seeds or on the book's."""
    wanted = [each.runs(seed_range(each.seeds, 0, count)) for each in targets().values()]
    return with_needs(run for runs in [*wanted, claim_runs(claims(), 0, count)] for run in runs)
