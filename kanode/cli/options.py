"""What the commands share: options, lists in one argument, and messages."""

import csv
import sys
from typing import Annotated, Any

from typer import Context, Option


def text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return Option(name, help=help)


Many = list[str] | None  # An option that may be given more than once.
Missing = Annotated[Many, text("TEXT", "Another spelling of a gap, such as -9999.")]
TimeFormat = Annotated[str | None, text("FORMAT", "dmy, mdy, ymd, h:m, m:s, number, or like %H%M.")]
TimeZone = Annotated[str | None, text("ZONE", "Of local times, such as Europe/Berlin.")]
Step = Annotated[float | None, text("DT", "The time between rows, if no column has it.")]
Keep = Annotated[Many, text("NUMBER", "A measurement that looks like a code for a gap.")]
Sheet = Annotated[str | None, text("NAME", "The sheet of a workbook.")]
Encoding = Annotated[str | None, text("NAME", "Of text that is not Unicode or Windows-1252.")]
Decimal = Annotated[str | None, text("MARK", "The decimal mark: . or ,")]
Separator = Annotated[str | None, text("MARK", "Between cells: , or ; or | or tab or space.")]
Header = Annotated[
    int | None, Option(min=0, metavar="LINE", help="The line of the column names; 0 for none.")
]
Method = Annotated[str | None, text("NAME", "The solver: auto, explicit or implicit.")]
Tolerance = Annotated[float | None, text("X", "The solver's relative tolerance.")]
MaxSteps = Annotated[int | None, Option(min=1, metavar="N", help="The solver's most steps.")]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Processes to use. Default: one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


# The options that describe a file, for any command that reads one.
LAYOUT = "time step missing keep time_format time_zone decimal separator header sheet encoding"


def layout(context: Context) -> dict[str, Any]:
    """Those options, as arguments of `read_csv`."""
    return {name: context.params[name] for name in LAYOUT.split()}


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
