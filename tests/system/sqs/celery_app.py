"""An ordinary Celery application. Its tasks report by printing."""

import os
import time
from pathlib import Path

from celery import Celery

app = Celery("celery_app", broker=os.environ["BROKER_URL"])


@app.task(bind=True, max_retries=5, acks_late=True)
def flaky(self, name):
    print(f"{name} tried {self.request.retries}")
    if self.request.retries < 2:
        raise self.retry(countdown=0.1)
    print(f"{name} succeeded")


@app.task
def punctual(not_before):
    print("punctual ran " + ("in time" if time.time() >= not_before else "early"))


@app.task(acks_late=True)
def meet(folder, name):
    """Ends only once another runs beside it."""
    Path(folder, name).touch()
    while len(os.listdir(folder)) < 2:
        time.sleep(0.01)
    print(f"{name} has met")


if __name__ == "__main__":
    if folder := os.environ.get("MEETING"):
        for name in ("ada", "bob"):
            meet.apply_async([folder, name], queue="tasks.fifo")
    else:
        flaky.delay("flaky")
        punctual.apply_async([time.time() + 2], countdown=2)
