"""Write figures and tables, each whole or not at all."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.image import imread

from kanode.files import PathLike, atomic_path
from kanode.paper.store import FIGURES
from kanode.paper.study import Outputs
from kanode.plots.style import png_bytes

# What another processor's rounding can do: to a number, and to the edges of lines in a picture.
ROUNDING, FAINT_SHADE, STRAY_PIXELS = 1e-3, 0.1, 20


def write_outputs(outputs: Outputs, out: PathLike = FIGURES, force: bool = False) -> list[Path]:
    """A file that would change only by rounding is left as it is, unless `force` is set."""
    for name, output in outputs.items():
        path = Path(out) / name
        if isinstance(output, pd.DataFrame):
            content, alike = output.to_csv(index=False, float_format="%.7g").encode(), _same_table
        else:
            content, alike = png_bytes(output), _same_picture
        if force or not path.is_file() or not alike(path.read_bytes(), content):
            with atomic_path(path) as scratch:
                scratch.write_bytes(content)
    return [Path(out) / name for name in outputs]


def _same_table(old: bytes, new: bytes) -> bool:
    try:
        tables = [pd.read_csv(BytesIO(each)) for each in (old, new)]
        pd.testing.assert_frame_equal(*tables, rtol=ROUNDING, atol=0)
    except AssertionError, ValueError:
        return False
    return True


def _same_picture(old: bytes, new: bytes) -> bool:
    try:
        changed = np.abs(imread(BytesIO(old)) - imread(BytesIO(new))).max(axis=-1) > FAINT_SHADE
    except OSError, SyntaxError, ValueError:  # A damaged file, or a picture of another size.
        return False
    return bool(changed.sum() <= STRAY_PIXELS)
