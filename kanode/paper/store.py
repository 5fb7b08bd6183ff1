"""Results on disk: one file for each run, under its key."""

import hashlib
import json
from pathlib import Path

import pandas as pd

from kanode.errors import KanodeError
from kanode.files import PathLike, atomic_path
from kanode.paper.runs import Result, Run, Stage
from kanode.records import Record, read_record, write_record

# A checkout of the project comes with its runs. An installed wheel has no such folder.
_CHECKOUT = Path(__file__).resolve().parents[2]
IN_CHECKOUT = (_CHECKOUT / "_toc.yml").is_file()
FIGURES = _CHECKOUT / "figures" if IN_CHECKOUT else Path("figures")

_CURVES = ("epochs", "loss", "test_epochs", "test_loss")
_FACTS = ("loss", "details", "cpu_seconds", "provenance")


class Store:
    """The runs in ``out/runs``. Those that came with the checkout are read too, but not written."""

    def __init__(self, out: PathLike = FIGURES) -> None:
        self.folder = Path(out) / "runs"
        self.searched = [self.folder] + [FIGURES / "runs"] * IN_CHECKOUT

    def path(self, run: Run) -> Path | None:
        paths = (folder / f"{run.key}.safetensors" for folder in self.searched)
        return next(filter(Path.is_file, paths), None)

    def save(self, run: Run, result: Result, earlier: list[Result]) -> None:
        arrays, details = to_record(result)
        origin = {"settings": run.settings, "made_from": [fingerprint(each) for each in earlier]}
        write_record(self.folder / f"{run.key}.safetensors", Record(arrays, details | origin))

    def load(self, run: Run) -> tuple[Result, list[str]] | None:
        """The stored result, and the fingerprints of the results that it was made from."""
        path = self.path(run)
        if path is None:
            return None
        try:
            record = read_record(path)
            if record.details["settings"] != run.settings:
                raise KanodeError(f"{path} holds a run with other settings.")
            return from_record(record), record.details["made_from"]
        except KeyError, TypeError:
            raise KanodeError(f"{path} is not a stored run. Delete it to train it again.") from None
        except KanodeError as error:
            raise KanodeError(f"{error} Delete it to train it again.") from None

    # Retraining leaves each old file in place until its successor is whole. A mark beside it holds
    # the old file's digest, so that an interrupted retraining can tell which files are new.

    def mark_for_retraining(self, run: Run) -> bool:
        """Mark the run, unless it is marked already, and say whether it has yet to be retrained."""
        mark, path = self._mark(run), self.path(run)
        digest = hashlib.sha256(path.read_bytes()).hexdigest() if path else ""
        if mark.is_file():
            return path is None or mark.read_text() == digest
        with atomic_path(mark) as scratch:
            scratch.write_text(digest)
        return True

    def unmark(self, run: Run) -> None:
        self._mark(run).unlink(missing_ok=True)

    def _mark(self, run: Run) -> Path:
        return self.folder / f"{run.key}.retraining"


def to_record(result: Result) -> Record:
    arrays = {f"arrays/{name}": array for name, array in result.arrays.items()}
    stages = []
    for index, stage in enumerate(result.stages):
        facts = dict(vars(stage))
        weights, facts["record"] = stage.record
        arrays |= {f"stage{index}/model/{name}": array for name, array in weights.items()}
        arrays |= {f"stage{index}/{name}": facts.pop(name) for name in _CURVES}
        stages.append(facts)
    table = None if result.table is None else result.table.to_dict("list")
    facts = {name: getattr(result, name) for name in _FACTS}
    return Record(arrays, {**facts, "stages": stages, "table": table})


def from_record(record: Record) -> Result:
    arrays, details = record

    def under(prefix: str) -> dict:
        names = (name for name in arrays if name.startswith(prefix))
        return {name.removeprefix(prefix): arrays[name] for name in names}

    stages = []
    for index, facts in enumerate(details["stages"]):
        curves = {name: arrays[f"stage{index}/{name}"] for name in _CURVES}
        model = Record(under(f"stage{index}/model/"), facts["record"])
        stages.append(Stage(**(facts | curves | {"record": model})))
    table = None if details["table"] is None else pd.DataFrame(details["table"])
    facts = {name: details[name] for name in _FACTS}
    return Result(stages=stages, arrays=under("arrays/"), table=table, **facts)


def fingerprint(result: Result) -> str:
    """A digest of what a later run may build on: the weights, the arrays and the table."""
    arrays, details = to_record(result)
    digest = hashlib.sha256(json.dumps(details["table"]).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:16]
