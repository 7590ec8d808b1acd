"""All that an application has declared."""

from typing import Any, Callable, Iterator

from ..values import Word
from .settings import Schedule, Settings


class Registry:
    def __init__(self) -> None:
        #: By queue. An external job or actor has none.
        self.handlers: dict[str, Callable[[Any], Any]] = {}
        self.actors: set[str] = set()
        self._settings: dict[str, list[Word]] = {}
        self._owners: dict[str, str] = {}
        self._schedules: dict[str, Schedule] = {}

    def declare(self, name: str, settings: Settings, owner: Any, *, is_actor: bool = False) -> None:
        place = f"{owner.__module__}.{owner.__qualname__}"
        if name in self._owners:
            raise ValueError(f"{self._owners[name]} and {place} are both named {name!r}; "
                             "give one of them name=...")
        self._settings[name] = settings.words()
        self._owners[name] = place
        if is_actor:
            self.actors.add(name)

    def handle(self, name: str, handler: Callable[[Any], Any]) -> None:
        if name in self.handlers:
            raise ValueError(f"{name!r} has a handler already")
        self.handlers[name] = handler

    def schedule(self, name: str, schedule: Schedule) -> None:
        if name in self._schedules:
            raise ValueError(f"two schedules are named {name!r}; give one of them name=...")
        self._schedules[name] = schedule

    def commands(self) -> Iterator[tuple[str, list[Word]]]:
        """Those that tell the server, each after what it sets. To repeat one changes nothing."""
        for name, words in self._settings.items():
            if words:
                yield f"the settings of {name!r}", ["QCONFIG", name, *words]
        for name, schedule in self._schedules.items():
            yield f"the schedule {name!r}", ["CRON", "SET", name, *schedule.words()]
