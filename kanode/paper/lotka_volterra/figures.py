"""Figure 3, panel by panel, and the figures of our controls."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas import DataFrame

from kanode.paper import published
from kanode.paper.lotka_volterra import controls, measures, scaling
from kanode.paper.lotka_volterra.experiments import NETWORKS, TUNING_RATES, kan_run, mlp_run
from kanode.paper.lotka_volterra.problem import SEEN, START, TIMES, TRAINING_END, truth
from kanode.paper.results import Results
from kanode.paper.runs import Result
from kanode.paper.statistics import spread
from kanode.plots.style import (
    GREEN,
    GREY,
    INK,
    KAN_COLOUR,
    MLP_COLOUR,
    ORANGE,
    PALE,
    PURPLE,
    blank,
    styled,
    subplots,
)

COLOURS = {"KAN": KAN_COLOUR, "MLP": MLP_COLOUR}
LOOKS = dict(zip(NETWORKS, [(KAN_COLOUR, "o"), (MLP_COLOUR, "s"), (ORANGE, "^")], strict=True))


@styled()
def figure3(results: Results, seeds: range) -> Figure:
    """Panels A and B show the first seed, and panel C all of them."""
    figure = blank(height=8.4)
    rows = figure.add_gridspec(3, 1, height_ratios=[2.4, 2.5, 3.5])
    top, middle, bottom = (figure.add_subfigure(rows[row]) for row in range(3))
    kan, mlp = results[kan_run(seeds[0])], results[mlp_run(seeds[0])]
    draw_forecast(top.subplots(), kan)
    draw_histories(middle.subplots(1, 2, sharey=True), kan, mlp)
    draw_scaling(bottom.subplots(), scaling.table1(results, seeds))
    return figure


def draw_forecast(ax: Axes, kan: Result) -> None:
    t = np.linspace(0, TIMES[-1], 700)
    simulated = kan.model.solve(np.array(START), t, np.empty((len(t), 0)))
    ax.axvspan(0, TRAINING_END, color=PALE, alpha=0.5, lw=0)
    for state, (name, colour) in enumerate({"prey, $x$": GREEN, "predators, $y$": PURPLE}.items()):
        data = truth().y[:, state]
        ax.plot(t, simulated[:, state], color=colour, label=name)
        ax.plot(TIMES[SEEN], data[SEEN], "o", color=INK, ms=2.5, label="training data" * state)
        unseen: Any = {"mfc": "none", "mew": 0.6, "ms": 3, "label": "test data" * state}
        ax.plot(TIMES[~SEEN], data[~SEEN], "o", color=INK, **unseen)
    ax.set(xlabel="Time $t$", ylabel="Population", xlim=(0, TIMES[-1]), ylim=(0, 8.8))
    ax.set_title("(A) The KAN-ODE's solution (lines) and the data")
    ax.legend(ncols=4, loc="upper center", borderaxespad=0, columnspacing=1.2)


def draw_histories(axes: Any, kan: Result, mlp: Result) -> None:
    panels = {"KAN": ("(B1) KAN-ODE", kan), "MLP": ("(B2) Neural ODE", mlp)}
    for ax, (network, (title, result)) in zip(axes, panels.items(), strict=True):
        stage, size = result.stage, measures.parameter_count(result)
        ax.semilogy(stage.test_epochs / 1000, stage.test_loss, color=GREY, lw=0.6, label="test")
        ax.semilogy(
            stage.epochs / 1000, stage.loss, color=COLOURS[network], lw=0.6, label="training"
        )
        paper = getattr(published.LV_TRAIN_LOSS, network.lower())
        ax.axhline(paper, color=INK, ls="--", lw=1, label="paper's best")
        ax.set(title=f"{title}, {size} parameters", xlabel="Thousands of epochs", ylim=(3e-8, 3e3))
        ax.legend(ncols=3, loc="upper right", borderaxespad=0, columnspacing=0.8, handlelength=1.2)
    axes[0].set_ylabel("Mean squared error")


def draw_scaling(ax: Axes, table: DataFrame) -> None:
    families = {
        "KAN": table[table.network == "KAN"],
        scaling.SHALLOW: table[(table.network == "MLP") & (table.depth == 2)],
        scaling.DEEP: table[table.depth == 3],
    }
    for (label, rows), (colour, marker) in zip(families.items(), LOOKS.values(), strict=True):
        bars = [rows["median"] - rows.low, rows.high - rows["median"]]
        points: Any = {"marker": marker, "color": colour, "ms": 5}
        ax.errorbar(rows.parameters, rows["median"], bars, lw=1, label=label, **points)
        ax.plot(rows.parameters, rows.paper, mfc="none", ls="none", **points)
    ax.plot([], [], "o", color=INK, mfc="none", ms=5, label="hollow: the paper")
    guides = {published.KAN_SLOPE: (45, 160, 3e-5), published.MLP_SLOPE: (150, 900, 1.5e-3)}
    for slope, (first, last, height) in guides.items():
        end = height * (last / first) ** slope
        ax.plot([first, last], [height, end], ":", color=INK, lw=1.2)
        ax.text(last * 1.04, end, f"$P^{{{slope}}}$", va="center")
    ax.set(xscale="log", yscale="log", xlabel="Parameters $P$", ylabel="Best training loss")
    ax.set_xticks([30, 100, 300, 1000], ["30", "100", "300", "1000"])
    ax.set(xlim=(24, 1300), title="(C) Scaling: median and interval over the seeds")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=1)


@styled()
def tuning_figure(table: DataFrame) -> Figure:
    """Each network's scores at each rate, from `controls.tuning_table`."""
    figure, axes = subplots(1, 3, height=3, sharex=True)
    for ax, score in zip(axes, ["training loss", "test loss", "field error"], strict=True):
        for shift, (network, (colour, marker)) in enumerate(LOOKS.items(), start=-1):
            by_rate = table[table.network == network].groupby("rate")[score]
            middle, low, high = np.transpose([spread(values) for _, values in by_rate])
            x = np.arange(len(TUNING_RATES)) + 0.12 * shift
            ax.semilogy(x, middle, marker=marker, color=colour, lw=1, label=network)
            ax.vlines(x, low, high, color=colour, lw=1)
        ax.set(title=score.capitalize(), xlabel="Adam's rate")
    ax.set_xticks(range(len(TUNING_RATES)), [f"{rate:g}" for rate in TUNING_RATES])
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


