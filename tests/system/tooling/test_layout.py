"""The source stays in rooms that are small, and the gateways stand side by side."""

import os
import re
from pathlib import Path

import pytest

from harness import ROOT

MOST_MODULES = 25
SOURCE_ENDINGS = {".cpp", ".hpp", ".py", ".js", ".ts"}
GATEWAYS = ("gateways/resp/", "gateways/http/", "gateways/sqs/")


def is_ours(folder):
    return not folder.startswith((".", "build")) and folder not in ("node_modules", "dist")


def test_no_folder_has_too_many_modules():
    """A header and its source are one module. Data, such as fixtures, is none."""
    sizes = {}
    for folder, subfolders, files in os.walk(ROOT):
        subfolders[:] = filter(is_ours, subfolders)
        modules = {path.stem for path in map(Path, files) if path.suffix in SOURCE_ENDINGS}
        sizes[os.path.relpath(folder, ROOT)] = len(modules)
    assert sizes["runtime/model"] > 0
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


@pytest.mark.parametrize("gateway", GATEWAYS)
def test_no_gateway_includes_another(gateway):
    """Not even through a header that they share."""
    chains = {str(path.relative_to(ROOT)): [] for path in (ROOT / gateway).rglob("*.?pp")}
    assert chains
    unread = list(chains)
    while unread:
        name = unread.pop()
        for header in re.findall(r'^#include "(.+)"', (ROOT / name).read_text(), re.MULTILINE):
            chain = [*chains[name], name]
            foreign = header.startswith(GATEWAYS) and not header.startswith(gateway)
            assert not foreign, " includes ".join([*chain, header])
            if header not in chains and (ROOT / header).exists():
                chains[header] = chain
                unread.append(header)
