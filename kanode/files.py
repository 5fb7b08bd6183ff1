"""Write files so that a kill or a full disk never damages the old one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kanode.errors import KanodeError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a scratch path, with the same suffix, that replaces `path` once it is written whole."""
    target = Path(path).resolve()
    scratch = target.parent / f".partial-{secrets.token_hex(6)}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise KanodeError(f"Cannot write {path}: it is a directory or a device, not a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # A private file stays private, where the disk has permissions.
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise KanodeError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()
