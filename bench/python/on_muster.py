"""Muster's applications. As a program, it adds a job for each place in the tally."""

import muster

from tally import PADDING, runs

app, async_app = muster.App(), muster.App()


@app.job(name="bench")
def count(number: int, padding: str) -> None:
    runs[number] += 1


@async_app.job(name="bench")
async def count_async(number: int, padding: str) -> None:
    runs[number] += 1


if __name__ == "__main__":
    app.add_many(count.prepare(number, PADDING) for number in range(len(runs)))