@styled()
def race_figure(results: Results, seeds: range) -> Figure:
    """The best loss so far against time, and what each run's fit is worth as a forecast."""
    figure, (races, finishes) = subplots(2, 3, height=5.4, sharex="row", sharey="row")
    for recipe, race, finish in zip(controls.RECIPES, races, finishes, strict=True):
        for style, (network, (colour, marker)) in zip(["-", "--", ":"], LOOKS.items(), strict=True):
            runs = [controls.race(seed)[network, recipe] for seed in seeds]
            trained = results.of(runs)
            for run, result in zip(runs, trained, strict=True):
                seconds = (result.stage.epochs + 1) * measures.epoch_seconds(results, run)
                best = np.minimum.accumulate(result.stage.loss)
                race.loglog(seconds, best, style, color=colour, lw=1)
            losses = [(each.loss, measures.forecast_loss(each)) for each in trained]
            finish.loglog(*np.transpose(losses), marker, color=colour, ms=5, label=network)
        race.axhline(controls.PAPER_LOSS, color=INK, lw=0.6)
        race.set(title=recipe, xlabel="Processor seconds", xlim=(2e-3, 40))
        finish.set(xlabel="Training loss", xticks=[1e-10, 1e-5, 1])
    races[0].text(3e-3, controls.PAPER_LOSS / 8, "the paper's KAN", fontsize=9)
    races[0].set_ylabel("Best training loss so far")
    finishes[0].set_ylabel("Test loss")
    figure.legend(*finish.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
