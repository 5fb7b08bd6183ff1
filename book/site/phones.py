"""Changes to a page that keep it readable on a narrow screen."""

import re

from bs4 import BeautifulSoup

# A browser may break a line at the minus sign of 8.3e-07.
EXPONENTIAL = re.compile(r"(-?\d[\d.]*e[-+]\d+)")


def keep_numbers_whole(body: BeautifulSoup) -> None:
    for text in body.find_all(string=EXPONENTIAL):
        if text.find_parent(["td", "th", "p"]) and not text.find_parent(class_="math"):
            parts = EXPONENTIAL.split(text)
            parts[1::2] = [
                body.new_tag("span", attrs={"class": "number"}, string=number)
                for number in parts[1::2]
            ]
            text.replace_with(*parts)


def link_pictures(body: BeautifulSoup) -> None:
    """Each picture leads to itself at full size. book.js shows that over the page."""
    for picture in body.select("figure img"):
        link = picture.find_parent("a") or picture.wrap(body.new_tag("a"))
        link.attrs = {"href": picture["src"], "class": "enlarge", "title": "Enlarge"}
