"""The audit of a load is worth only as much as what it notices."""

from harness.ledger import Delivery, Ledger


class Story:
    """A history in which every job is delivered and ends well, unless the test says otherwise."""

    def __init__(self):
        self.ledger = Ledger()
        self._results = {}

    def send(self, has_follow_up=False):
        return self.ledger.new_body(has_follow_up)

    def answer(self, body, connection="one"):
        self.ledger.added(body, b"id-" + body, connection)
        return body

    def deliver(self, body, job=None):
        job = job or b"id-" + body
        self._results[job] = token = b"%b:%d" % (job, len(self._results))
        delivery = Delivery(b"q", job, body, token)
        self.ledger.delivered(delivery, self.ledger.now())
        return delivery

    def faults(self, *in_order):
        self.ledger.lined_up([self.deliver(body) for body in in_order])
        return set(self.ledger.audit(
            lambda ids: [{"status": b"succeeded", "result": self._results.get(job)} for job in ids]
        ))


def test_adds_that_overlap_on_two_connections_may_come_in_any_order():
    story = Story()
    first, second = story.send(), story.send()
    assert story.faults(story.answer(second, "two"), story.answer(first)) == set()


def test_a_job_may_not_overtake_one_that_was_sent_before_it_on_its_connection():
    story = Story()
    first, second = story.send(), story.send()
    assert story.faults(story.answer(second), story.answer(first)) == {"overtaken in its queue"}


def test_a_job_may_not_overtake_one_that_was_answered_before_it_was_sent():
    story = Story()
    first = story.answer(story.send())
    assert story.faults(story.answer(story.send(), "two"), first) == {"overtaken in its queue"}


def test_a_refused_job_may_not_appear():
    story = Story()
    body = story.send()
    story.ledger.refused(body)
    assert story.faults(body) == {"refused, and added"}


def test_a_follow_up_appears_exactly_once():
    for copies, faults in enumerate([{"a finish without its follow-up"}, set(), {"added twice"}]):
        story = Story()
        parent = story.deliver(story.answer(story.send(has_follow_up=True)))
        for copy in range(copies):
            story.deliver(parent.follow_up, job=b"copy-%d" % copy)
        assert story.faults() == faults
