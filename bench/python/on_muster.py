"""Usage: on_muster.py fill | plain CONCURRENCY | async CONCURRENCY"""

import sys

import muster

from tally import PADDING, runs

client = muster.Client()


def count(job: muster.Job) -> None:
    runs[job.body.json()["number"]] += 1


async def count_async(job: muster.Job) -> None:
    count(job)


if sys.argv[1] == "fill":
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: client.add("bench", {"number": n, "padding": PADDING}),
                      range(len(runs))))
else:
    client.work("bench", count if sys.argv[1] == "plain" else count_async,
                concurrency=int(sys.argv[2]))
