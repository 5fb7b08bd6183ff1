"""Settings for nbval, which runs the chapters again and compares their outputs."""

import re
import textwrap
from collections import defaultdict

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

PYTHON_BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.S | re.M)


def pytest_collectstart(collector):
    # Progress bars go to stderr, which the notebooks do not keep.
    if isinstance(collector, IPyNbFile):
        collector.skip_compare += ("stderr",)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """After a chapter's last cell, run the solutions and other code in its text."""
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        texts = [c.source for c in collector.nb.cells if c.cell_type == "markdown"]
        for number, code in enumerate(PYTHON_BLOCK.findall("\n".join(texts)), start=1):
            block = IPyNbCell.from_parent(
                collector,
                name=f"Printed code {number}",
                cell_num=len(report.result),
                cell=new_code_cell(textwrap.dedent(code)),
                options=defaultdict(bool),
            )
            report.result.append(block)
    return report
