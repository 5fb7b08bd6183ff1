"""The command line. Its heavy imports are lazy, so that help is instant."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from kanode import __version__
from kanode.cli import fit, reproduce, simulate
from kanode.cli.options import say
from kanode.errors import KanodeError

INTERRUPTED, CLOSED_PIPE = 130, 141  # What a shell reports for SIGINT and SIGPIPE.

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit.fit, simulate.simulate, reproduce.reproduce):
    app.command()(command)


@app.callback(invoke_without_command=True)
def kanode(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Learn differential equations from time series with Kolmogorov-Arnold networks."""
    if version or context.invoked_subcommand is None:
        print(f"kanode {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A fault that a user can cause is one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As read_csv expects, whatever the locale.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            run = typer.main.get_command(app)
            status = run(arguments, prog_name="kanode", standalone_mode=False) or 0
        sys.stdout.flush()
    except KanodeError as error:
        say(f"error: {error}")
        return 1
    except typer.TyperException as error:
        say(f"error: {error.format_message().rstrip('.')}. Try --help.")
        return error.exit_code
    except MemoryError:
        say("error: Out of memory. Use fewer rows, points or jobs.")
        return 1
    except KeyboardInterrupt:
        status = INTERRUPTED
    except OSError as error:
        _drop_unwritable_output()
        if isinstance(error, BrokenPipeError):
            return CLOSED_PIPE
        say(f"error: {error}")
        return 1
    if status == INTERRUPTED:
        say("interrupted")
    return status


def _drop_unwritable_output() -> None:
    """Otherwise Python tries once more as it exits, and complains."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
