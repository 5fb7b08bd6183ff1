"""Figures and tables are rewritten when they change, and not for rounding."""

import pandas as pd
import pytest

from kanode.paper.outputs import write_outputs
from kanode.plots.style import subplots


def table(value):
    return {"a.csv": pd.DataFrame({"name": ["loss"], "value": [1e-9 * value]})}


def picture(value):
    figure, ax = subplots(height=1, width=2)
    ax.plot([0, 1, 2], [0, value, 2])
    return {"a.png": figure}


@pytest.mark.parametrize("output", [table, picture])
def test_only_a_real_change_is_written(tmp_path, output):
    (path,) = write_outputs(output(1), tmp_path)
    first = path.read_bytes()
    write_outputs(output(1.0005), tmp_path)
    assert path.read_bytes() == first
    write_outputs(output(1.3), tmp_path)
    assert path.read_bytes() != first
    path.write_bytes(b"")
    write_outputs(output(1), tmp_path)
    assert path.read_bytes() == first
