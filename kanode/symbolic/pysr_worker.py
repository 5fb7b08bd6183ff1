"""The script that runs PySR: one line of JSON in, one line out, until its input closes.

It runs in PySR's environment, which need not have kanode.
"""

import inspect
import json
import os
from tempfile import TemporaryDirectory
from typing import Any


def fit(request: dict[str, Any]) -> dict[str, Any]:
    import numpy as np
    import pysr

    is_current = "parallelism" in inspect.signature(pysr.PySRRegressor).parameters
    serial = {"parallelism": "serial"} if is_current else {"procs": 0, "multithreading": False}
    # Inside the worker's own folder, which is removed even if the worker is killed.
    with TemporaryDirectory(dir=os.getcwd()) as folder:
        search = pysr.PySRRegressor(**request["options"], **serial, tempdir=folder)
        search.fit(np.array(request["arguments"]), np.array(request["values"]))
    # If every formula is a constant, PySR reads that column as numbers.
    table = search.equations_.astype({"complexity": int, "equation": str})
    rows = table[["complexity", "loss", "equation"]].to_numpy().tolist()
    return {"version": pysr.__version__, "rows": rows}


def main() -> None:
    # Julia prints, and reads the keyboard, so keep the two pipes out of its reach.
    with os.fdopen(os.dup(0)) as requests, os.fdopen(os.dup(1), "w") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for line in requests:
            print(json.dumps(fit(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
