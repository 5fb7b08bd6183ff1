"""The output folder of `kanode fit`. It only ever holds the results of one fit."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from kanode.cli.options import say
from kanode.errors import KanodeError

MODEL, FORMULA, REPORT = "model.safetensors", "formula.safetensors", "report.html"
EXPORTS = "equations.tex", "equations.py", "constants.csv"
RESULTS = MODEL, FORMULA, *EXPORTS, REPORT
UNFINISHED = "unfinished"


def earlier_results(folder: Path, overwrite: bool) -> list[str]:
    """The results that are there already. They are an error unless they may be replaced."""
    found = [name for name in RESULTS if (folder / name).exists()]
    if found and not overwrite:
        raise KanodeError(
            f"{folder / found[0]} exists. Choose another --out, or add --overwrite to replace it."
        )
    return found


@contextmanager
def claimed(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Lock the folder, and give the place to save each result as soon as it exists.

    Earlier results stay whole until all the new ones are ready, which wait in a subfolder.
    """
    lock = FileLock(folder / ".lock")  # The system frees it if this process is killed.
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise KanodeError(f"Another fit is writing to {folder}. Choose another --out.") from None
    except OSError as error:
        raise KanodeError(f"Cannot write to {folder}: {error.strerror}.") from None
    place = folder
    try:
        if earlier_results(folder, overwrite):
            place = folder / UNFINISHED
            _remove_results(place)
        yield place
        if place != folder:
            _replace_results(folder, place)
    except KeyboardInterrupt:
        if (place / MODEL).exists():
            say(f"What was finished is in {place}.")
        raise
    finally:
        lock.release()


def _remove_results(folder: Path, names: tuple[str, ...] = RESULTS) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def _replace_results(folder: Path, new: Path) -> None:
    """In an order that never leaves an old file beside a new one."""
    _remove_results(folder, RESULTS[:0:-1])  # All but the model, which is replaced first.
    for name in RESULTS:
        if (new / name).exists():
            (new / name).replace(folder / name)
    with suppress(OSError):  # The user may keep other files there.
        new.rmdir()
