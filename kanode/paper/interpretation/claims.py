"""The claims of Section III.1.2 and Appendix A."""

from functools import partial

import numpy as np

from kanode.paper import published
from kanode.paper.interpretation import measures, models
from kanode.paper.interpretation.experiments import PruningRun, hidden_nodes, law_search
from kanode.paper.interpretation.models import DENSE, FORMULA, MLP, SPARSE, SYMBOLIC, model_of
from kanode.paper.laws import coefficient_error, parsed
from kanode.paper.lotka_volterra.measures import MAP, field_error
from kanode.paper.lotka_volterra.problem import EQUATIONS, true_rate
from kanode.paper.results import Results
from kanode.paper.seeds import FIVE_SEEDS, SEEDS
from kanode.paper.study import Claim
from kanode.paper.verdicts import AGREES, CAPTURES, FAR, FITS, Threshold
from kanode.paper.wording import percentage


def off_orbit_ratio(results: Results, seed: int) -> float:
    model = model_of(MLP, results, seed)
    return field_error(model, "map") / field_error(model, "orbit")


def formula_share(results: Results, seed: int) -> float:
    typical = np.median(np.linalg.norm(true_rate(MAP), axis=-1))
    return field_error(model_of(FORMULA, results, seed)) / float(typical)


def _step_claim(name: str, better: str, worse: str, paper: str, region: str = "map") -> Claim:
    place = "inside the training orbit" if region == "inside" else "over the map"

    def ratio(results: Results, seed: int) -> float:
        old, new = (field_error(model_of(each, results, seed), region) for each in (worse, better))
        return old / new

    return _map_claim(
        name=name,
        statement=f"The {better} has a smaller error than the {worse} {place}.",
        paper=paper,
        quantity=f"The {worse}'s field error over the {better}'s",
        measure=ratio,
        threshold=Threshold(least=1),
        runs=lambda seed: [models.RUNS[each](seed) for each in (worse, better)],
        seeds=FIVE_SEEDS if better == SYMBOLIC else SEEDS,
    )


_pruning_claim = partial(
    Claim, runs=lambda seed: [PruningRun(seed=seed)], chapter="pruning", figure="fig-sparse-kan"
)
_formula_claim = partial(Claim, style=percentage, chapter="formulas")
_map_claim = partial(Claim, where="Figure 4(C)", chapter="generalisation", figure="fig-paper-4")

CLAIMS = [
    _pruning_claim(
        name="three-nodes",
        where="Figure 4(A)",
        statement="Training with the L1 penalty and pruning leaves three hidden nodes.",
        paper=str(published.PRUNED_WIDTH),
        quantity="Hidden nodes left by the scripts' rule",
        measure=lambda results, seed: hidden_nodes(model_of(SPARSE, results, seed)),
        threshold=Threshold(most=published.PRUNED_WIDTH),
        figure="fig-node-traffic",
    ),
    _pruning_claim(
        name="sparse-error",
        where="III.1.2",
        statement="The sparse KAN keeps much of the dense KAN's low error.",
        paper="no value",
        quantity="Relative error on the training data",
        measure=lambda results, seed: measures.training_error(model_of(SPARSE, results, seed)),
        style=percentage,
        threshold=Threshold(most=FITS),
        figure="pruning-table",
    ),
    _pruning_claim(
        name="straight-edges",
        where="Figure 4(B)",
        statement="A handful of the first layer's edges are straight lines.",
        paper=f"{published.STRAIGHT_EDGES} in Table A1",
        quantity=f"Edges of which a line explains {measures.STRAIGHT:.0%} of the variance",
        measure=lambda results, seed: measures.straight_edges(model_of(SPARSE, results, seed)),
        threshold=Threshold(least=published.STRAIGHT_EDGES),
    ),
    _formula_claim(
        name="edge-formulas",
        where="Figure 4(B)",
        statement="Formulas, one for each edge, capture the dynamics well.",
        paper="no value",
        quantity="Relative error of the worse rate on the orbit",
        measure=lambda results, seed: max(measures.orbit_errors(model_of(SYMBOLIC, results, seed))),
        threshold=Threshold(most=CAPTURES),
        runs=lambda seed: [models.RUNS[SYMBOLIC](seed)],
        seeds=FIVE_SEEDS,
        figure="fig-edge-formulas",
    ),
    _formula_claim(
        name="table-a1",
        where="Table A1",
        statement="The formulas, as printed, add up to the Lotka-Volterra field.",
        paper="twelve formulas",
        quantity="Relative error of the worse rate on the orbit",
        measure=lambda results, seed: max(
            measures.orbit_errors(models.papers_symbolic_kan(published.TABLE_A1))
        ),
        threshold=Threshold(most=CAPTURES),
        runs=None,
        figure="diff-7",
    ),
    _formula_claim(
        name="eq-13",
        where="Eq. 13",
        statement="Symbolic regression on the whole sparse KAN gives the true equations.",
        paper=percentage(coefficient_error(parsed(published.EQ_13), parsed(EQUATIONS))),
        quantity="Largest error of a coefficient",
        measure=lambda results, seed: law_search(seed).error(results),
        threshold=Threshold(most=AGREES),
        runs=lambda seed: [law_search(seed)],
        figure="eq-13-table",
    ),
    _map_claim(
        name="mlp-off-orbit",
        statement="The MLP is accurate on the training orbit and poor away from it.",
        paper="a plot",
        quantity="Its field error on the map over that on the orbit",
        measure=off_orbit_ratio,
        threshold=Threshold(least=FAR),
        runs=lambda seed: [models.RUNS[MLP](seed)],
    ),
    _step_claim("kan-generalises", DENSE, MLP, "much smaller"),
    _step_claim("kan-inside", DENSE, MLP, "substantially reduced", region="inside"),
    _step_claim("sparse-generalises", SPARSE, DENSE, "an overall improvement"),
    _step_claim("symbolic-generalises", SYMBOLIC, SPARSE, "remarkable in dx/dt, modest in dy/dt"),
    _map_claim(
        name="formula-generalises",
        statement="The formula for the whole field generalises almost perfectly.",
        paper="near-perfect",
        quantity="Its field error, as a share of the true field's median length",
        measure=formula_share,
        style=percentage,
        threshold=Threshold(most=AGREES),
        runs=lambda seed: [law_search(seed)],
    ),
]
