"""The report shows every part, keeps users' text as text, and forecasts honestly."""

import re
from html import escape

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kanode
from kanode.dynamics.formula import quoted
from kanode.report import Summary, figures, hold_out, write_report
from kanode.report.simulation import simulate

T = np.linspace(0, 4, 20)
DECAY = {"known": {"x": "-k*x"}, "progress": False}


def decay(change_at_end=0.0):
    return kanode.Trajectory(T, np.exp(-T) + change_at_end * (T[15] < T), names=["x"])


def test_the_forecast_never_sees_the_held_out_rows():
    honest, spoilt = hold_out(decay(), **DECAY), hold_out(decay(change_at_end=5), **DECAY)
    assert honest.kept == [16]
    assert_array_equal(*(each.simulations["formula"][0].curve for each in (honest, spoilt)))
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
    assert not re.search("<b>|<i>|<script|<link|href=", page)
    assert f"d`{escape(names[0])}`/dt" in page and escape(label) in page
    assert set(re.findall(r'src="([^,]*),', page)) == {"data:image/png;base64"}
    assert set(re.findall(r'alt="([^:]*):', page)) == {
        *("Data and simulation", "Residuals", "Phase portrait"),
        *("Forecast", "The front", "The network"),
    }


def test_the_plotted_residuals_are_data_minus_simulation():
    model, data = kanode.ODEModel(known={"x": "-x"}), decay(change_at_end=1)
    ((_, figure),) = figures.residual_panels([data], {"formula": simulate(model, [data])})
    assert figure.axes[0].lines[1].get_ydata() == pytest.approx([0] * 16 + [1] * 4, abs=1e-8)
