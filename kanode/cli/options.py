"""What the commands share: options, lists in one argument, and messages."""

import csv
import sys
from typing import Annotated, Any

from typer import Option


def text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return Option(name, help=help)


Many = list[str] | None  # An option that may be given more than once.
Missing = Annotated[Many, text("TEXT", "Another spelling of a gap, such as -9999.")]
TimeFormat = Annotated[str | None, text("ORDER", "dmy, mdy or ymd; for 12:30, h:m or m:s.")]
Decimal = Annotated[str | None, text("MARK", "The decimal mark: . or ,")]
Separator = Annotated[str | None, text("MARK", "Between cells: , or ; or | or tab or space.")]
Header = Annotated[
    int | None, Option(min=0, metavar="LINE", help="The line of the column names; 0 for none.")
]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Processes to use. Default: one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def say(message: str) -> None:
    """One line on standard error, with nothing in it that a terminal would act on."""
    print("kanode:", printable(" ".join(message.split())), file=sys.stderr)


def progress(message: str) -> None:
    """For a person who is watching. A script gets only warnings and errors on standard error."""
    if sys.stderr.isatty():
        say(message)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def items(arguments: list[str] | None) -> list[str] | None:
    """The items of ``--option A,B --option C``. One that holds a comma goes in double quotes."""
    if not arguments:
        return None
    rows = csv.reader([" ".join(each.splitlines()) for each in arguments], skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
