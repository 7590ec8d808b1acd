"""Reads the scenarios."""

from dataclasses import dataclass
from pathlib import Path

from harness.stories import outline, story, tables

from .kinds import KINDS

FOLDER = Path(__file__).parent / "scenarios"


@dataclass(frozen=True, eq=False)
class Scenario:
    title: str
    story: list
    kinds: tuple
    site: str | None


def load():
    return [scenario for path in sorted(FOLDER.glob("*.toml")) for scenario in _read(path)]


def _read(path):
    families = {kind: kind.split("-")[0] for kind in KINDS}
    for title, table, left_out in tables(path, {"story", "site"}, {*KINDS, *families.values()}):
        kinds = tuple(kind for kind in KINDS if not {kind, families[kind]} & left_out)
        yield Scenario(title, story(outline(table["story"])), kinds, table.get("site"))
