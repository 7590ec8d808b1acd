"""What the interfaces have in common: the values, and the stopwatch."""

import json
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..deployment import BenchError

FEATURES = ["add", "add many", "show", "signal", "work", "step", "write", "follow", "tell", "ask",
            "publish", "read"]
WORDS = ["parcel", "größe", 'a "fragile" one', "東京", "two\nlines", "C:\\in", "🚚", "x" * 40]


def document(size: int) -> bytes:
    """An order of about that size, in JSON with numbers, escapes and several alphabets."""
    draw = random.Random(size)
    lines: list[str] = []
    while size > 0:
        lines.append(json.dumps({
            "sku": draw.getrandbits(40), "price": draw.randrange(100_000) / 100,
            "note": " ".join(draw.choices(WORDS, k=draw.randrange(1, 12))),
        }, ensure_ascii=False))
        size -= len(lines[-1].encode())
    return f'{{"lines": [{", ".join(lines)}]}}'.encode()


@dataclass
class Tour:
    """Each feature is used `times` times, with the JSON of `file` as its value."""

    file: Path
    times: int
    seconds: dict[str, float] = field(default_factory=dict)  # Of one use.

    def time_all(self, feature: str, use: Callable[[], Any], times: int | None = None) -> Any:
        began = time.perf_counter()
        result = use()
        self.seconds[feature] = (time.perf_counter() - began) / (times or self.times)
        return result

    def time_each(self, feature: str, use: Callable[[], Any], times: int | None = None) -> Any:
        return self.time_all(feature, lambda: [use() for _ in range(times or self.times)], times)

    def time_pages(self, feature: str, page_from: Callable[[int], Any]) -> Any:
        def read() -> list[Any]:
            items: list[Any] = []
            while len(items) < self.times:
                items += page_from(len(items))
            return items

        return self.time_all(feature, read)

    def check(self, values: list[Any], sent: object, times: int | None = None) -> None:
        if values != [sent] * (times or self.times):
            raise BenchError("a value has not come back as it was sent")
