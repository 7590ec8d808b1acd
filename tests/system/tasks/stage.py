"""Plays a story: acts on one task from the outside, and checks what can be seen of it."""

import itertools
import re
import signal
import time

from harness import eventually, fields, lease, stories
from harness.stories import within

from .programs import Programs
from .scenario import LANGUAGES, parse

AT_REST = ("succeeded", "dead", "cancelled", "expired", "parked")


class Stage:
    """Its public methods, from `add` on, are the verbs of a story."""

    def __init__(self, site, language, program, queue=None):
        """Without a `queue` of its own, the task goes to the language's shared worker."""
        self.site, self.language = site, language
        self.queue = queue or language
        self.folder = site.folder / site.new_name("task")
        self.folder.mkdir()
        (self.folder / "notes").touch()
        self.job = self.other = None
        self.workers = {}
        self._programs = Programs(self.folder, language)
        self._body = self._programs.write([{"op": "start"}, *program])
        self._first_fence = site.latest_fence()
        self._killed = set()

    @classmethod
    def of(cls, scenario, site, language):
        queue = site.new_name("queue") if scenario.uses("start") else None
        stage = cls(site, language, scenario.program, queue)
        if not scenario.uses("add"):
            stage.add()
        return stage

    def play(self, story):
        __tracebackhide__ = True
        self.site.shared_worker(self.language)
        stories.play(self, story)

    def close(self):
        for worker in self.workers.values():
            worker.close()
        for job in filter(None, (self.job, self.other)):
            self.site.call("CANCEL", job)

    def show(self, job=None):
        shown = fields(self.site.call("SHOW", job or self.job))
        shown = {name: value.decode(errors="replace") if isinstance(value, bytes) else value
                 for name, value in shown.items()}
        return shown | {"status": "parked"} if shown["parked"] else shown

    def notes(self, first_word=None):
        """What the task has noted: whole lines, or the rest of those that start with a word."""
        lines = (self.folder / "notes").read_text().split("\n")[:-1]
        if first_word is None:
            return lines
        return [line.partition(" ")[2] for line in lines if line.split(" ")[0] == first_word]

    def state_of(self, name):
        """The state of a step's entry, or "none"."""
        entry = self.site.call("STEPSHOW", self.job, name)
        return entry[2] if entry else "none"

    def report(self):
        shown = self.show() if self.job else {}
        told = [f"{name}: {str(shown[name])[:1500]}" for name in
                ("status", "attempt", "waiting-for", "error", "result") if shown.get(name)]
        notes = [note for note in self.notes() if not note.startswith("key ")]
        workers = self.workers or {"shared": self.site.shared_worker(self.language)}
        return "\n".join([
            *told, f"notes: {'; '.join(note[:80] for note in notes[-60:])}",
            *(f"{name} wrote: {(worker.stdout + worker.stderr)[-1500:]}"
              for name, worker in workers.items())])

    def mourn(self, name, worker):
        """Waits until the task is no longer leased to this worker, which has been killed."""
        (self.folder / f"killed-{name}").touch()
        self._killed.add(worker.pid)
        eventually(lambda: not self._end_lease_of_the_killed(), "the lease to lapse")

    def _end_lease_of_the_killed(self):
        """Also later, since a grant may have been on its way. Says whether there was one."""
        if not self._killed or not self.job:
            return False
        # Read first, so that a lease which begins after the look at the job is left alone.
        fences = range(self._first_fence, self.site.latest_fence())
        shown = self.show()
        held = shown["status"] == "running" and any(
            re.search(rf":{pid}(/|$)", shown["worker"]) for pid in self._killed)
        if held:
            self.site.end_lease(self.job, fences)
        return held

    def add(self, attempts=25, backoff="1ms", lease=None):
        self.job = self.site.call("ADDJOB", self.queue, self._body, 0,
                                  "ATTEMPTS", attempts, "BACKOFF", backoff, backoff,
                                  *(["RETRY", lease] if lease else []))

    def record(self, prefix, count):
        """Records so many steps at once, as if a worker had run them."""
        token = lease(self.site, queue=self.queue)
        steps = (("SET", f"{prefix}{number}", '"done"') for number in range(int(count)))
        self.site.call("STEPS", token, 1, *itertools.chain(*steps))
        self.site.call("RELEASE", token)

    def beside(self, *operation):
        """Adds another job to the task's queue, with a program of one line."""
        body = self._programs.write(parse(" ".join(operation)))
        self.other = self.site.call("ADDJOB", self.queue, body, 0)

    def start(self, name, shift=0, among="", **settings):
        """With `shift`, it is of the language that many after the scenario's own."""
        languages = among.split(",") if among else LANGUAGES
        language = languages[(languages.index(self.language) + int(shift)) % len(languages)]
        self.workers[name] = self.site.start_worker(language, self.queue, name, **settings)

    def kill(self, name):
        assert self.workers[name].kill() == -signal.SIGKILL, "the worker had ended by itself"
        self.mourn(name, self.workers[name])

    def terminate(self, name):
        """Sends SIGTERM, and waits until the worker has taken notice."""
        worker = self.workers[name]
        worker.signal(signal.SIGTERM)
        eventually(lambda: "stopping" in worker.stdout + worker.stderr, "the worker to be stopping")

    def open(self, *gates):
        for gate in gates:
            (self.folder / f"open-{gate}").touch()

    def wait(self, duration):
        """Only to let time pass. A longer wait fails no story."""
        time.sleep(int(duration.removesuffix("ms")) / 1000)

    def signal(self, name, payload="", dedup=None):
        self.site.call("SIGNAL", self.job, name, payload, *(["DEDUP", dedup] if dedup else []))

    def cancel(self):
        assert self.site.call("CANCEL", self.job) == 1

    def redrive(self, step=None):
        """It is refused while the last undo is finishing."""
        words = ["FROM", step] if step else []
        eventually(lambda: self.site.call("REDRIVE", self.job, *words), "the redrive")

    def pause(self):
        self.site.call("PAUSE", self.queue, "out")

    def resume(self):
        self.site.call("PAUSE", self.queue, "none")

    def see(self, *words, **options):
        __tracebackhide__ = True
        getattr(Facts(self), words[0])(*words[1:], **options)

    def until(self, *words, **options):
        __tracebackhide__ = True

        def seen():
            self._end_lease_of_the_killed()
            at_rest = words[0] in ("status", "result", "at") and self.show()["status"] in AT_REST
            try:
                self.see(*words, **options)
            except AssertionError as error:
                crashed = [name for name, worker in self._running_workers().items()
                           if worker.returncode not in (None, 0)]
                if at_rest or crashed:
                    raise RuntimeError(f"{crashed or 'the task'} has ended") from error
                raise
            return True

        eventually(seen, " ".join(words)[:200])

    def _running_workers(self):
        workers = self.workers | {"shared": self.site.shared_worker(self.language)}
        return {name: worker for name, worker in workers.items() if worker.pid not in self._killed}


