"""`kanode fit`: what it prints and saves, and what it never damages."""

import errno
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import refusal, run

import kanode
from kanode.cli.folder import FORMULA, MODEL, REPORT, RESULTS, UNFINISHED, claimed
from kanode.cli.known import known_formulas


@pytest.fixture
def command(tmp_path):
    """A quick fit of x' = -0.2 x, in days."""
    noise = np.random.default_rng(0).normal(0, 0.01, 30)
    rows = [f"2024-03-{1 + t:02},{5 * np.exp(-0.2 * t) + noise[t]}\n" for t in range(30)]
    (tmp_path / "decay.csv").write_text("date,mass\n" + "".join(rows))
    return ["fit", tmp_path / "decay.csv", "--out", tmp_path / "out", "--known", "mass = -k*mass"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def earlier(out):
    out.mkdir()
    for name in RESULTS:
        (out / name).write_text("earlier")
    return lambda: all((out / name).read_bytes() == b"earlier" for name in RESULTS)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("kanode.report.page._gallery", lambda *_: {"pictures": [], "failure": ""})


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_the_solver_and_per_run_constants_reach_the_fit_and_one_run_is_simulated(
    tmp_path, out, no_plots
):
    t, rates = np.arange(12), {"a": 0.2, "b": 0.5}
    rows = [f"{name},{each},{5 * np.exp(-k * each)}\n" for name, k in rates.items() for each in t]
    (tmp_path / "runs.csv").write_text("run,t,mass\n" + "".join(rows))
    command = ["fit", tmp_path / "runs.csv", "--out", out, "--known", "mass = -k*mass"]
    assert "method" in refusal(*command, "--method", "euler")
    assert "rtol" in refusal(*command, "--rtol", -1)
    solver = ["--method", "explicit", "--rtol", 1e-8, "--max-steps", 5000]
    assert run(*command, "--per-run", "k", *solver)[0] == 0
    printed = run("simulate", out / FORMULA, "--run", 2, "--until", 2)[1]
    assert float(printed.split(",")[-1]) == pytest.approx(5 * np.exp(-1), 1e-4)
    assert "fitted to 2" in refusal("simulate", out / FORMULA, "--run", 3, "--until", 2)


def test_from_a_file_to_an_equation_and_back_to_a_table(command, out):
    status, printed, err = run(*command[:4])
    assert (status, err) == (0, "")
    assert float(re.search(r"dmass/dt = (\S+)\*mass\n", printed)[1]) == pytest.approx(-0.2, 0.02)
    assert re.search(r"standard error.*\n +\w+ +-0\.\d+ +0\.00\d+", printed)
    assert re.search(r"network +0\.99.*\n +formula +0\.99|1\.0000", printed)
    assert printed.startswith("Data\n  30 rows in 1 run") and "The time is column 'date'" in printed
    assert "Verdict\n  Trust" in printed and "Start at t = 0: mass = " in printed
    assert kanode.load(out / MODEL).network is not None
    assert kanode.load(out / FORMULA).network is None
    unit, report = "days since 2024-03-01", (out / REPORT).read_text()
    assert unit in printed and unit in report and "could not be drawn" not in report
    for name in (MODEL, FORMULA):
        table = run("simulate", out / name, "--start", 5, "--until", 10).out.splitlines()
        assert table[0] == f"t ({unit}),mass"
        assert float(table[-1].split(",")[1]) == pytest.approx(5 * np.exp(-2), 0.05)


def test_options_reach_the_fit(command, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "kanode.symbolic.discovery.fit", lambda *a, **k: calls.append((a, k)) or 1 / 0
    )
    extra = "--guess k=2 --learn --hidden 1 --time-dependent --exact-starts --seed 7"
    extra += " --bounds b=0: --fix c=3 --per-run d --start mass=5 --noise equal --interpolate held"
    with pytest.raises(ZeroDivisionError):
        run(*command, *extra.split(), "--time-unit", "hours", "--states", "MASS")
    ((runs,), options) = calls[0]
    assert runs[0].t[1] == 24
    assert options == {
        "known": {"mass": "-k*mass"},
        "constants": {
            "k": 2,
            "b": kanode.Constant(bounds=(0, np.inf)),
            "c": kanode.Constant(3, fixed=True),
            "d": kanode.Constant(per_run=True),
        },
        "starts": {"mass": 5},
        "noise": "equal",
        "interpolate": "held",
        "solver": None,
        "learn": True,
        "hidden": 1,
        "time_dependent": True,
        "exact_starts": True,
        "seed": 7,
        "progress": False,
    }


def test_ways_to_write_a_known_equation():
    data = kanode.Trajectory([0], [[1, 1, 1, 1]], names=["x", "y", "=1+1", "a; b"])
    typed = ["dx/dt = -k*x; y' = x", "`=1+1` = `a; b`", "b = 1"]
    assert known_formulas(typed, data) == {"x": "-k*x", "y": "x", "=1+1": "`a; b`", "b": "1"}


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--known", "-k*mass"], "takes an equation"),
        (["--known", "mass = 1"], "twice"),
        (["--known", "h = -Mass"], "column is called 'mass'"),
        (["--known", "h = time"], "write the time as t"),
        (["--known", "h = exit(1)"], "Cannot read the formula"),
        (["--guess", "k"], "NAME=NUMBER"),
        (["--guess", "q=1"], "not a constant"),
        (["--states", "volume"], "no column 'volume'"),
        (["--scheduler", "anywhere"], "goes with --ensemble"),
    ],
)
def test_refusals_save_nothing(command, out, extra, message):
    assert message in refusal(*command, *extra)
    assert not (out / MODEL).exists()


