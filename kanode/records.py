"""The one file format for models and runs: safetensors, with a JSON header. It holds no code."""

import json
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from kanode.data.trajectory import Array
from kanode.errors import KanodeError
from kanode.files import PathLike, atomic_path

FORMAT_VERSION = 2


class Record(NamedTuple):
    arrays: dict[str, Array]
    details: dict[str, Any]  # Anything that JSON can hold.


def write_record(path: PathLike, record: Record) -> None:
    arrays = {name: np.array(array, order="C") for name, array in record.arrays.items()}
    header = {"format_version": FORMAT_VERSION, "checksum": _checksum(arrays, record.details)}
    metadata = {"kanode": json.dumps(header | record.details, default=_plain)}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata))


def read_record(path: PathLike) -> Record:
    if not isinstance(path, str | os.PathLike):
        raise KanodeError(f"Expected the path of a file; got a {type(path).__name__}.")
    try:
        return _read(path)
    except OSError as error:
        raise KanodeError(f"Cannot read {path}: {error}.") from None
    except SafetensorError as error:
        raise KanodeError(f"{path} is truncated, or is not a kanode file ({error}).") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise KanodeError(f"{path} has a damaged header ({error!r:.200}).") from None


def _read(path: PathLike) -> Record:
    if not Path(path).is_file():
        raise KanodeError(f"There is no file {path}.")
    with safe_open(path, framework="numpy") as file:
        header = (file.metadata() or {}).get("kanode")
        if header is None:
            raise KanodeError(f"{path} is a safetensors file, but kanode did not write it.")
        details = json.loads(header)
        version = details.pop("format_version")
        if version > FORMAT_VERSION:
            raise KanodeError(
                f"{path} is in format version {version}, from a newer kanode; this one reads "
                f"up to version {FORMAT_VERSION}. Upgrade kanode."
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    checksum = details.pop("checksum", None)  # The format does not require one.
    if checksum is not None and checksum != _checksum(arrays, details):
        raise KanodeError(f"{path} is damaged: its contents do not match its checksum.")
    return Record(arrays, details)


def _checksum(arrays: dict[str, Array], details: dict[str, Any]) -> int:
    """Safetensors notices a file of the wrong length, but not a changed byte."""
    checksum = zlib.crc32(json.dumps(details, default=_plain).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, as JSON's."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise KanodeError(f"Cannot save a {type(value).__name__}: only JSON values can be saved.")
