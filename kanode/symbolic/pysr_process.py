"""Find PySR, and keep one process of it for all fits: Julia takes minutes to start."""

import atexit
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from kanode.errors import KanodeError
from kanode.files import PathLike

CHECKOUT_ENVIRONMENT = Path(__file__).parents[2] / ".pysr"

# What `conda activate` does, without needing conda. Julia's packages are found this way.
_ACTIVATE = """
export CONDA_PREFIX="$0" PATH="$0/bin:$PATH"
for script in "$0"/etc/conda/activate.d/*.sh; do [ -f "$script" ] && . "$script" >&2; done
exec "$@"
"""


def find_python(given: PathLike | None = None) -> Path | None:
    """The interpreter that has PySR, if any. `PySR` lists the places."""
    chosen = given or os.environ.get("KANODE_PYSR")
    if chosen == "none":
        return None
    if not chosen and not CHECKOUT_ENVIRONMENT.is_dir():
        return Path(sys.executable) if find_spec("pysr") else None
    place = Path(chosen or CHECKOUT_ENVIRONMENT).expanduser()
    python = shutil.which(place / "bin" / "python" if place.is_dir() else place)
    if python is None:
        raise KanodeError(f"Cannot run PySR in {place}: it is not a Python or an environment.")
    return Path(python).absolute()


class _Worker:
    def __init__(self, python: Path) -> None:
        self.folder = TemporaryDirectory(prefix="kanode-pysr-")
        self.log = Path(self.folder.name, "log")
        # A copy, since a script can import its neighbours by mistake.
        script = shutil.copy(Path(__file__).with_name("pysr_worker.py"), self.folder.name)
        command, prefix = [str(python), str(script)], python.parent.parent
        if os.name == "posix" and (prefix / "conda-meta").is_dir():
            command = ["bash", "-c", _ACTIVATE, str(prefix), *command]
        pipe = subprocess.PIPE
        with self.log.open("w") as log:
            self.process: Any = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, cwd=self.folder.name, text=True
            )

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            print(json.dumps(request), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())
        except BrokenPipeError, json.JSONDecodeError:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=5)  # Let it finish saying why.
            last_words = " ".join(self.log.read_text(errors="replace").strip().splitlines()[-1:])
            raise KanodeError(f"PySR stopped: {last_words or 'it gave no reason'}") from None

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()
        self.folder.cleanup()


_workers: dict[Path, _Worker] = {}
_one_at_a_time = Lock()


def ask(python: Path, request: dict[str, Any]) -> dict[str, Any]:
    """Send one fit to the worker of that interpreter, starting it if need be."""
    with _one_at_a_time:
        if python not in _workers:
            print("Starting PySR. Its first fit takes about two minutes.", file=sys.stderr)
            _workers[python] = _Worker(python)
        try:
            return _workers[python].ask(request)
        except BaseException:  # After Ctrl-C, its next answer would be to the wrong question.
            _workers.pop(python).close()
            raise


@atexit.register
def stop_pysr() -> None:
    """End the worker and free its memory. The next fit starts another."""
    while _workers:
        _workers.popitem()[1].close()