def test_earlier_results_are_refused_before_any_work(command, earlier):
    command[1].unlink()
    assert "--overwrite" in refusal(*command)
    assert earlier()


def test_overwrite_replaces_all_the_results(command, out, earlier, no_plots):
    assert run(*command, "--overwrite").status == 0
    assert kanode.load(out / FORMULA).constants["k"] == pytest.approx(0.2, 0.02)
    assert {path.name for path in out.glob("[!.]*")} == set(RESULTS)
    assert "dmass/dt" in (out / REPORT).read_text()


def test_no_old_formula_is_left_beside_a_new_model(out, earlier):
    with claimed(out, overwrite=True) as place:
        place.mkdir()
        (place / MODEL).write_text("new")
    assert {path.name: path.read_text() for path in out.glob("[!.]*")} == {MODEL: "new"}


def test_a_folder_takes_one_fit_at_a_time_and_a_kill_frees_it(command, out, earlier, no_plots):
    script = f"""
from pathlib import Path
from kanode.cli.folder import claimed
with claimed(Path({str(out)!r}), True) as place:
    place.mkdir()
    (place / {MODEL!r}).write_text("half")
    print(flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        other.stdout.readline()
        assert "Another fit" in refusal(*command, "--overwrite")
        other.kill()
    assert earlier()
    assert run(*command, "--overwrite").status == 0


@pytest.mark.parametrize("writer", ["write_bytes", "write_text"])
def test_a_full_disk_damages_nothing(command, out, earlier, no_plots, monkeypatch, writer):
    def half(path, *_, **__):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, writer, half)
    assert "No space left" in refusal(*command, "--overwrite")
    assert earlier() and not list(out.rglob(".partial*"))
    assert (out / UNFINISHED / MODEL).exists() == (writer == "write_text")


def test_ctrl_c_keeps_and_prints_the_finished_fit(command, out, monkeypatch):
    monkeypatch.setattr("kanode.cli.fit.hold_out", raising(KeyboardInterrupt))
    status, printed, err = run(*command)
    assert status == 130 and "dmass/dt" in printed and err.endswith("kanode: interrupted\n")
    assert kanode.load(out / MODEL).constants


def test_a_failed_drawing_loses_nothing_else(command, out, monkeypatch):
    monkeypatch.setattr("kanode.report.canvas.subplots", raising(RuntimeError("no fonts")))
    status, _, err = run(*command)
    assert status == 0 and "could not be drawn: no fonts" in err
    assert kanode.load(out / MODEL).constants and "dmass/dt" in (out / REPORT).read_text()


def test_an_output_folder_that_is_a_file(command, out):
    out.touch()
    assert "Cannot write" in refusal(*command)


def test_an_ensemble_adds_term_counts_and_a_band(command, out, monkeypatch):
    sizes, fit_ensemble = [], kanode.fit_ensemble
    spy = lambda runs, *a, **k: sizes.append(len(runs[0])) or fit_ensemble(runs, *a, **k)  # noqa: E731
    monkeypatch.setattr(kanode, "fit_ensemble", spy)
    status, printed, err = run(*command[:4], "--ensemble", 2, "--jobs", 1)
    assert (status, err, sizes) == (0, "", [30])
    assert re.search(r"mass +mass +100% +-0\.\d+ +yes", printed)
    assert 'alt="Band: mass"' in (out / REPORT).read_text()


def test_a_fit_that_fails_is_one_line(tmp_path, out):
    (tmp_path / "wave.csv").write_text(
        "t,x\n" + "".join(f"{t},{np.cos(t / 3)}\n" for t in range(60))
    )
    assert "--hidden 1" in refusal("fit", tmp_path / "wave.csv", "--out", out)
