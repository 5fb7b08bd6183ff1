"""The report shows every part, keeps users' text as text, and forecasts honestly."""

import re
from html import escape

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kanode
from kanode.dynamics.formula import quoted
from kanode.model.findings import Candidate
from kanode.report import Summary, figures, hold_out, write_report
from kanode.report.canvas import Canvas
from kanode.report.names import in_order
from kanode.report.simulation import simulate

T = np.linspace(0, 4, 20)
DECAY = {"known": {"x": "-k*x"}, "progress": False}


def decay(change_at_end=0.0):
    return kanode.Trajectory(T, np.exp(-T) + change_at_end * (T[15] < T), names=["x"])


def test_the_forecast_never_sees_the_held_out_rows():
    honest, spoilt = hold_out(decay(), **DECAY), hold_out(decay(change_at_end=5), **DECAY)
    assert honest.kept == [16]
    assert_array_equal(*(each.simulations["formula"][0].curves["x"] for each in (honest, spoilt)))
    assert honest.errors["formula"] < 1e-4 < honest.errors["last value"]
    assert spoilt.errors["formula"] == pytest.approx(5 / decay(5).y.std(), rel=1e-3)
    model = honest.models["formula"]
    assert "forecasts the held-out data poorly" in str(Summary([decay(5)], model, None, spoilt))
    assert "poorly" not in str(Summary([decay()], model, None, honest))


def test_a_short_run_has_no_forecast():
    with pytest.raises(kanode.KanodeError, match="6 times"):
        hold_out(decay()[:5], **DECAY)


@pytest.mark.parametrize(("rate", "doubted"), [("q*x", False), ("-k*x^2", True)])
def test_a_formula_that_changes_without_the_last_rows_is_doubted(rate, doubted):
    forecast, law = hold_out(decay(), **DECAY), kanode.ODEModel(known={"x": rate})
    assert ("do not pin down" in str(Summary([decay()], law, law, forecast))) == doubted


def test_a_model_that_blows_up_still_gets_a_report(tmp_path):
    model = kanode.ODEModel(known={"x": "x^2"})
    model.result = model.result.with_findings(r2=-np.inf)
    write_report(tmp_path / "report.html", decay(), model)
    page = (tmp_path / "report.html").read_text()
    assert "<td>failed</td>" in page and page.count("<img") == 3


@pytest.mark.filterwarnings("error")
def test_a_whole_report_with_awkward_names(tmp_path):
    names, label = ["<b>x</b>", r"$\oops$"], "<script>alert(1)</script>"
    runs = [
        kanode.Trajectory(
            T, size * np.exp(-np.outer(T, [1, 0.3])), names, label=label, time_label="_$t^$"
        )
        for size in (1, 2)
    ]
    model = kanode.fit(runs, progress=False)
    law = kanode.find_formula(model, runs)
    known = {name: f"-k{i}*{quoted(name)}" for i, name in enumerate(names)}
    forecast = hold_out(runs, known=known, progress=False)
    write_report(tmp_path / "report.html", runs, model, law, forecast, title="<i>=1+1</i>")

    page = (tmp_path / "report.html").read_text()
    assert not re.search("<b>|<i>|<link|href=", page) and page.count("<script") == 1
    assert f"d`{escape(names[0])}`/dt" in page and escape(label) in page
    assert set(re.findall(r'src="([^,]*),', page)) == {"data:image/png;base64"}
    assert set(re.findall(r'alt="([^:]*):', page)) == {
        *("Data and simulation", "Residuals", "Phase portrait"),
        *("Forecast", "Other formulas", "The network"),
    }


def test_the_plotted_residuals_are_data_minus_simulation():
    model, data = kanode.ODEModel(known={"x": "-x"}), decay(change_at_end=1)
    (panel,) = figures.residual_panels(Canvas([data], []), {"formula": simulate(model, [data])})
    assert panel.figure.axes[0].lines[1].get_ydata() == pytest.approx([0] * 16 + [1] * 4, abs=1e-8)


def verdict(data, forecast=True):
    model = kanode.fit(data, **DECAY)
    return Summary([data], model, None, hold_out(data, **DECAY) if forecast else None).verdict()


def test_the_three_verdicts():
    noise = np.random.default_rng(0).normal(0, 0.01, len(T))
    good = kanode.Trajectory(T, np.exp(-T) + noise, ["x"])
    assert verdict(good).heading == "Trust this."
    assert verdict(good, forecast=False).heading == "Trust it only here."
    assert "x from" in verdict(kanode.Trajectory(T, 1 / (1 + T) ** 2 + 0.2, ["x"])).reason
    assert verdict(kanode.Trajectory(T, noise, ["x"])).heading == "No law was found."


def test_no_equation_is_shown_where_no_law_was_found(tmp_path):
    law = kanode.ODEModel(known={"x": "0"})
    law.result = law.result.with_findings(no_law="It is noise.", cautions=["It is noise."])
    write_report(tmp_path / "report.html", decay(), kanode.ODEModel(known={"x": "-x"}), law)
    page = (tmp_path / "report.html").read_text()
    assert "<math" not in page and "<button" not in page and page.count("It is noise.") == 1
    assert re.search("<h2>(.*?)</h2>", page)[1] == "No law was found."


def test_inputs_and_hidden_states_are_drawn(tmp_path):
    data = kanode.Trajectory(T, T - 1 + np.exp(-T), ["x"], np.ones(len(T)), ["u"])
    model = kanode.fit(data, known={"x": "v", "v": "u - k*v"}, progress=False)
    write_report(tmp_path / "report.html", data, model)
    page = (tmp_path / "report.html").read_text()
    assert 'alt="Input: u"' in page and 'alt="Hidden state: v"' in page and "(hidden)" in page


def test_every_run_fills_its_panel_and_every_state_has_a_portrait():
    names = list("abcdefgh")
    runs = [kanode.Trajectory(T + 45 * i, np.exp(-np.outer(T, range(8))), names) for i in range(9)]
    canvas = Canvas(runs, [])
    simulations = {"formula": simulate(kanode.ODEModel(known={n: f"-{n}" for n in names}), runs)}
    panels = [each for each in figures.fit_panels(canvas, simulations) if each.about == "h"]
    assert [label for each in panels for _, label in each.key] == [f"run {i + 1}" for i in range(9)]
    assert all(each.figure.axes[0].get_xlim()[1] < 5 for each in panels)
    portraits = " ".join(each.about for each in figures.phase_panels(canvas, simulations))
    assert set(portraits.split()) == {*names, "against"}


def test_names_that_a_plot_cannot_show_stay_apart_and_in_order():
    names = ["濃度", "الكتلة", "a" * 40 + " left", "a" * 40 + " right", "µg/L"]
    canvas = Canvas([kanode.Trajectory([0], [[1] * 5], names)], [])
    assert list(map(canvas.label, names)) == ["state 1", "state 2", "state 3", "state 4", "µg/L"]
    assert canvas.caption(names[0]) == "濃度 (state 1)"
    assert in_order("2*الكتلة - 3<b>") == "2*<bdi>الكتلة</bdi> - 3&lt;b&gt;"


def test_a_slight_fall_in_the_error_looks_slight():
    front = [Candidate({}, {}, size, error, "") for size, error in [(1, 1.0), (6, 0.89)]]
    (panel,) = figures.front_panels(Canvas([decay()], []), front)
    low, high = panel.figure.axes[0].get_ylim()
    assert high / low >= 100
