"""A small model of each kind that can be saved, and the files that keep the format fixed.

``python tests/saved_models.py`` writes any that the present format's folder of fixtures lacks.
It never replaces one: those files stand for the models that users have already saved.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import sympy

from kanode import KAN, MLP, Constant, Grid, ODEModel, Trajectory, fit
from kanode.dynamics.field import Scaling
from kanode.dynamics.formula import parse_formula
from kanode.model.findings import Candidate
from kanode.model.result import FitResult
from kanode.records import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
TIMES = np.linspace(0, 0.5, 4)


def kan(*widths, **options):
    return KAN(widths, 3, init_scale=1, seed=1, **options)


def formula_with_findings():
    law = {"hare": "a*hare - b*hare*`lynx (k)`", "lynx (k)": "sin(hare)/3 - sqrt(`lynx (k)`)"}
    model = ODEModel(known=law, constants={"b": 0.1 + 0.2, "a": 1 / 3})
    small = {"hare": parse_formula("-0.125*hare"), "lynx (k)": sympy.Integer(0)}
    model.result = model.result.with_findings(
        r2=0.97,
        network_r2=-np.inf,
        standard_errors={"a": 0.01, "b": np.inf},
        front=[
            Candidate(small, small, 1, 0.5, "PySR"),
            Candidate(model.equations, small, 2, 0.03, "sparse, network", chosen=True),
        ],
        cautions=["R² is not everything."],
        notes={"time": "days since 1978-01-22", "time_span": [0, 13.5]},
    )
    return model


def known_plus_learned():
    shift, spread = np.array([1.0, 2, 3, 0]), np.array([2.0, 3, 4, 5])
    model = ODEModel(
        kan(4, 2, 1),
        known={"x": "v", "v": "-k*x + force"},
        constants={"k": 4.0},
        input_names=["force"],
        learned=["v"],
        time_dependent=True,
        scaling=Scaling(shift, spread, rate=np.array([0.5])),
    )
    model.result = FitResult(seen=np.array([[-9.0, -8, -7], [7, 8, 9]]))
    return model


def on_a_grid():
    grid = Grid(0, 2, 5, ("dirichlet", "neumann"))
    return ODEModel(kan(1, 1), known={"u": "D*u_xx - x*u_x"}, constants={"D": 0.1}, grid=grid)


def complex_states():
    model = ODEModel(kan(2, 2), known={"z": "1j*w*z"}, constants={"w": 2.0}, complex_states=True)
    model.result = FitResult(starts=np.array([[1 - 2j], [0.5j]]))
    return model


def hidden_state():
    model = ODEModel(kan(2, 2, 2), names=["x", "h1"])
    model.result = FitResult(np.array([[1.0, 0.25], [2.0, -0.5]]), hidden=("h1",))
    return model


def local_products():
    grid = Grid(0, 2, 6, order=4)
    return ODEModel(kan(2, 2, 1, multiply=[2, 0]), arguments=["u", "u_x"], grid=grid)


def swish_with_held_input():
    network, law = MLP([2, 3, 1], activation="swish", init_scale=1), "max(f - 0.9, 0)*step(t - 0.2)"
    return ODEModel(network, known=law, input_names=["f"], interpolate="held")


def fitted_per_run():
    t, noise = np.arange(8.0), np.random.default_rng(0).normal(0, 0.01, 8)
    runs = [Trajectory(t, np.exp(-rate * t) + noise) for rate in (0.2, 0.5)]
    return fit(runs, known="-k*u", constants={"k": Constant(per_run=True)}, progress=False)


# Each kind's model, and a start to simulate it from.
KINDS = {
    "rbf": (lambda: ODEModel(kan(2, 3, 2, rbf_width="paper")), [1, 0.5]),
    "bspline": (lambda: ODEModel(kan(2, 2, 2, basis="bspline", normaliser="softsign")), [1, 0.5]),
    "mlp": (lambda: ODEModel(MLP([2, 3, 3, 2], init_scale=1), names=["x", "y"]), [1, 0.5]),
    "formula": (formula_with_findings, [1, 2]),
    "known-plus-learned": (known_plus_learned, [1, 0]),
    "grid": (on_a_grid, [1, 0.8, 0.5, 0.3, 0.2]),
    "complex": (complex_states, [1 + 0.5j]),
    "hidden": (hidden_state, [1]),
    "local-products": (local_products, [1, 0.8, 0.5, 0.3, 0.2, 0.6]),
    "swish-held": (swish_with_held_input, [1]),
    "per-run": (fitted_per_run, [1]),
}


def simulation(model, kind):
    inputs = np.cos(TIMES) if model.input_names else None
    return model.to_real(model.simulate(KINDS[kind][1], TIMES, inputs))


def description(model):
    """All that a user can read from a model, apart from its weights, as plain values."""

    def listed(array):
        return None if array is None else np.asarray(array).tolist()

    def written(equations):
        return {name: sympy.sstr(rate, full_prec=True) for name, rate in equations.items()}

    front = [
        [written(each.equations), written(each.before_refit), each.size, each.error]
        + [each.search, each.chosen]
        for each in model.front
    ]
    plain = "names input_names learned hidden named time_dependent complex_states constants"
    facts = {name: getattr(model, name) for name in plain.split()} | {
        "network": getattr(model.network, "settings", None),
        "roles": [model.arguments, model.interpolate, model.result.runs],
        "formulas": written(model.formulas),
        "grid": model.grid and asdict(model.grid),
        "scaling": model.scaling and list(map(listed, model.scaling)),
        "seen": listed(model.seen),
        "starts": None if model.starts is None else listed(model.to_real(model.starts)),
        "findings": vars(model.findings) | {"front": front},
    }
    return json.loads(json.dumps(facts))


def known_in(described, expected):
    """The part of a description that an older one has too. Later formats only add keys."""
    if not isinstance(expected, dict) or not isinstance(described, dict):
        return described
    return {key: known_in(described[key], value) for key, value in expected.items()}


if __name__ == "__main__":
    for kind, (build, _) in KINDS.items():
        path = FIXTURES / f"format-{FORMAT_VERSION}" / f"{kind}.safetensors"
        if not path.exists():
            model = build()
            model.save(path)
            expected = description(model) | {"simulation": simulation(model, kind).tolist()}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            print(f"Wrote {path}")
