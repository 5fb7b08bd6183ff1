"""The notebooks that readers download, and the instructions that come with them."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from types import SimpleNamespace

import nbformat
import pytest
from browsing import SITE, build
from bs4 import BeautifulSoup
from kernels import copy_kernels

from book.conftest import PYTHON_BLOCK
from book.execute import ROOT, chapters
from book.site.downloads import STORED_RUNS, say_how_to_run
from book.site.notebooks import is_for_the_page

NOTEBOOKS = [source.with_suffix(".ipynb").relative_to(ROOT) for source in chapters()]
OUTSIDE_THE_PARTS = {"book", "reference"}
IN_PARTS = [path for path in NOTEBOOKS if path.parent.name not in OUTSIDE_THE_PARTS]
FIRST_OF_EACH_PART = [next(paths) for _, paths in groupby(IN_PARTS, lambda path: path.parent)]
SPHINX_MARKUP = r"\{(?:glue|ref|numref|eq|cite|doc|download|figure|dropdown)\b|^:::|^\(.*\)=$"

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def setup_module():
    build()


def downloaded(path):
    return nbformat.read(SITE / "_sources" / path, as_version=4)


def sources(notebook, kind):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == kind)


def undefined_names(code):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "--quiet", "-"]
    return subprocess.run(ruff, input=code, capture_output=True, text=True).stdout


@each_notebook
def test_the_text_reads_without_sphinx(path):
    notebook, chapter = downloaded(path), nbformat.read(ROOT / path, as_version=4)
    nbformat.validate(notebook)
    text = sources(notebook, "markdown")
    assert re.findall(SPHINX_MARKUP, text, re.M) == []
    assert text.count("<details>") == sources(chapter, "markdown").count("{dropdown}")
    for cell in notebook.cells:
        for picture in re.findall(r"!\[.*?\]\((.*?)\)", cell.source):
            assert picture.removeprefix("attachment:") in cell.attachments


@each_notebook
def test_the_code_needs_nothing_from_the_checkout(path):
    code = sources(downloaded(path), "code")
    assert re.findall(r"^(?:from|import) (?:book|benchmarks)\b|\"\.\./", code, re.M) == []
    assert undefined_names(code) == ""


@each_notebook
def test_code_on_the_page_uses_no_name_from_code_that_is_not(path):
    chapter = nbformat.read(ROOT / path, as_version=4)
    shown = [
        cell.source
        for cell in chapter.cells
        if cell.cell_type == "code"
        and not {"remove-cell", "remove-input"} & {*cell.metadata.get("tags", [])}
        and not is_for_the_page(cell)
    ]
    printed = PYTHON_BLOCK.findall(sources(chapter, "markdown"))
    assert undefined_names("\n".join(shown + printed)) == ""


@each_notebook
def test_the_first_cell_says_how_to_run_it_and_warns_of_training(path):
    notebook = downloaded(path)
    assert f"jupyter lab {path.name}" in notebook.cells[0].source
    if "kanode.paper.results" in sources(notebook, "code"):
        assert "trains them first" in notebook.cells[0].source


def test_the_repositorys_address_reaches_the_command_and_binder():
    address = "https://example.org/someone/kanode"
    app = SimpleNamespace(
        env=SimpleNamespace(doc2path=lambda name: ROOT / f"{name}.ipynb"),
        config=SimpleNamespace(html_theme_options={"repository_url": address}),
    )
    body = BeautifulSoup("<h1>Title</h1>", "html.parser")
    say_how_to_run(app, "book/index", body)
    assert f'pip install "kanode[book] @ git+{address}"' in body.text
    assert body.select_one("a[href*='mybinder.org']")["href"] == (
        "https://mybinder.org/v2/git/https%3A%2F%2Fexample.org%2Fsomeone%2Fkanode/HEAD"
        "?labpath=_build/html/_sources/book/index.ipynb"
    )


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a reader whose copy of the package has no checkout around it."""
    folder = tmp_path_factory.mktemp("installed")
    shutil.copytree(ROOT / "kanode", folder / "kanode")
    copy_kernels(folder, folder / "cache")
    return os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(folder / "cache")}


@pytest.mark.parametrize("path", FIRST_OF_EACH_PART, ids=lambda path: path.stem)
def test_one_notebook_of_each_part_runs_outside_the_checkout(path, installed, tmp_path):
    shutil.copy(SITE / "_sources" / path, tmp_path)
    shutil.unpack_archive(SITE / STORED_RUNS, tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", path.name]
    result = subprocess.run(command, cwd=tmp_path, env=installed, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
