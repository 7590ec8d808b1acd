"""Celery's application. As a program, it adds a job for each place in the tally."""

import os

from celery import Celery  # type: ignore[import]

from tally import PADDING, runs

app = Celery(broker=os.environ["BENCH_BROKER"])
app.conf.update(
    task_acks_late=True,
    task_acks_on_failure_or_timeout=False,  # So that only a success counts as completed.
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # No limit. With one, its threads often wait for a timer.
)


@app.task(name="count")  # type: ignore[misc]
def count(number: int, padding: str) -> None:
    runs[number] += 1


if __name__ == "__main__":
    with app.producer_or_acquire() as producer:
        for number in range(len(runs)):
            count.apply_async((number, PADDING), producer=producer)
