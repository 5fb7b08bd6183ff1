"""A run's key follows its settings, and survives new fields in the package's dataclasses."""

from dataclasses import dataclass, make_dataclass, replace

import pytest

import kanode
from kanode.paper.keys import SETTINGS_1, settings_of
from kanode.paper.runs import Run


@dataclass(frozen=True, kw_only=True)
class SplineRun(Run):
    grid: int
    optimiser: kanode.Adam = kanode.Adam(epochs=1000)
    solver: kanode.Solver = kanode.Solver()
    shooting: kanode.Shooting = kanode.Shooting()
    polish: kanode.LevenbergMarquardt = kanode.LevenbergMarquardt()
    space: kanode.Grid = kanode.Grid(0, 1, 25)
    search: kanode.PySR = kanode.PySR()

    name = "splines/kan"
    cost = 0.2
    compute = evaluate = None


def grown(original, **new_fields):
    """The package's class as a later release might have it."""
    listed = [(name, object, getattr(original, name)) for name in SETTINGS_1[original.__name__]]
    added = [(name, object, default) for name, default in new_fields.items()]
    return make_dataclass(original.__name__, listed + added, frozen=True, module="kanode.later")


def test_a_key_is_what_the_first_release_made_it():
    assert SplineRun(grid=3).key == "splines/kan-seed0-1ea68fe46b"


@pytest.mark.parametrize("original", [kanode.Solver, kanode.Adam, kanode.Shooting])
def test_a_new_field_counts_only_when_it_is_used(original):
    later = grown(original, novelty=0)
    assert settings_of(later()) == settings_of(original())
    assert settings_of(later(novelty=1)) != settings_of(original())


def test_the_explicit_method_is_what_the_first_release_ran():
    later, first = grown(kanode.Solver, method="auto"), settings_of(kanode.Solver())
    assert settings_of(later(method="explicit")) == first != settings_of(later(method="implicit"))


def test_every_field_of_your_own_counts_even_at_its_default():
    @dataclass(frozen=True)
    class Adam(kanode.Adam):
        momentum: float = 0.9

    assert settings_of(Adam()) == settings_of(kanode.Adam()) | {"momentum": 0.9}
    run = SplineRun(grid=3)
    assert len({run.key, replace(run, grid=5).key, replace(run, optimiser=Adam()).key}) == 3
