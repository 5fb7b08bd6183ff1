"""Imports point one way, and each library that they name is declared."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import kanode

PACKAGE = Path(kanode.__file__).parent
# A part may import only the parts after it.
ORDER = """
    __main__ cli paper report plots symbolic fitting training model engines dynamics networks
    records data sweeps files errors __init__
""".split()  # noqa: SIM905
EXTRAS = {"dask", "distributed", "pysr"}
BROUGHT_BY_OTHERS = {"llvmlite", "cycler", "markupsafe"}  # by numba, matplotlib and jinja2


def imported_names(source, package):
    """Every dotted name that a file imports, even in a function, or uses as ``kanode.name``."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = package[: len(package) + 1 - level] if level else ()
                yield from (".".join(filter(None, [*base, module, each.name])) for each in names)
            case ast.Attribute(ast.Name("kanode"), name):
                yield f"kanode.{name}"


def imports():
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for name in imported_names(path.read_text(encoding="utf-8"), parts[:-1]):
            yield parts, name


def libraries():
    return {name.split(".")[0] for _, name in imports()} - {"kanode", *sys.stdlib_module_names}


def points_upwards(importer, name):
    library, _, inside = name.partition(".")
    if importer == "__init__":  # It names the whole package, lazily.
        return False
    if inside in kanode.__all__:
        inside = getattr(kanode, inside).__module__.removeprefix("kanode.")
    home = inside.split(".")[0]
    return library == "kanode" and home in ORDER[: ORDER.index(importer)]


def test_every_part_has_a_place_in_the_order():
    parts = {path.relative_to(PACKAGE).with_suffix("").parts[0] for path in PACKAGE.rglob("*.py")}
    assert parts == set(ORDER)


def test_imports_point_one_way():
    assert [(parts, name) for parts, name in imports() if points_upwards(parts[1], name)] == []


def test_a_wrong_import_is_seen_however_it_is_written():
    for source in [
        "import kanode.paper.runs",
        "def later():\n    from kanode import paper",
        "from ..paper import runs",
        "import kanode\nkanode.fit(data)",
    ]:
        names = imported_names(source, ("kanode", "training"))
        assert any(points_upwards("training", name) for name in names), source


def test_the_libraries_that_are_imported_are_those_that_are_declared():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    declared = {re.split(r"[<>=]", line)[0] for line in project["dependencies"]}
    homes = packages_distributions()
    assert {homes[name][0].lower() for name in libraries() - EXTRAS - BROUGHT_BY_OTHERS} == declared
    assert project["version"] == kanode.__version__


def test_help_imports_no_library_but_typer():
    script = "import sys; from kanode.cli import main; main(['--help']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "reproduce" in done.stdout
    assert loaded & {"rich", *libraries()} == {"typer"}
