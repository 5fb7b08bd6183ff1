"""The directive for a figure that the reader can move.

    ```{explorer} pruning
    :alt: What the still picture shows.

    The caption.
    ```

draws the `explorer()` of book/interactive/pruning.py, and labels it `explore-pruning`.
"""

from importlib import import_module
from importlib.resources import files
from pathlib import Path
from shutil import copyfile

from bs4 import BeautifulSoup
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

lazy from book.interactive.drawing import live_html, still_picture

STILL = " (This is a still picture. It moves on the book's site, where scripts run.)"


class ExplorerDirective(SphinxDirective):
    required_arguments = 1
    has_content = True
    option_spec = {"alt": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        (name,) = self.arguments
        module = import_module(f"book.interactive.{name}")
        self.env.note_dependency(module.__file__)
        explorer = module.explorer()

        picture = Path(self.env.doctreedir, f"explore-{name}.png")
        picture.write_bytes(still_picture(explorer))
        from_root = picture.relative_to(self.env.srcdir, walk_up=True).as_posix()
        caption, _ = self.parse_inline("\n".join(self.content))
        figure = nodes.figure(
            "",
            nodes.image(uri=f"/{from_root}", alt=self.options["alt"]),
            nodes.raw("", live_html(explorer, name), format="html"),
            nodes.caption(
                "", "", *caption, nodes.inline("", STILL, classes=["still-note"])
            ),
            classes=["explorer"],
        )
        self.options["name"] = f"explore-{name}"
        self.add_name(figure)
        return [figure]


def add_scripts(app: Sphinx, body: BeautifulSoup) -> None:
    """Only a page with such a figure loads the plotting library."""
    if body.select_one(".explorer"):
        for script in ("bokeh.min.js", "explorer.js"):
            app.add_js_file(script, loading_method="defer")


def copy_bokeh(app: Sphinx, error: Exception | None) -> None:
    if not error:
        script = files("bokeh") / "server/static/js/bokeh.min.js"
        copyfile(script, Path(app.outdir, "_static", script.name))
