"""The chapters' sources and notebooks, and the tools that keep them in step."""

import os
import re
import subprocess
import sys

import jupytext
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from book.execute import ROOT, chapters, execute, pages

each_chapter = pytest.mark.parametrize("source", chapters(), ids=lambda path: path.stem)


def notebook_of(source):
    return nbformat.read(source.with_suffix(".ipynb"), as_version=4)


def inputs(notebook):
    return [(cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]


@each_chapter
def test_the_notebook_matches_its_source(source):
    remedy = f"Run `make chapters CHAPTERS={source.relative_to(ROOT)}`."
    assert inputs(notebook_of(source)) == inputs(jupytext.read(source)), remedy


@each_chapter
def test_the_notebook_ran_from_top_to_bottom(source):
    code = [cell for cell in notebook_of(source).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert "error" not in [output.output_type for output in outputs]
    for output in outputs:
        text = output.get("text") or output.data.get("text/plain", "")
        assert not re.search(r"(?<![\w.])/(home|Users|root|tmp|work)/", text)


def test_every_page_and_notebook_is_in_the_table_of_contents():
    found = [*ROOT.glob("book/**/*.md"), *ROOT.glob("book/**/*.ipynb")]
    written = {path for path in found if ".ipynb_checkpoints" not in path.parts}
    assert written == {*pages(), *chapters()}


def write_chapter(source, cells):
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    jupytext.write(
        new_notebook(cells=cells, metadata={"kernelspec": kernel}), source, fmt="md:myst"
    )


@pytest.fixture(scope="module")
def tiny_chapter(tmp_path_factory):
    """A chapter, already executed, whose result depends on the environment."""
    source = tmp_path_factory.mktemp("chapter") / "tiny.md"
    cells = [
        new_code_cell("retrain = False", metadata={"tags": ["parameters"]}),
        new_code_cell("import os\nprint(retrain, os.environ.get('PRINTED'))"),
        new_code_cell(
            "from myst_nb import glue\nglue('key', str(os.environ.get('GLUED')), display=False)"
        ),
    ]
    write_chapter(source, cells)
    execute(source)
    return source


def test_executing_again_writes_the_same_file(tiny_chapter):
    before = tiny_chapter.with_suffix(".ipynb").read_bytes()
    execute(tiny_chapter)
    assert tiny_chapter.with_suffix(".ipynb").read_bytes() == before


def test_only_a_changed_source_or_result_rewrites_a_notebook(tmp_path, monkeypatch):
    source = tmp_path / "varying.md"
    picture = "display({'image/png': os.urandom(9).hex()}, raw=True)"
    timing = new_code_cell("print(os.urandom(9))", metadata={"tags": ["nbval-ignore-output"]})
    cells = [new_code_cell(f"import os\nprint(os.environ.get('PRINTED'))\n{picture}"), timing]

    def written():
        write_chapter(source, cells)
        execute(source, if_changed=True)
        return source.with_suffix(".ipynb").read_text()

    assert written() == written()
    monkeypatch.setenv("PRINTED", "a new result")
    assert "a new result" in written()
    timing.source += "  # a new remark"
    assert "a new remark" in written()


def test_retrain_reaches_the_chapter_and_leaves_no_cell_behind(tiny_chapter, tmp_path):
    source = tmp_path / "copy.md"
    source.write_bytes(tiny_chapter.read_bytes())
    execute(source, retrain=True)
    assert notebook_of(source).cells[1].outputs[0].text == "True None\n"
    assert inputs(notebook_of(source)) == inputs(jupytext.read(source))


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [({}, "3 passed"), ({"PRINTED": "2", "GLUED": "2"}, "2 failed, 1 passed")],
    ids=["same", "changed"],
)
def test_nbval_fails_when_a_printed_or_glued_result_changes(tiny_chapter, changes, verdict):
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "book.conftest", "--nbval", "--nbval-current-env"],
        cwd=tiny_chapter.parent,
        env={**os.environ, **changes, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert verdict in result.stdout
    assert result.returncode == bool(changes)
