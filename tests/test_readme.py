"""The README and the contributing page say what is true today."""

import re

import pytest
import sympy
from documents import ROOT, code_blocks

import kanode
from book import headlines
from kanode.fitting.limits import MOST_COLUMNS, MOST_ROWS

README = (ROOT / "README.md").read_text(encoding="utf-8")


def run_example(document):
    names = {"__name__": __name__}
    exec("".join(code_blocks(document, "python")), names)
    return names


def test_the_example_finds_the_true_terms_to_two_percent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = run_example("README.md")["truth"]
    for name, rate in kanode.load("law.safetensors").equations.items():
        found, true = (
            {
                term: float(value)
                for term, value in sympy.expand(each).as_coefficients_dict().items()
            }
            for each in (rate, truth.equations[name])
        )
        assert found == pytest.approx(true, rel=0.02)


def test_the_headline_figures_are_those_of_the_stored_results():
    assert headlines.speed() in README, "Run `make headlines`."
    assert headlines.current_readme() == README, "Run `make headlines`."


def test_the_limits_are_those_of_fit():
    assert f"{MOST_ROWS:,} rows, and {MOST_COLUMNS} states and inputs" in README


def test_every_link_leads_to_a_file():
    links = re.findall(r"\]\((?!https:)(.*?)\)", README)
    assert links and [link for link in links if not (ROOT / link).is_file()] == []


def test_the_contributing_pages_experiment_trains_and_is_stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run_example("book/reference/contributing.md")["results"]
    assert len(list(tmp_path.glob("trial/runs/splines/*.safetensors"))) == len(results) == 2
    for run, result in results.items():
        assert run.evaluate(result) == pytest.approx(result.loss)


def test_the_contributing_page_names_files_that_exist():
    page = (ROOT / "book/reference/contributing.md").read_text(encoding="utf-8")
    files = [path for folder in ("kanode", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", page)
    assert named and [name for name in named if not any(f.match(name) for f in files)] == []
