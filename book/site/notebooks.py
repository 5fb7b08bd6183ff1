"""The notebook that a reader downloads: it stands alone and needs no Sphinx to read.

Its code and results are the chapter's. Its text is the built page's, in which the
glued numbers, references and captions have been filled in.
"""

import ast
import base64
import mimetypes
import re
import textwrap
import zlib
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from book.site.markdown import markdown

CELL_MARK = re.compile(r"@@cell-(\d+)@@")
PICTURE = re.compile(r"(?<=\]\()[./]*_images/([^)]+)")
FOLDED = {"hide-input", "hide-cell", "remove-input"}
GLUE_IMPORT = "from myst_nb import glue\n"
UNPACK = """\
# Write the files that this chapter reads, unless they are here already.
import base64
import pathlib
import zlib

packed = {{
{entries}
}}
for path, contents in packed.items():
    if not pathlib.Path(path).exists():
        pathlib.Path(path).write_bytes(zlib.decompress(base64.b64decode(contents)))"""


def standalone(source: Path, page: Path) -> NotebookNode:
    chapter = nbformat.read(source, as_version=4)
    article = BeautifulSoup(page.read_text("utf-8"), "html.parser").article
    reword_instructions(article.select_one(".how-to-run"))
    for block in article.select("div.cell"):
        replace_by_mark(block, chapter)

    cells = []
    for position, part in enumerate(CELL_MARK.split(markdown(article))):
        if position % 2:
            cells.append(code_cell(chapter.cells[int(part)]))
        elif part.strip():
            cells.append(text_cell(part.strip(), page.parent))
    code = [cell for cell in cells if cell.cell_type == "code"]
    if not any("glue(" in cell.source for cell in code):
        for cell in code:
            cell.source = cell.source.replace(GLUE_IMPORT, "")
    if files := take_files(code, source.parent):
        cells.insert(1, unpacking_cell(files))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    del chapter.metadata["jupytext"]  # or JupyterLab would look for the text source
    return new_notebook(cells=cells, metadata=chapter.metadata)


def reword_instructions(box: Tag) -> None:
    """The page's instructions become a note that is always open."""
    box.name, box["class"] = "div", "admonition"
    box.summary["class"] = "admonition-title"
    box.summary.name = "p"
    box.select_one("a[download]").replace_with("This is the book's notebook")
    if runs := box.select_one("a[download]"):
        runs.replace_with(f"{runs.string} from the chapter's page")


def is_for_the_page(cell: NotebookNode) -> bool:
    """Whether the cell only writes a part of the page, in markup that needs Sphinx."""
    return cell.metadata.get("mystnb", {}).get("markdown_format") == "myst"


def replace_by_mark(block: Tag, chapter: NotebookNode) -> None:
    """Leave a mark where the cell goes, followed by its caption."""
    (name,) = (each for each in block["class"] if each.startswith("cell-"))
    if is_for_the_page(chapter.cells[int(name.removeprefix("cell-"))]):
        block.replace_with(*block.select(".cell_output"), "")
    else:
        block.replace_with(f"@@{name}@@", *block.select("figcaption"))


def code_cell(cell: NotebookNode) -> NotebookNode:
    tags = cell.metadata.get("tags", [])
    cell.outputs = [
        output
        for output in cell.outputs
        if "scrapbook" not in output.get("metadata", {})
    ]
    cell.metadata = {"tags": tags, "jupyter": {"source_hidden": bool(FOLDED & {*tags})}}
    return cell


def text_cell(text: str, folder: Path) -> NotebookNode:
    """A cell of Markdown that carries its pictures inside it."""
    attachments = {}

    def attach(link: re.Match) -> str:
        contents = base64.b64encode((folder / link[0]).read_bytes()).decode()
        attachments[link[1]] = {mimetypes.guess_file_type(link[1])[0]: contents}
        return f"attachment:{link[1]}"

    return new_markdown_cell(PICTURE.sub(attach, text), attachments=attachments)


def take_files(code: list[NotebookNode], folder: Path) -> dict[str, bytes]:
    """The files that the code names, which it will now look for beside the notebook."""
    files = {}
    for cell in code:
        for node in ast.walk(ast.parse(cell.source)):
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, str) and (path := folder / text).is_file():
                files[path.name] = path.read_bytes()
                cell.source = cell.source.replace(f'"{text}"', f'"{path.name}"')
    return files


def unpacking_cell(files: dict[str, bytes]) -> NotebookNode:
    def entry(name: str) -> str:
        packed = base64.b64encode(zlib.compress(files[name])).decode()
        return f'"{name}": """\n{textwrap.fill(packed, 80)}""",'

    entries = textwrap.indent("\n".join(map(entry, files)), "    ")
    metadata = {"jupyter": {"source_hidden": True}}
    return new_code_cell(UNPACK.format(entries=entries), metadata=metadata)