class Facts:
    """What may follow `see` and `until`. Each method fails unless its fact holds now."""

    def __init__(self, stage):
        self._stage = stage

    def status(self, *any_of):
        assert self._stage.show()["status"] in any_of

    def other(self, status):
        assert self._stage.show(self._stage.other)["status"] == status

    def idle(self):
        """No job of the task's queue is running."""
        assert fields(self._stage.site.call("QSTAT", self._stage.queue))["running"] == 0

    def result(self, *words):
        shown = self._stage.show()
        assert shown["status"] == "succeeded"
        assert shown["result"].split() == list(words)

    def error(self, *parts):
        error = self._stage.show()["error"]
        assert [part for part in parts if part not in error] == []

    def job(self, **wanted):
        """Fields of SHOW."""
        shown = self._stage.show()
        assert {name: str(shown[name]) for name in wanted} == wanted

    def at(self, *gates):
        assert set(gates) <= set(self._stage.notes("at"))

    def notes(self, first_word, *rests):
        assert self._stage.notes(first_word) == list(rests)

    def noted(self, *words):
        assert " ".join(words) in [" ".join(note.split()) for note in self._stage.notes()]

    def undone(self, *names, last):
        """These, in any order, and then the last."""
        *earlier, latest = self._stage.notes("undid")
        assert (sorted(earlier), latest) == (sorted(names), last)

    def got(self, **values):
        """What these steps answered, each time that they did."""
        for name, value in values.items():
            assert set(self._stage.notes(f"got-{name}")) == {value}

    def ran(self, **counts):
        ran = self._stage.notes("ran")
        assert {name: ran.count(name) for name, bound in counts.items()
                if not within(ran.count(name), bound)} == {}

    def keys(self, *ends):
        """The idempotency keys that the actions got, without the job's id."""
        assert self._stage.notes("key") == [f"{self._stage.job}/{end}" for end in ends]

    def once(self, count):
        """So many actions have run, and none of them twice."""
        ran = self._stage.notes("ran")
        assert len(ran) == len(set(ran)) == int(count)

    def starts(self, bound):
        assert within(len(self._stage.notes("start")), bound)

    def workers(self, *names):
        """Those on which it has started, in turn."""
        assert [name for name, _ in itertools.groupby(self._stage.notes("start"))] == list(names)

    def overlap(self, bound):
        """The most that were ever between a `note in` and a `note out`."""
        now = most = 0
        for note in self._stage.notes():
            now += {"in": 1, "out": -1}.get(note, 0)
            most = max(most, now)
        assert within(most, bound)

    def steps(self, **states):
        assert {name: self._stage.state_of(name) for name in states} == states

    def took(self, **bounds):
        """The milliseconds that the history has for these steps."""
        events = map(fields, self._stage.site.call("HISTORY", self._stage.job))
        took = {each["name"].decode(): each.get("took-ms") for each in events
                if each["event"] == b"step"}
        for name, bound in bounds.items():
            assert took[name] is not None and within(took[name], bound), took

    def kept(self, name):
        """The value came back as it was, or else the task is parked, and the error says where."""
        if self._stage.show()["status"] == "parked":
            self.error(name)
        else:
            self.result("same")

    def stream(self, name, *items):
        _, stored, _ = self._stage.site.call("FOLLOW", self._stage.job, name, "COUNT", 1000)
        assert [item.decode() for item in stored] == list(items)

    def sent(self, text, bound):
        """How often the workers have sent this text to the node."""
        assert within(self._stage.site.times_sent(text), bound)

    def exited(self, name):
        assert self._stage.workers[name].returncode == 0
