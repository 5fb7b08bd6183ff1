import numpy as np
import pytest
import sympy

import kanode
from kanode.model.result import FitResult
from kanode.symbolic.ensemble import Ensemble, measurement_noise, percentile_band, split_terms

T = np.linspace(0, 5, 40)
TRUTH = 1 + 4 * np.exp(-0.8 * T)  # Cooling: du/dt = 0.8 - 0.8 u.
NOISY = TRUTH + 0.03 * np.random.default_rng(0).standard_normal(len(T))
DATA = kanode.Trajectory(T, NOISY, names=["u"])
KNOWN = {"known": {"u": "a - b*u"}, "progress": False}


@pytest.fixture(scope="module")
def ensemble():
    return kanode.fit_ensemble(DATA, 5, jobs=1, progress=False)


def test_members_find_the_law_and_differ(ensemble):
    terms = ensemble.terms().set_index("term")
    assert terms.loc["u", "share"] >= 0.8 and terms.loc["1", "share"] >= 0.8
    assert terms.loc["u", "coefficient"] == pytest.approx(-0.8, rel=0.1)
    assert len({str(member) for member in ensemble.members}) == 5
    assert "%" in str(ensemble)


def test_the_band_is_narrow_and_near_the_truth(ensemble):
    lower, median, upper, blown_up = ensemble.band(T)
    assert lower.shape == (len(T), 1) and blown_up == 0
    assert np.all((lower < median) & (median < upper)) and np.max(upper - lower) < 0.5
    assert np.abs(median[:, 0] - TRUTH).max() < 0.05
    assert ensemble.band([3, 4], u0=[2.0]).upper[0] == 2


def test_processes_give_the_serial_members():
    serial, parallel = (kanode.fit_ensemble(DATA, 3, jobs=jobs, **KNOWN) for jobs in (1, 2))
    assert [each.constants for each in serial.members] == [
        each.constants for each in parallel.members
    ]


def test_misuse_is_named(ensemble):
    for words, options in {"u0": {"t": T + 1}, "level": {"level": 90}, "run": {"run": 1}}.items():
        with pytest.raises(kanode.KanodeError, match=words):
            ensemble.band(**{"t": T} | options)
    with pytest.raises(kanode.KanodeError, match="members"):
        kanode.fit_ensemble(DATA, 1)
    with pytest.raises(kanode.KanodeError, match="Cannot read the formula"):
        kanode.fit_ensemble(DATA, 2, jobs=1, known={"u": "a *"})


def test_resampling_matches_the_noise_and_spares_what_is_exact():
    y = np.column_stack([NOISY, np.full(len(T), 7.0)])
    y[0, 0] = TRUTH[0]
    runs = [kanode.Trajectory(T, y, names=["u", "level"])]
    law = kanode.fit(runs, exact_starts=True, **KNOWN)
    (noise,) = measurement_noise(law, runs, exact_starts=True)
    assert not noise[0].any() and not noise[:, 1].any()
    assert noise[1:, 0] == pytest.approx(np.std(NOISY - TRUTH), rel=0.15)
    law.result = law.result.with_findings(r2=-np.inf)  # So that smoothing stands in.
    assert np.median(measurement_noise(law, runs)[0][:, 0]) == pytest.approx(noise[1, 0], rel=0.5)


@pytest.mark.parametrize(("members", "level"), [(8, 0.9), (20, 0.9), (20, 0.5), (100, 0.9)])
def test_a_band_holds_one_more_member_as_often_as_it_says(members, level):
    draws = np.random.default_rng(0).standard_normal((members + 1, 20_000, 1))
    lower, _, upper, _ = percentile_band(draws[1:], level)
    assert np.mean((lower < draws[0]) & (draws[0] < upper)) == pytest.approx(level, abs=0.04)


def test_a_member_that_blows_up_widens_the_band_and_is_counted():
    members = [kanode.ODEModel(known={"u": rate}) for rate in ("-u", "-2*u", "u**2")]
    for member in members:
        member.result = FitResult(starts=np.array([[1.0]]))
    band = Ensemble(members, [], ["u"], [0.0]).band([0, 0.5, 2])
    assert band.blown_up == 1 and np.isfinite(band.median).all()
    assert np.isfinite(band.upper[:2]).all() and band.upper[2] == np.inf


def test_terms_that_differ_only_in_constants_are_one_form():
    x = sympy.Symbol("x")
    one, other = (split_terms(a * x / (k + x) - 2.0 * x) for a, k in [(1.5, 0.3), (1.4, 0.35)])
    assert one.keys() == other.keys() and one["x"] == -2 and 1.5 in one.values()


def test_members_keep_a_start_that_the_fit_took_as_prepared():
    rising = 5 - NOISY
    rising[0] = 0
    data = kanode.Trajectory(T, rising, names=["u"])
    assert kanode.fit(data, **KNOWN).starts[0, 0] == 0
    members = kanode.fit_ensemble(data, 3, jobs=1, **KNOWN).members
    assert [each.starts[0, 0] for each in members] == [0, 0, 0]


def test_terms_that_were_given_are_not_counted_as_found():
    given = kanode.ODEModel(known={"u": "-b*u"}).formulas
    members = [kanode.ODEModel(known={"u": f"-b*u + {more}"}) for more in ("c", "c", "0")]
    ensemble = Ensemble(members, [], ["u"], [0.0], given)
    assert ensemble.terms()[["term", "share"]].to_numpy().tolist() == [["1", 2 / 3]]
    assert ensemble.range_level == 0.5
    assert "No member" in str(Ensemble(members[2:], [], ["u"], [0.0], given))
