"""Write figures and tables, each whole or not at all."""

from pathlib import Path

from pandas import DataFrame

from kanode.files import PathLike, atomic_path
from kanode.paper.store import FIGURES
from kanode.paper.study import Outputs
from kanode.plots.style import png_bytes


def write_outputs(outputs: Outputs, out: PathLike = FIGURES) -> list[Path]:
    paths = []
    for name, output in outputs.items():
        paths.append(Path(out) / name)
        with atomic_path(paths[-1]) as scratch:
            if isinstance(output, DataFrame):
                output.to_csv(scratch, index=False, float_format="%.7g")
            else:
                scratch.write_bytes(png_bytes(output))
    return paths
