"""Execute chapters: ``python -m book.execute [CHAPTER.md ...] [--retrain]``.

Pictures and timings differ from one processor to the next, so a notebook is
rewritten only if its source or a result has changed, or if it is asked for by name.
"""

import argparse
import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import nbformat
import papermill
from nbformat import NotebookNode
from nbval.plugin import coalesce_streams
from sphinx_external_toc.parsing import parse_toc_yaml
from traitlets.config import Config

ROOT = Path(__file__).resolve().parents[1]
PICTURES = ("image/png", "image/jpeg")


def pages() -> list[Path]:
    """Every page in the table of contents."""
    return [ROOT / name for name in parse_toc_yaml(ROOT / "_toc.yml")]


def chapters() -> list[Path]:
    """The text source of every page that runs code."""
    return [page.with_suffix(".md") for page in pages() if page.suffix == ".ipynb"]


def execute(source: Path, retrain: bool = False, if_changed: bool = False) -> float:
    """Run one chapter in its folder, write its notebook and return the seconds."""
    started = time.perf_counter()
    notebook = jupytext.read(source)
    can_retrain = any(
        "parameters" in cell.metadata.get("tags", []) for cell in notebook.cells
    )
    with TemporaryDirectory() as folder:
        unexecuted = Path(folder, "chapter.ipynb")
        nbformat.write(notebook, unexecuted)
        executed = papermill.execute_notebook(
            unexecuted,
            None,
            parameters={"retrain": True} if retrain and can_retrain else None,
            cwd=source.parent,
            progress_bar=False,
            # Shutting down interrupts the kernel, which would log that as an error.
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            config=Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"}),
        )
    fresh, path = with_outputs(notebook, executed), source.with_suffix(".ipynb")
    may_stay = if_changed and not retrain and path.is_file()
    if not (may_stay and substance(nbformat.read(path, 4)) == substance(fresh)):
        nbformat.write(fresh, path)
    return time.perf_counter() - started


def substance(notebook: NotebookNode) -> list:
    """A notebook's text and code, and those of its results that nbval compares."""
    kept: list = [notebook.metadata]
    for cell in notebook.cells:
        kept.append((cell.cell_type, cell.source, cell.metadata))
        if "nbval-ignore-output" in cell.metadata.get("tags", []):
            continue
        for output in cell.get("outputs", []):
            data = output.get("data") or {"text": output.get("text")}
            kept.append({kind: kind in PICTURES or data[kind] for kind in data})
    return kept


def with_outputs(notebook: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """Copy the results alone, so that a second run writes the same file.

    Left behind are papermill's timings and injected cell, random cell ids,
    progress bars and the path of the checkout.
    """
    ran = [
        cell
        for cell in executed.cells
        if "injected-parameters" not in cell.metadata.tags
    ]
    count = 0
    for number, (cell, result) in enumerate(zip(notebook.cells, ran, strict=True)):
        cell.id = f"cell-{number}"
        if cell.cell_type != "code":
            continue
        count += 1
        shown = [output for output in result.outputs if output.get("name") != "stderr"]
        text = json.dumps(coalesce_streams(shown)).replace(f"{ROOT.as_posix()}/", "")
        cell.outputs = nbformat.from_dict(json.loads(text))
        for item in [cell, *cell.outputs]:
            if "execution_count" in item:
                item.execution_count = count
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Execute chapters of the book with papermill."
    )
    parser.add_argument(
        "sources", nargs="*", type=Path, help="the default is every chapter"
    )
    parser.add_argument(
        "--retrain", action="store_true", help="do not reuse stored runs"
    )
    parser.add_argument(
        "--if-changed",
        action="store_true",
        help="leave a named notebook alone unless its source or a result has changed",
    )
    parser.add_argument("--jobs", type=int, default=2, help="chapters to run at a time")
    options = parser.parse_args()
    sources = [
        path.resolve().with_suffix(".md") for path in options.sources
    ] or chapters()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if_changed = options.if_changed or not options.sources
    run = partial(execute, retrain=options.retrain, if_changed=if_changed)
    with ProcessPoolExecutor(min(options.jobs, len(sources))) as pool:
        durations = pool.map(run, sources)
        for source, seconds in zip(sources, durations, strict=True):
            print(f"{os.path.relpath(source)}: {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
