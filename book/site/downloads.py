"""What a reader needs to run a chapter: the instructions, its notebook, the runs."""

from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile

import nbformat
from bs4 import BeautifulSoup
from docutils import nodes
from jinja2 import Template
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.osutil import relative_uri

from book.site.notebooks import standalone

INSTRUCTIONS = Path(__file__).with_name("how-to-run.html")
STORED_RUNS = "stored-runs.zip"


def repository(config: Config) -> str:
    """The address in _config.yml, which is empty until the project is published."""
    return config.html_theme_options["repository_url"]


def number_cells(app: Sphinx, doctree: nodes.document) -> None:
    """Say in the HTML which of the notebook's cells each block of code is."""
    for container in doctree.findall(nodes.container):
        if container.get("nb_element") == "cell_code":
            container["classes"].append(f"cell-{container['cell_index']}")


def say_how_to_run(app: Sphinx, name: str, body: BeautifulSoup) -> None:
    source = Path(app.env.doc2path(name))
    if source.suffix != ".ipynb":
        return
    address, notebook = repository(app.config), f"_sources/{name}.ipynb"
    html = Template(INSTRUCTIONS.read_text("utf-8"), autoescape=True).render(
        file=source.name,
        notebook=relative_uri(name, notebook),
        stored_runs=reads_stored_runs(source) and relative_uri(name, STORED_RUNS),
        repository=address,
        binder=f"https://mybinder.org/v2/git/{quote(address, safe='')}/HEAD"
        f"?labpath=_build/html/{notebook}",
    )
    body.h1.insert_after(BeautifulSoup(html, "html.parser"))


def reads_stored_runs(source: Path) -> bool:
    return any(
        "parameters" in cell.metadata.get("tags", []) or "obtain(" in cell.source
        for cell in nbformat.read(source, as_version=4).cells
        if cell.cell_type == "code"
    )


def write_downloads(app: Sphinx, error: Exception | None) -> None:
    """Put readable notebooks where the theme's download button looks for them."""
    if error:
        return
    root, site = Path(app.srcdir), Path(app.outdir)
    for name in app.env.found_docs:
        source = Path(app.env.doc2path(name))
        if source.suffix == ".ipynb":
            notebook = standalone(source, site / f"{name}.html")
            nbformat.write(notebook, site / "_sources" / f"{name}.ipynb")
    with ZipFile(site / STORED_RUNS, "w") as archive:
        for run in sorted(root.glob("figures/runs/*/*.safetensors")):
            archive.write(run, run.relative_to(root))
