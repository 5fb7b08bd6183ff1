"""Terms outside the fixed list, and data too coarse for a spline."""

import numpy as np
import pytest
import sympy

import kanode
from benchmarks import chaos, laws
from benchmarks.law_cases import Case
from kanode.fitting.coarse import surveys_of
from kanode.symbolic.compounds import COMPOUNDS
from kanode.symbolic.growth import grown_terms
from kanode.symbolic.structure import Structure, structures
from kanode.symbolic.terms import Term

POINTS = np.random.default_rng(0).uniform([2, 0.3, 1], [3, 1.3, 2], (80, 3))


def test_a_compound_is_the_same_curve_in_numpy_and_in_sympy():
    variables, symbols = POINTS[np.argsort(POINTS[:, 0])].T[:2], sympy.symbols("x y")
    for name, shape in COMPOUNDS.items():
        term = Term((), name, (0, 1)[: shape.variables])
        inner = shape.guesses(*variables[: shape.variables])[0]
        assert term.allows(inner), name
        formula = term.apply(sympy, symbols, inner).xreplace(
            dict(zip(symbols, variables[:, 0], strict=True))
        )
        assert float(formula) == pytest.approx(term.apply(np, variables, inner)[0]), name


def test_structure_tells_what_matters_what_bends_and_what_separates():
    def rates(points):
        x, y, z = points.T
        return np.column_stack([np.sin(2 * x) + y, x * z, y / (x + y)])

    assert structures([rates], POINTS) == [
        Structure([0, 1], [0], []),
        Structure([0, 2], [], [(0, 2)]),
        Structure([0, 1], [0, 1], [(0, 1)]),
    ]


def test_the_constants_of_a_grown_term_are_tuned():
    x, y, _ = POINTS.T
    rate, structure = 3 * x**-0.8 * y**1.4 - y, Structure([0, 1], [0, 1], [(0, 1)])
    term, inner = grown_terms(POINTS.T, rate, np.ones(len(x)), structure, 0.0)[0]
    assert term.apply(np, POINTS.T, inner) == pytest.approx(x**-0.8 * y**1.4, rel=1e-4)


@pytest.mark.parametrize("sampling", laws.SAMPLINGS.values(), ids=laws.SAMPLINGS)
def test_a_law_outside_the_list_holds_far_from_its_data(sampling):
    case = Case({"x": "y", "y": "-2*x/sqrt(0.5 + x**2) - 0.1*y"}, [(0.5, 4), (0.2, 2)], 8)
    runs, _, _ = laws.measured(case, sampling)
    law = kanode.find_formula(kanode.fit(runs), runs)
    assert law.rate([50, 0])[1] == pytest.approx(-2, rel=0.05)


def test_chaos_between_far_rows_is_not_taken_for_noise():
    rates = ["-x_0 + x_1 + x_1*x_2", "-x_0 - x_1 + 0.4*x_0*x_2", "x_2 - 0.3*x_0*x_1"]
    flow = {"equations": rates, "start": [1, -1, 1], "period": 2.3}
    data, states, true_rates = chaos.measured(flow, chaos.SAMPLINGS["sparse"])
    model = kanode.fit(data)
    assert surveys_of(model, [data], None, None)[0].noise < 0.05
    assert chaos.rate_error(model, states, true_rates) < 0.1


def test_noise_is_not_taken_for_chaos():
    data = kanode.Trajectory(range(100), np.random.default_rng(0).normal(size=(100, 2)))
    model = kanode.ODEModel(known=dict.fromkeys(data.names, 0))
    assert surveys_of(model, [data], None, None)[0].noise > 0.8
