"""The commands that the README and the book print. (nbval runs the chapters' Python.)"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from command_line import run
from documents import ROOT, code_blocks

from book.execute import pages
from kanode.cli import app
from kanode.paper import registry

DOCUMENTS = [ROOT / "README.md", *(page.with_suffix(".md") for page in pages())]
NOT_DATA = shutil.ignore_patterns("*.md", "*.ipynb", "*.py", "__pycache__", ".*")


def in_blocks(document):
    """Each command of the document's shell blocks, as a list of words."""
    lines = "".join(code_blocks(document, "(?:sh|bash)")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def in_sentences(document):
    spans = re.findall(r"`((?:kanode|make) [^`]+)`", document.read_text(encoding="utf-8"))
    return [shlex.split(span) for span in spans]


def runnable(document):
    """Retraining takes hours, so such a command is only checked for its spelling."""
    commands = [words for words in in_blocks(document) if words[0] == "kanode"]
    return [words[1:] for words in commands if "--retrain" not in words]


def name_of(document):
    return document.stem


@pytest.mark.parametrize("document", list(filter(runnable, DOCUMENTS)), ids=name_of)
def test_the_commands_run_in_the_order_of_the_page(document, tmp_path, monkeypatch):
    data = ROOT / "book" / "your-data"
    copies = {tmp_path: data, tmp_path / "book" / "your-data": data}
    for copy, folder in copies.items():
        shutil.copytree(folder, copy, ignore=NOT_DATA, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for words in runnable(document):
        arguments, target = (words[:-2], words[-1]) if ">" in words else (words, "printed.txt")
        outcome = run(*arguments)
        assert outcome.status == 0, f"kanode {shlex.join(words)}\n{outcome.err}"
        Path(target).write_text(outcome.out, encoding="utf-8")


@pytest.mark.parametrize("document", DOCUMENTS, ids=name_of)
def test_every_command_option_and_target_that_is_named_exists(document):
    kanode = typer.main.get_command(app)
    rules = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    for program, *words in in_blocks(document) + in_sentences(document):
        options = {word.split("=")[0] for word in words if word.startswith("--")}
        # Capitals mark a placeholder or a variable, and what follows an option is its value.
        before_options = re.split(r"(?:^| )--", " ".join(words))[0].split()
        names = [word for word in before_options if not re.match(r"[A-Z\[]", word)]
        if program == "make":
            assert set(names) <= set(rules), words
        elif program == "kanode":
            command = kanode.commands[names[0]] if names else kanode
            known = {name for each in command.params for name in each.opts + each.secondary_opts}
            assert options <= known | {"--help"}, words
            if command.name == "reproduce":
                assert set(names[1:]) <= {*registry.targets(), "claims"}, words
