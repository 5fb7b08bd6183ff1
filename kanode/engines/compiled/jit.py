"""How the kernels are compiled: once per machine, into the user's cache folder."""

import gc
import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numba
from numba.core import config, event
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

from kanode.data.trajectory import Array
from kanode.engines.compiled.fragments import FragmentCompiler

# Contiguous arrays, as entry points take them.
Indices = Annotated[Array, numba.int64[::1]]
Vector = Annotated[Array, numba.float64[::1]]
Matrix = Annotated[Array, numba.float64[:, ::1]]
Cube = Annotated[Array, numba.float64[:, :, ::1]]

# Numba notices edits only to a kernel's own file, not to the files it calls into. Naming the
# cache after all of the sources means that stale machine code is never loaded.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_ROOT = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("kanode"))
CACHE = _ROOT / f"kernels-{hashlib.sha256(_SOURCES).hexdigest()[:12]}"

# Kernels never allocate, so reference counting (_nrt) is off. Division by zero gives infinity.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": FragmentCompiler}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only other kernels call."""
    return numba.njit(**_INNER)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small function into each kernel that calls it."""
    return numba.njit(forceinline=True, **_INNER)(function)


class _ForgivingCache(FunctionCache):
    """A cache only saves time, so one that is damaged or full must not stop the program."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a broken file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def entry_point(function: Callable[..., Any], **hints: Any) -> Any:
    """Compile a function that Python calls, for its annotated types, and keep it on disk.

    Checking those types would cost a twentieth of a small epoch, so the caller must keep to them.
    `hints` take the place of annotations.
    """
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    previous = config.CACHE_DIR  # type: ignore[attr-defined]
    # Two processes that saved two forms of one function in one folder could swap their files.
    folder = CACHE / "-".join(getattr(hint, "__name__", "plain") for hint in hints.values())
    config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        compiled._cache = _ForgivingCache(function)  # What `enable_caching` does with its own.
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        pass
    finally:
        config.CACHE_DIR = previous  # type: ignore[attr-defined]
    collecting = gc.isenabled()
    gc.disable()  # The compiler makes millions of objects, and few of them are garbage.
    try:
        return compiled.compile(_numba_types(function.__annotations__ | hints))
    finally:
        if collecting:
            gc.enable()


def _numba_types(hints: dict[str, Any]) -> tuple[Any, ...]:
    """The types of a function's arguments, or of a named tuple's fields."""

    def convert(hint: Any) -> Any:
        if hint is None:
            return numba.types.none
        if hasattr(hint, "_fields"):
            return numba.types.NamedTuple(_numba_types(hint.__annotations__), hint)
        return numba.typeof(hint()) if hint in (int, float) else hint.__metadata__[0]

    return tuple(convert(hint) for name, hint in hints.items() if name != "return")


class _Announcer(event.Listener):
    """Explains the pause, the first time that one of our kernels is compiled."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("kanode.engines") and not self.announced:
            self.announced = True
            print(
                "kanode: compiling its kernels, once per machine (under a minute).", file=sys.stderr
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
