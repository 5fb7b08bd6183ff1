"""What every command shares, and `kanode simulate`."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from command_line import refusal, run
from numpy.testing import assert_allclose

import kanode
from kanode.model.result import FitResult

COMMAND = [sys.executable, "-m", "kanode"]


def saved(folder, known, notes=None, seen=None, **options):
    model = kanode.ODEModel(known=known, **options)
    model.result = FitResult(seen=seen).with_findings(notes=notes or {})
    model.save(folder / "model.safetensors")
    return folder / "model.safetensors"


def simulated(*arguments):
    status, out, err = run("simulate", *arguments)
    assert status == 0, err
    names, *rows = csv.reader(io.StringIO(out))
    return names, np.array(rows, dtype=float), err


@pytest.fixture
def decay(tmp_path):
    return saved(tmp_path, {"x": "-x", "y": "-2*y"}, seen=np.array([[-2.0, 0], [2, 3]]))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "kanode", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--known" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "torch", "sympy", "pandas", "rich"}


def test_version_and_no_arguments():
    assert run("--version") == (0, f"kanode {kanode.__version__}\n", "")
    assert "simulate" in run().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train", "No such command"),
        ("fit data.csv", "--out"),
        ("fit data.csv --out x --sead 1", "--sead"),
        ("reproduce --jobs 0", "--jobs"),
        ("reproduce fig99", "fig99"),
        ("simulate m --until soon", "--until"),
    ],
)
def test_usage_errors_are_one_line(arguments, message):
    assert message in refusal(*arguments.split())


def test_reproduce_passes_on_its_options(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr("kanode.paper.reproduce.reproduce", lambda *a, **k: calls.append((a, k)))
    assert run("reproduce", "fig3", "table1", "--retrain", "--seeds", 2, "--out", tmp_path)[0] == 0
    options = {"retrain": True, "seeds": 2, "jobs": None, "scheduler": None, "out": tmp_path}
    options |= {"first_seed": 0, "quick": False}
    assert calls == [((["fig3", "table1"],), options)]


@pytest.mark.parametrize("start", ["-1,3", "y=3, x=-1"])
def test_simulate_matches_the_exact_solution(decay, start):
    names, rows, err = simulated(decay, "--start", start, "--from", -1, "--until", 1, "--points", 5)
    age = np.linspace(0, 2, 5)
    assert (names, err) == (["t", "x", "y"], "")
    assert_allclose(rows.T, [age - 1, -np.exp(-age), 3 * np.exp(-2 * age)], rtol=1e-8)


def test_extrapolation_is_one_line_beside_a_whole_table(decay):
    _, rows, err = simulated(decay, "--start", "100,1", "--until", 1)
    assert len(rows) == 201
    assert err.startswith("kanode: warning: This simulation extrapolates") and err.count("\n") == 1


def test_rates_that_depend_on_time_start_when_the_data_did(tmp_path):
    model = saved(tmp_path, {"x": "t"}, {"time_span": [10, 12]})
    _, rows, err = simulated(model, "--start", 0, "--until", 20)
    assert_allclose(rows[[0, -1]], [[10, 0], [20, 150]])
    assert "extrapolates" in err


def test_a_pulse_between_two_rows_counts_and_dates_keep_their_origin(tmp_path):
    model = saved(tmp_path, {"x": "u"}, {"time": "days since 2024-01-01"}, input_names=["u"])
    days = {2: 0, 3: 0, 4: 5, 5: 5, 6: 0, 7: 0, 20: 0}
    feed = tmp_path / "feed.csv"
    feed.write_text("date,u\n" + "".join(f"2024-01-{d:02},{u}\n" for d, u in days.items()))
    names, rows, _ = simulated(model, "--start", 0, "--until", 9, "--points", 2, "--inputs", feed)
    assert names == ["t (days since 2024-01-01)", "x"]
    assert_allclose(rows, [[1, 0], [9, 10]], atol=1e-8)
    assert "--inputs" in refusal("simulate", model, "--start", 0, "--until", 9)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    model = saved(tmp_path, dict.fromkeys(["=1+1", "@a", "<b>x</b>", "a,b", "t"], "0"))
    names, _, _ = simulated(model, "--start", "1,2,3,4,5", "--until", 1)
    assert names == ["time", "'=1+1", "'@a", "<b>x</b>", "a,b", "t"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--start 1 --until 1", "one value for each of x, y"),
        ("--start x=1,z=2 --until 1", "one value for each of x, y"),
        ("--start 1,b --until 1", "finite numbers"),
        ("--start 1,nan --until 1", "finite numbers"),
        ("--start 1,2 --until 0", "after the start"),
        ("--start 1,2 --until inf", "until"),
        ("--start 1,2 --until 1 --points 99999999", "--points"),
        ("--start 1,2 --until 1 --inputs u.csv", "no inputs"),
        ("--until 1", "needs --start"),
    ],
)
def test_simulate_refuses(decay, options, message):
    assert message in refusal("simulate", decay, *options.split())


def test_a_blow_up_prints_no_partial_table(tmp_path):
    status, out, err = run("simulate", saved(tmp_path, {"x": "x^2"}), "--start", 1, "--until", 2)
    assert (status, out, err.count("\n")) == (1, "", 1)


def test_truncated_foreign_and_newer_model_files(decay):
    weights, newer = {"w": np.zeros(1)}, {"kanode": json.dumps({"format_version": 99})}
    for content, message in [
        (decay.read_bytes()[:-9], "truncated"),
        (b"t,x\n0,1\n", "not a kanode file"),
        (safetensors.numpy.save(weights), "kanode did not write it"),
        (safetensors.numpy.save(weights, newer), "newer kanode"),
    ]:
        decay.write_bytes(content)
        assert message in refusal("simulate", decay, "--start", "1,1", "--until", 1)
    assert "no file" in refusal("simulate", decay.with_name("absent"), "--until", 1)


def test_a_closed_pipe_is_quiet(decay):
    command = [*COMMAND, "simulate", decay, "--start", "1,1", "--until", "1", "--points", "50000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"t,x,y\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_reference_page_lists_exactly_the_options_that_exist():
    page = Path(__file__).parents[1].joinpath("book/reference/command-line.md").read_text("utf-8")
    for section in page.split("\n## kanode ")[1:]:
        documented, offered = (
            set(re.findall(r"--[a-z][a-z-]+", text)) - {"--help"}
            for text in (section, run(section.split()[0], "--help").out)
        )
        assert documented == offered
