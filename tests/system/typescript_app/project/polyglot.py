"""The other half is polyglot.js. Run as a program, this calls what that handles."""

from dataclasses import dataclass
from datetime import date

import muster

app = muster.App()


@dataclass
class Tally:
    n: int = 0


@app.job(name="py-weekday")
def weekday(day: date) -> str:
    return day.strftime("%A")


@app.job(name="py-nothing")
def nothing() -> None:
    pass


@app.actor(name="py-tallies")
class Tallies(muster.DurableActor[Tally]):
    @muster.message(name="Add")
    def add(self, n: int) -> str:
        self.state.n += n
        return f"at {self.state.n}"


@app.job(name="ts-weekday", external=True)
def their_weekday(day: date) -> str:
    raise NotImplementedError


@app.actor(name="ts-tallies", external=True)
class TheirTallies(muster.DurableActor[Tally]):
    @muster.message(name="Add")
    def add(self, n: int) -> str:
        raise NotImplementedError


if __name__ == "__main__":
    assert their_weekday.add(date(2027, 3, 15)).result() == "Monday"
    assert TheirTallies("ada").add.ask(2) == "at 2"
    assert TheirTallies("ada").read_state() == Tally(2)
    print("done")
