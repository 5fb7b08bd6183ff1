"""Run the command line in this process, as a script would see it."""

import io
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from kanode.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    shown = warnings.catch_warnings(action="always", category=UserWarning)
    with redirect_stdout(out), redirect_stderr(err), shown:
        status = main([str(each) for each in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The message of a command that must fail in one line."""
    status, _, err = run(*arguments)
    assert status != 0
    assert err.startswith("kanode: error: ") and err.count("\n") == 1
    return err
