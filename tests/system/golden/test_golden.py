"""Plays each transcript against a new node. MUSTER_RECORD_GOLDEN=1 rewrites the replies instead."""

import difflib
import json
import os
import re
from pathlib import Path

import pytest

from harness.web import Web

from .transcript import Session, tokens_of

HERE = Path(__file__).parent
TRANSCRIPTS = sorted(str(path.relative_to(HERE)) for path in HERE.glob("*/*.txt"))


def compare(path, seen):
    __tracebackhide__ = True
    if os.environ.get("MUSTER_RECORD_GOLDEN"):
        path.write_text(seen)
    difference = "".join(difflib.unified_diff(
        path.read_text().splitlines(True), seen.splitlines(True), str(path), "seen now"))
    if difference:
        pytest.fail(f"{difference}\nIf this is meant, MUSTER_RECORD_GOLDEN=1 records it.", False)


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_transcript(name, new_server, processes, tmp_path):
    lines = (HERE / name).read_text().splitlines()
    tokens = tokens_of(lines)
    server = new_server(*(["--tokens", json.dumps(tokens)] if tokens else []))
    seen, ended = Session(server, processes, tmp_path, tokens).play(lines)
    compare(HERE / name, seen)
    assert ended, f"{name} says where the test stopped"


def test_openapi_document(server):
    document = Web(server)("GET /v1/openapi.json")
    assert server.run("--version").stdout == f"muster {document['info']['version']}\n"
    document["info"]["version"] = "<version>"
    compare(HERE / "http/openapi.json", json.dumps(document, indent=1, sort_keys=True) + "\n")


def test_every_command_and_route_is_pinned(server):
    commands = [rf"> {name.decode().upper()}\b" for name, *_ in server.call("COMMAND")]
    routes = ["> " + re.sub(r"{\w+}", "[^/ ]+", route) + "($|[ ?])"
              for route in Web(server).routes()]
    for folder, requests in (("resp", commands), ("http", routes)):
        files = {path.name: path.read_text() for path in (HERE / folder).glob("*.txt")}
        guarded = {name: files.pop(name) for name in ("roles.txt", "confined.txt")}
        others = "".join(text for name, text in files.items() if "mistakes" not in name)
        for name, text in (guarded | {"*.txt": others}).items():
            missing = [each for each in requests if not re.search(f"^{each}", text, re.MULTILINE)]
            assert not missing, f"{folder}/{name} lacks {missing}"
