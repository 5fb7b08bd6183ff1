"""All the studies. A subpackage with a ``study.py`` is found without being listed."""

from importlib import import_module
from pathlib import Path

from kanode.paper import schematics
from kanode.paper.results import with_needs
from kanode.paper.runs import Run
from kanode.paper.study import Claim, Study, Target

SCHEMATICS = Study(
    section="I",
    seeds=1,
    targets=[
        Target(
            name="fig1",
            item="Figure 1",
            title="KAN-ODEs among other methods",
            chapter="foundations/kan-ode",
            runs=lambda seeds: [],
            make=lambda results, seeds: {"fig1.png": schematics.figure1()},
        ),
        Target(
            name="fig2",
            item="Figure 2",
            title="The training cycle",
            chapter="foundations/kan-ode",
            runs=lambda seeds: [],
            make=lambda results, seeds: {"fig2.png": schematics.figure2()},
        ),
    ],
)


def studies() -> list[Study]:
    folders = (path.parent.name for path in Path(__file__).parent.glob("*/study.py"))
    found = [import_module(f"kanode.paper.{name}.study").STUDY for name in sorted(folders)]
    return sorted([SCHEMATICS, *found], key=lambda study: study.section)


def targets() -> dict[str, tuple[Study, Target]]:
    return {target.name: (study, target) for study in studies() for target in study.targets}


def all_runs(seeds: int | None = None) -> list[Run]:
    """Every run that a target or a claim needs."""
    wanted: list[Run] = []
    for study in studies():
        parts: list[Target | Claim] = [*study.targets, *study.claims]
        wanted += [run for part in parts for run in part.runs(study.seed_range(seeds))]
    return with_needs(wanted)
