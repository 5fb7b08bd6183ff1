"""A user's names stay text, and stay in order: in a page, a plot or a spreadsheet."""

import re
from functools import cache

from markupsafe import Markup, escape
lazy from matplotlib.font_manager import findfont, get_font

_LEFTWARDS = r"\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
LEFTWARDS = re.compile(rf"[{_LEFTWARDS}](?:[{_LEFTWARDS} _]*[{_LEFTWARDS}])?")
_OVERRIDES = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def in_order(text: object) -> Markup:
    """HTML in which Arabic or Hebrew words do not turn round the numbers and signs beside them."""
    if isinstance(text, Markup):
        return text
    return Markup(LEFTWARDS.sub(r"<bdi>\g<0></bdi>", escape(_OVERRIDES.sub("", str(text)))))


def in_order_on_a_terminal(text: str) -> str:
    """The same for plain text: an unseen left-to-right mark follows each such word."""
    return LEFTWARDS.sub("\\g<0>\u200e", text)


def inert(name: str) -> str:
    """A spreadsheet would run a cell like =1+1. An apostrophe in front keeps it as text."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def can_draw(name: str, room: int) -> bool:
    """Whether a plot can show a name whole, in `room` letters of its own font."""
    return len(name) <= room and not LEFTWARDS.search(name) and set(map(ord, name)) <= _glyphs()


@cache
def _glyphs() -> set[int]:
    return set(get_font(findfont("DejaVu Sans")).get_charmap())
