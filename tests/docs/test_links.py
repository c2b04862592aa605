"""Every relative link in the manual leads to a file that exists, and to a heading that the file has."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt  # rich depends on it

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    for block in tokens(page):
        for token in block.children or ():
            if token.type in ("link_open", "image"):
                yield token.attrGet("href") or token.attrGet("src") or ""


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, hyphens for spaces, and a number on a repeat."""
    found, uses = set(), Counter()
    for opening, inline in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(token.content for token in inline.children if token.type in ("text", "code_inline"))
            anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{anchor}-{uses[anchor]}" if uses[anchor] else anchor)
            uses[anchor] += 1
    return found


def resolves(page, link):
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    if not link or parts.path.startswith("/") or not target.exists():
        return False
    return not parts.fragment or target.suffix != ".md" or unquote(parts.fragment) in anchors(target)


def broken(page):
    return [link for link in links(page) if not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_resolves(page):
    assert broken(page) == []


def test_a_broken_link_is_found_wherever_it_stands(tmp_path):
    (tmp_path / "other.md").write_text("# The provider's `meter`\n## Twice\n## Twice\n```sh\n# A comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "# Here\n"
        "[a](#here) [b](other.md#the-providers-meter) [c](other.md#twice-1) [d](https://a.example/x) `[e](code.md)`\n"
        "[over two\nlines](gone.md) ![picture](gone.png) [f](#there) [g](other.md#a-comment) [h][named]\n\n"
        "| table |\n|---|\n| [i](other.md#twice-2) |\n\n"
        "[named]: unnamed.md\n"
    )
    assert broken(page) == ["gone.md", "gone.png", "#there", "other.md#a-comment", "unnamed.md", "other.md#twice-2"]
