"""The code that our documents show, so that tests run just what a reader would."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def code_blocks(document, language):
    text = (ROOT / document).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)
