"""Turn a built page back into the Markdown that JupyterLab shows."""

from bs4 import Tag
from markdownify import ATX, MarkdownConverter

DECORATIONS = ".headerlink, .verdict-filter, .explorer-live, script, svg"


def markdown(article: Tag) -> str:
    for decoration in article.select(DECORATIONS):
        decoration.decompose()
    converter = JupyterMarkdown(heading_style=ATX, code_language_callback=language)
    return converter.convert_soup(article)


def language(block: Tag) -> str:
    """Sphinx names it two levels up, as in <div class="highlight-python">."""
    return block.parent.parent["class"][0].removeprefix("highlight-")


class JupyterMarkdown(MarkdownConverter):
    """Each method is given an element and the Markdown of what is inside it."""

    def convert_a(self, element: Tag, text: str, parent_tags: set) -> str:
        """Keep only the links that still lead somewhere from a single file."""
        address = element.get("href", "")
        return f"[{text}]({address})" if address.startswith("http") else text

    def convert_span(self, element: Tag, text: str, parent_tags: set) -> str:
        if "math" not in element.get_attribute_list("class"):
            return text
        tex = " ".join(element.get_text()[2:-2].split())
        return "$" + tex.replace("|", r"\vert " if "td" in parent_tags else "|") + "$"

    def convert_div(self, element: Tag, text: str, parent_tags: set) -> str:
        classes = element.get_attribute_list("class")
        if "admonition" in classes:
            return self.convert_blockquote(element, text, parent_tags)
        if "math" not in classes:
            return super().convert_div(element, text, parent_tags)
        number, _, tex = element.get_text().strip().partition(r"\[")
        tag = rf" \tag{{{number.strip('()')}}}" if number else ""
        return f"\n\n$$\n{tex.removesuffix(r'\]').strip()}{tag}\n$$\n\n"

    def convert_p(self, element: Tag, text: str, parent_tags: set) -> str:
        """JupyterLab would show the breaks between the source's lines."""
        line = " ".join(text.split())
        if "admonition-title" in element.get_attribute_list("class"):
            line = f"**{line}**"
        return super().convert_p(element, line, parent_tags)

    def convert_br(self, element: Tag, text: str, parent_tags: set) -> str:
        return "<br>"

    def convert_details(self, element: Tag, text: str, parent_tags: set) -> str:
        return f"\n\n<details>\n{text.strip()}\n\n</details>\n\n"

    def convert_summary(self, element: Tag, text: str, parent_tags: set) -> str:
        return f"<summary>{text.strip()}</summary>\n\n"

    def convert_dt(self, element: Tag, text: str, parent_tags: set) -> str:
        return f"\n\n**{text.strip()}**\n\n"

    def convert_dd(self, element: Tag, text: str, parent_tags: set) -> str:
        return f"\n\n{text.strip()}\n\n"
