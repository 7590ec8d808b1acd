"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import re

import pytest

from harness import ROOT

PAGES = sorted(page for pattern in ("*.md", "docs/**/*.md", "clients/*/README.md")
               for page in ROOT.glob(pattern))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """What GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yields each relative link as it is written, the file that it names, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [link for link, target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# C++, `too`\n```sh\n# comment\n```\n[a](#c-too) [b](#comment) [c](gone.md)")
    assert broken_links(page) == ["#comment", "gone.md"]


def test_the_readme_lists_every_page():
    listed = {target for _, target, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()
