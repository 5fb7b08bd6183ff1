"""The claims of Section III.1.2 and Appendix A, and the rules that judge them."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from pandas import DataFrame

from kanode.model.edge_curves import edge_curves
from kanode.model.pruning import prune
from kanode.paper import published
from kanode.paper.interpretation import measures, models
from kanode.paper.interpretation.experiments import PruningRun, hidden_nodes
from kanode.paper.interpretation.models import MODELS
from kanode.paper.interpretation.tables import generalisation_table
from kanode.paper.lotka_volterra.experiments import kan_run
from kanode.paper.lotka_volterra.problem import training_data, true_rate
from kanode.paper.results import Results
from kanode.paper.runs import Run
from kanode.paper.statistics import Spread, spread
from kanode.paper.study import Claim, Finding, verdict
from kanode.training.scores import simulated_r_squared


def most(successes: Sequence[bool]) -> bool:
    return 2 * sum(successes) > len(successes)


def searched(results: Results, seeds: range, *names: str) -> str:
    """The searches behind the named models, to end a finding with."""
    used = {models.searches(results, seed).get(name) for seed in seeds for name in names}
    return "".join(f"; {search} search" for search in sorted(filter(None, used)))


def judge_pruning(results: Results, seeds: range) -> Finding:
    runs, width = results.of(models.pruning_runs(seeds)), published.PRUNED_WIDTH
    text, scripts = (
        [hidden_nodes(prune(run.stages[0].model, training_data(), rule=rule)) for run in runs]
        for rule in ("either", "both")
    )
    arrived = [measures.got_there(run) for run in runs]
    ours = (
        f"nodes after one round: {spread(text):.0f} by the text's rule, {spread(scripts):.0f} by "
        f"the scripts'; {sum(arrived)} of {len(runs)} seeds reach {width} within "
        f"{PruningRun.paper_rounds} rounds"
    )
    return Finding(ours, verdict(most([nodes <= width for nodes in scripts]), any(arrived)))


def judge_size(results: Results, seeds: range) -> Finding:
    run = results[PruningRun(seed=seeds[0])]
    dense, sparse = (len(stage.model.get_vector()) for stage in (run.stages[0], run.stage))
    ratio = dense / sparse
    return Finding(f"{dense} to {sparse}: {ratio:.1f} times", verdict(ratio >= 3.5, ratio >= 3))


def judge_sparse_loss(results: Results, seeds: range) -> Finding:
    runs = results.of(models.pruning_runs(seeds))
    sparse = spread([run.loss for run in runs])
    dense = spread([results[kan_run(seed)].loss for seed in seeds])
    r2 = spread([simulated_r_squared(run.model, [training_data()]) for run in runs])
    ours = f"training loss {sparse:.1e}, against the dense KAN's {dense:.1e}; R² {r2:.4f}"
    return Finding(ours, verdict(sparse.median <= 10 * dense.median, r2.median >= 0.999))


def judge_symbolic_kan(results: Results, seeds: range) -> Finding:
    def scores(pysr: bool) -> Spread:
        symbolic = [models.symbolic_model(results, seed, pysr) for seed in seeds]
        return spread([simulated_r_squared(model, [training_data()]) for model in symbolic])

    r2 = scores(pysr=True)
    ours = f"R² {r2:.3f}{searched(results, seeds, 'symbolic KAN')}. "
    ours += f"A longer search may do better. With our own: {scores(pysr=False):.3f}"
    return Finding(ours, verdict(r2.median >= 0.99, r2.median >= 0.9))


def judge_straight_edges(results: Results, seeds: range) -> Finding:
    curves = [edge_curves(models.sparse_kan(results, seed), training_data()) for seed in seeds]
    counts = spread([sum(measures.is_straight(c) for c in each if not c.layer) for each in curves])
    return Finding(f"{counts:.0f} of 6", verdict(counts.median >= 3, counts.median >= 1))


def judge_eq_13(results: Results, seeds: range) -> Finding:
    before, after = (
        [measures.coefficients(models.whole_formula(results, seed, refit)) for seed in seeds]
        for refit in ("before", "after")
    )
    errors, refitted = ([measures.worst_error(found) for found, _ in x] for x in (before, after))
    clean = np.array([not extra for _, extra in before])
    ours = (
        f"just the true terms on {clean.sum()} of {len(seeds)} seeds; worst coefficient off by "
        f"{spread(errors):.1%}, and by {spread(refitted):.4%} after our refit"
    )
    close, near = (most(list(clean & np.less_equal(errors, limit))) for limit in (0.03, 0.1))
    return Finding(ours + searched(results, seeds, "formula"), verdict(close, near))


def field_errors(results: Results, seeds: range, region: str = "map") -> DataFrame:
    """A row for each seed and a column for each model."""
    return generalisation_table(results, seeds).pivot(index="seed", columns="model", values=region)


def judge_order(results: Results, seeds: range) -> Finding:
    medians = field_errors(results, seeds).median()
    steps = sum(medians[better] < medians[worse] for worse, better in pairwise(MODELS))
    ours = ", ".join(f"{name} {medians[name]:.2g}" for name in MODELS)
    ours += f": {steps} of 4 steps hold{searched(results, seeds, *MODELS)}"
    return Finding(ours, verdict(steps == 4, steps == 3))


def judge_step(results: Results, seeds: range, better: str, worse: str, region: str) -> Finding:
    errors = field_errors(results, seeds, region)
    wins, new, old = errors[better] < errors[worse], spread(errors[better]), spread(errors[worse])
    ours = f"{new:.2g} against {old:.2g}; lower on {wins.sum()} of {len(seeds)} seeds"
    ours += searched(results, seeds, better)
    lower = new.median < old.median
    return Finding(ours, verdict(lower and wins.mean() >= 0.8, lower))


def judge_mlp(results: Results, seeds: range) -> Finding:
    on, off = (spread(field_errors(results, seeds, region)["MLP"]) for region in ("orbit", "map"))
    ratio = off.median / on.median
    return Finding(f"{on:.2g} on the orbit, {off:.2g} on the map", verdict(ratio >= 10, ratio >= 3))


def judge_formula_map(results: Results, seeds: range) -> Finding:
    typical = np.median(np.linalg.norm(true_rate(measures.MAP), axis=-1))
    share = spread(field_errors(results, seeds)["formula"] / typical)
    ours = f"{share:.1%} of the true field's median length{searched(results, seeds, 'formula')}"
    return Finding(ours, verdict(share.median <= 0.03, share.median <= 0.1))


def judge_table_a1(results: Results, seeds: range) -> Finding:
    tables = published.TABLE_A1, published.TABLE_A1_CORRECTED
    printed, corrected = (measures.orbit_rms(models.papers_symbolic_kan(each)) for each in tables)
    limit = 0.2 * np.sqrt(np.mean(true_rate(training_data().y) ** 2, axis=0))
    ours = (
        f"RMS error of dx/dt on the orbit: {printed[0]:.2f} as printed, {corrected[0]:.2f} with "
        f"the sign of one cubic term reversed; the limit is {limit[0]:.2f}"
    )
    return Finding(ours, verdict(all(printed <= limit), all(corrected <= limit)))


def with_dense(seeds: range) -> list[Run]:
    return [*models.pruning_runs(seeds), *map(kan_run, seeds)]


def step_claim(better: str, worse: str, paper: str, region: str = "map") -> Claim:
    place = "inside the training orbit" if region == "inside" else "over the map"
    return Claim(
        where="Figure 4(C)",
        statement=f"The {better} has a smaller error than the {worse} {place}.",
        paper=paper,
        rule="Replicated if its field error is lower in the median over seeds, and on four seeds "
        "in five; partly if only in the median.",
        runs=models.all_runs,
        judge=partial(judge_step, better=better, worse=worse, region=region),
    )


CLAIMS = [
    Claim(
        where="Figure 4(A)",
        statement="Training with the L1 penalty and pruning leaves [2,3,5],[3,2,5].",
        paper=f"{published.PRUNED_WIDTH} hidden nodes",
        rule="Replicated if one round leaves at most 3 nodes on most seeds, by the scripts' rule, "
        "which removes more than the text's; partly if any seed gets there within four rounds.",
        runs=models.pruning_runs,
        judge=judge_pruning,
    ),
    Claim(
        where="III.1.2",
        statement="The sparse KAN is nearly four times smaller than the dense one.",
        paper=f"{published.PRUNED_PARAMETERS} parameters; nearly 4 times",
        rule="Replicated if the parameter count falls at least 3.5 times; partly if 3 times.",
        runs=models.pruning_runs,
        judge=judge_size,
    ),
    Claim(
        where="III.1.2",
        statement="The sparse KAN keeps much of the dense KAN's low error.",
        paper="no value given",
        rule="Replicated if its median training loss is within 10 times the dense KAN's; partly "
        "if its median simulated R² on the training window is at least 0.999.",
        runs=with_dense,
        judge=judge_sparse_loss,
    ),
    Claim(
        where="Figure 4(B)",
        statement="Twelve formulas, one for each edge, capture the dynamics well.",
        paper="no value given",
        rule="Replicated if the median simulated R² on the training window is at least 0.99, "
        "with no refit; partly if at least 0.9.",
        runs=models.edge_runs,
        judge=judge_symbolic_kan,
    ),
    Claim(
        where="Figure 4(B)",
        statement="A handful of the first layer's edges are straight lines.",
        paper=f"{published.STRAIGHT_EDGES} of 6 in Table A1",
        rule="An edge is straight if a line explains 99% of its variance. Replicated if the median "
        "count is at least 3; partly if at least 1.",
        runs=models.pruning_runs,
        judge=judge_straight_edges,
    ),
    Claim(
        where="Eq. 13",
        statement="Symbolic regression on the whole sparse KAN gives the true equations.",
        paper=", ".join(f"{value:.3f}" for value in published.EQ_13_COEFFICIENTS.values()),
        rule="Replicated if most seeds give just the four true terms, each within 3% before any "
        "refit; partly if within 10%.",
        runs=models.formula_runs,
        judge=judge_eq_13,
    ),
    Claim(
        where="Figure 4(C)",
        statement="Each model generalises better than the one before it.",
        paper=", then ".join(MODELS),
        rule="The field error is the median length of the error in the rate, over the map. "
        "Replicated if its median over seeds falls at all four steps; partly if at three.",
        runs=models.all_runs,
        judge=judge_order,
    ),
    Claim(
        where="Figure 4(C)",
        statement="The MLP is accurate on the training orbit and poor away from it.",
        paper="near zero on it, significant elsewhere",
        rule="Replicated if its median field error on the map is 10 times that on the orbit; "
        "partly if 3 times.",
        runs=models.all_runs,
        judge=judge_mlp,
    ),
    step_claim("dense KAN", "MLP", "much smaller"),
    step_claim("dense KAN", "MLP", "substantially reduced", region="inside"),
    step_claim("sparse KAN", "dense KAN", "an overall improvement"),
    step_claim("symbolic KAN", "sparse KAN", "remarkable in dx/dt, modest in dy/dt"),
    Claim(
        where="Figure 4(C)",
        statement="The formula for the whole field generalises almost perfectly.",
        paper="near-perfect",
        rule="Replicated if its median field error, before any refit, is at most 3% of the true "
        "field's median length on the map; partly if at most 10%.",
        runs=models.all_runs,
        judge=judge_formula_map,
    ),
    Claim(
        where="Table A1",
        statement="The printed formulas add up to the Lotka-Volterra field.",
        paper="twelve formulas",
        rule="Replicated if each rate's RMS error on the orbit is at most a fifth of its RMS "
        "value; partly if that needs the sign that the authors' scripts have.",
        runs=lambda seeds: [],
        judge=judge_table_a1,
    ),
]
