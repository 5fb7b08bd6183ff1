import numpy as np
import pytest
import sympy
import torch

import kanode
from kanode.dynamics.field import Scaling
from kanode.model.edge_curves import edge_curves
from kanode.symbolic.edges import choose_formulas, edge_formulas, symbolic_kan

T = np.linspace(0, 1, 15)
WAVES = np.sin(np.outer(T, np.arange(1, 9)))
SCALING = Scaling(np.array([150, 0, 0.5, 0.5]), np.array([50, 1e-2, 1, 2]), np.array([3.0]))
CASES = {
    "three layers": ([2, 3, 2, 2], {"names": ["x", "n1"]}, {"y": WAVES[:, :2]}),
    "scaled, with an input, the time and a known term": (
        [4, 2, 1],
        {
            "names": ["S", "conc (mg/L)"],
            "input_names": ["I"],
            "time_dependent": True,
            "known": {"S": "-k*S", "conc (mg/L)": "-`conc (mg/L)`"},
            "constants": {"k": 0.1},
            "learned": ["S"],
            "scaling": SCALING,
        },
        {"y": WAVES[:, :2] * [50, 1e-2] + [150, 0], "inputs": T**2},
    ),
    "a grid": ([1, 1], {"known": "0.1*u_xx", "grid": kanode.Grid(0, 1, 8)}, {"y": WAVES}),
    "two layers": ([1, 2, 1], {}, {"y": WAVES[:, 0]}),
}


def problem(case, basis="rbf"):
    widths, options, columns = CASES[case]
    network = kanode.KAN(widths, grid=3, basis=basis, init_scale=0.5)
    return kanode.ODEModel(network, **options), kanode.Trajectory(T, **columns)


def polynomial(curve):
    fit = np.polynomial.Polynomial.fit(curve.x, curve.y, 6)
    shift, factor = fit.mapparms()
    z = shift + factor * sympy.Symbol(curve.source_name)
    return sum(value * z**power for power, value in enumerate(fit.coef))


@pytest.mark.parametrize("case", list(CASES)[:3])
def test_close_formulas_assemble_into_the_same_field(case):
    model, data = problem(case)
    curves = edge_curves(model, data)
    edges = choose_formulas(curves, [[polynomial(each)] for each in curves], "polynomial", 0)
    symbolic = symbolic_kan(model, edges)
    assert symbolic.network is None and symbolic.engine().name == "compiled"
    assert symbolic.constants == model.constants
    point = data.y, T, data.inputs if data.input_names else None
    np.testing.assert_allclose(symbolic.rate(*point), model.rate(*point), atol=2e-3)


@pytest.mark.parametrize(("case", "basis"), [("a grid", "bspline"), ("two layers", "rbf")])
def test_the_built_in_search_gives_a_model_that_simulates_and_saves(case, basis, tmp_path):
    model, data = problem(case, basis)
    edges = edge_formulas(model, data)
    assert {edge.search for edge in edges} == {"sparse"}
    symbolic_kan(model, edges).save(tmp_path / "symbolic.safetensors")
    symbolic, start = kanode.load(tmp_path / "symbolic.safetensors"), data.y[7]
    expected = model.simulate(start, T / 4)
    change = np.abs(expected - start).max()
    np.testing.assert_allclose(symbolic.simulate(start, T / 4), expected, atol=0.03 * change)


def test_the_simplest_formula_within_the_tolerance_wins_unless_it_has_a_pole():
    model, data = problem("a grid")
    curve, u = edge_curves(model, data)[0], sympy.Symbol("u")
    curve = curve._replace(y=curve.x + 1e-3 * curve.x**2)
    front = [u + 1e-12 / (u - 0.123), u, u + 1e-3 * u**2]
    assert choose_formulas([curve], [front], "mine")[0].formula == front[1]
    assert choose_formulas([curve], [front], "mine", tolerance=0)[0].formula == front[2]


def test_refusals_name_the_cause():
    model, data = problem("three layers")
    edges = choose_formulas(edge_curves(model, data), [[]] * 16, "none")
    with pytest.raises(kanode.KanodeError, match="not the edges"):
        symbolic_kan(model, edges[1:])
    with_code = kanode.ODEModel(model.network, known=lambda t, u: torch.sin(u))
    with pytest.raises(kanode.KanodeError, match="known term as a formula"):
        symbolic_kan(with_code, edges)
