"""What the commands share: options, lists in one argument, and messages."""

import csv
import sys
from typing import Annotated

from typer import Option

Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Processes to use. Default: one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def say(message: str) -> None:
    """One line on standard error, with nothing in it that a terminal would act on."""
    print("kanode:", printable(" ".join(message.split())), file=sys.stderr)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def items(arguments: list[str] | None) -> list[str] | None:
    """The items of ``--option A,B --option C``. One that holds a comma goes in double quotes."""
    if not arguments:
        return None
    rows = csv.reader([" ".join(each.splitlines()) for each in arguments], skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
