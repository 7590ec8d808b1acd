"""Reads the scenarios, and turns their programs into the trees that the interpreters run."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.stories import outline, story, tables, turn

FOLDER = Path(__file__).parent / "scenarios"
LANGUAGES = ("cpp", "python", "asyncio", "typescript", "shell")

# Each operation's arguments, and after the bar its options.
OPERATIONS = {
    "say": "text |", "draw": "|", "note": "text |", "hold": "gate |",
    "fail": "text | times fatal delay",
    "do": "|", "repeat": "count | as", "when": "code |", "try": "|", "catch": "|", "wrap": "|",
    "step": "name | attempts backoff undo since", "keep": "name |",
    "sleep": "name duration |", "await": "name | signal within",
    "first": "name | signals child within",
    "all": "|", "each": "count | as", "threads": "|",
    "race": "|", "any": "|", "settle": "|", "early": "|",
    "scope": "name |", "loop": "name count | as by_hand", "for_each": "name count | as",
    "spawn": "name | attempts fail_fast undoable", "spawn_many": "name count | as",
    "map": "name count | as attempts parallel fail_fast undoable", "join": "name | any",
    "undo": "name |", "version": "number |",
    "write": "stream text |", "log": "text |", "progress": "text |",
    "submit": "name |", "send": "name signal text | dedup",
    "follow": "name stream |", "value": "name step |",
}
NUMBERS = {"times", "count", "attempts", "since", "parallel", "number"}
DURATIONS = {"delay", "backoff", "duration", "within"}
MILLISECONDS = {"ms": 1, "s": 1000, "h": 3_600_000}


@dataclass(frozen=True)
class Scenario:
    title: str
    program: list
    story: list
    languages: tuple
    level_2: bool

    def uses(self, *words):
        """Whether a line of its story starts with these words."""
        return any(tuple(line[:len(words)]) == words for line in self.story)


def load(pattern="*"):
    return [scenario for path in sorted(FOLDER.glob(f"{pattern}.toml")) for scenario in _read(path)]


def _read(path):
    for title, table, left_out in tables(path, {"program", "story", "level_2"}, LANGUAGES):
        yield Scenario(title, parse(table["program"]), story(outline(table["story"])),
                       tuple(each for each in LANGUAGES if each not in left_out),
                       table.get("level_2", False))


def parse(text):
    return _block(outline(text))


def _block(lines):
    block = []
    for words, below in lines:
        node = _operation(*words)
        if "count" in node:
            variable = node.pop("as", "i")
            node["turns"] = [_block(turn(below, variable, n)) for n in range(node.pop("count"))]
        else:
            node["body"] = _block(below)
        if node["op"] == "step" and not below:
            node["body"] = [{"op": "say", "text": node["name"], "body": []}]
        if node["op"] == "repeat":
            block += [each for body in node["turns"] for each in body]
        elif node["op"] == "catch":
            block[-1]["catch"] = node["body"]
        else:
            block.append(node)
    return block


def _operation(op, *words):
    arguments, options = (part.split() for part in OPERATIONS[op].split("|"))
    given = dict(zip(arguments, words[:len(arguments)], strict=True))
    for word in words[len(arguments):]:
        name, _, value = word.partition("=")
        assert name in options, f"{op} has no option {name}"
        given[name] = value or True
    return {"op": op} | {name: _value(name, value) for name, value in given.items()}


def _value(name, text):
    if name in DURATIONS:
        number, unit = re.fullmatch(r"(\d+)(\w+)", text).groups()
        return int(number) * MILLISECONDS[unit]
    if name in NUMBERS:
        return int(text)
    return text.split(",") if name == "signals" else text
