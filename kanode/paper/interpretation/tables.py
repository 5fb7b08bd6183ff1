"""Table A1, Eq. 13, and the numbers behind Figure 4. Each names the search that made it."""

from itertools import product

from pandas import DataFrame

from kanode.dynamics.formula import format_formula
from kanode.paper.interpretation import measures, models
from kanode.paper.interpretation.experiments import PruningRun, chosen_row, formula_run, law_of
from kanode.paper.results import Results


def pruning_table(results: Results, seeds: range) -> DataFrame:
    """A row for each spell of training. Round 0 is the dense network."""
    rows = []
    for seed in seeds:
        run = PruningRun(seed=seed)
        stages, widths = results[run].stages, measures.widths_by_round(results[run])
        for number, (stage, width) in enumerate(zip(stages, widths, strict=True)):
            threshold = "raised" if number > run.paper_rounds else "paper's" if number else "none"
            rows.append((seed, number, threshold, width, stage.epoch_count, stage.best_loss))
    return DataFrame(rows, columns=["seed", "round", "threshold", "nodes", "epochs", "loss"])


def table_a1(results: Results, seed: int = 0) -> DataFrame:
    rows = [
        (curve.layer + 1, curve.source_name, curve.target_name, format_formula(formula, 5), *rest)
        for curve, formula, *rest in models.chosen_edges(results, seed)
    ]
    return DataFrame(rows, columns=["layer", "from", "to", "formula", "relative error", "search"])


def eq_13_table(results: Results, seeds: range) -> DataFrame:
    """A row for each search and seed, before and after the refit."""
    rows = []
    for search, seed, refit in product(["PySR", "sparse"], seeds, ["before", "after"]):
        if result := results.get(formula_run(seed, pysr=search == "PySR")):
            law = law_of(result, refit)
            found, extra = measures.coefficients(law)
            rows.append(
                {"search": search, "seed": seed, "refit": refit, **found}
                | {"worst error": measures.worst_error(found), "extra terms": extra}
                | {f"d{name}/dt": format_formula(rate) for name, rate in law.equations.items()}
                | {"terms proposed by": chosen_row(result)["search"]}
            )
    return DataFrame(rows)


def generalisation_table(results: Results, seeds: range) -> DataFrame:
    """Each model's field error on the training orbit, inside it, and over the whole map."""
    rows = []
    for seed in seeds:
        searches = models.searches(results, seed)
        for name, model in models.five_models(results, seed).items():
            errors = {region: measures.field_error(model, region) for region in measures.REGIONS}
            rows.append({"model": name, "seed": seed, **errors, "search": searches.get(name, "")})
    return DataFrame(rows)
