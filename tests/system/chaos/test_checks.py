"""The audit of a history is worth only as much as what it notices, and what it lets pass."""

import pytest

from .story import NO_REPLY, Story


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def token(story):
    """Of the job a, which has been added and fetched."""
    story.add("a")
    return story.fetch("a")


@pytest.mark.parametrize("how, faults", [
    ({}, {"answered, and lost"}), ({"reply": NO_REPLY}, set()), ({"error": "UNKNOWN"}, set()),
])
def test_only_a_job_that_was_answered_for_must_appear(story, how, faults):
    story.add("a", **how)
    assert story.faults(drained=True) == faults


def test_a_job_must_end(story, token):
    assert story.faults(drained=True) == {"never finished"}


@pytest.mark.parametrize("error, faults", [
    ("UNAVAILABLE no leader", {"refused, and added"}), ("UNKNOWN no answer", set()),
])
def test_a_refused_job_may_not_appear(story, error, faults):
    story.add("a", error=error)
    story.work("a")
    assert story.faults(drained=True) == faults


def test_a_job_needs_an_origin(story):
    story.work("a")
    assert story.faults() == {"a job that nobody added"}


def test_a_repeat_may_not_make_a_second_job(story):
    story.add("a", "DEDUP a", reply=NO_REPLY)
    story.add("a", "DEDUP a")
    story.work("a")
    assert story.faults() == set()
    story.work("a", job="D-other")
    assert story.faults() == {"added twice"}


def test_an_id_names_one_job(story):
    story.add("a")
    story.add("b", reply="D-a")
    assert story.faults() == {"one id for two jobs"}


def test_a_finished_job_stays_finished(story, token):
    story.finish(token)
    story.wait(2)
    again = story.fetch("a")
    assert story.faults() == {"acknowledged, and came back"}
    story.finish(again)
    assert story.faults(drained=True) == {
        "acknowledged, and came back", "settled twice", "an answered finish was replaced"}


@pytest.mark.parametrize("shown", [None, {"status": "running", "result": ""}])
def test_a_read_sees_what_was_answered_before_it_was_sent(story, token, shown):
    story.finish(token)
    story.call("SHOW D-a", shown, sent=0)
    assert story.faults() == set()
    story.call("SHOW D-a", shown)
    assert story.faults() == {"a read missed an answered change"}


@pytest.mark.parametrize("copies, faults", enumerate([
    {"a finish without its follow-up"}, set(), {"added twice"},
]))
def test_a_follow_up_appears_exactly_once(story, token, copies, faults):
    story.finish(token, "THEN next after")
    for copy in range(copies):
        story.work("after", queue="next", job=f"D-copy{copy}")
    assert story.faults(drained=True) == faults


def test_a_finish_that_was_not_kept_leaves_nothing(story, token):
    story.finish(token, "THEN next after EMIT t emitted", kept=False, reply=NO_REPLY)
    story.wait(2)
    story.work("a")
    story.work("after", queue="next")
    story.read("emitted")
    assert story.faults(drained=True) == {
        "a follow-up without its finish", "a record without its finish"}


@pytest.mark.parametrize("fence, sent, faults", [
    (6, None, set()), (4, 0, set()), (4, None, {"a fence did not grow"}),
    (5, 0, {"a fence did not grow"}),
])
def test_fences_grow(story, fence, sent, faults):
    story.add("a")
    story.add("b")
    story.fetch("a", fence=5)
    story.fetch("b", fence=fence, sent=sent, connection=2)
    assert story.faults() == faults


@pytest.mark.parametrize("reply, faults", [
    (["STALE not its lease"], set()), ([1000], {"an old token was honoured"}),
])
def test_an_old_token_is_refused(story, token, reply, faults):
    story.call(f"RELEASE {token}")
    story.fetch("a")
    story.call(f"HEARTBEAT {token}", reply)
    assert story.faults() == faults


@pytest.mark.parametrize("seconds, meanwhile, how, faults", [
    (0.5, "STEPGET {} x", {"reply": None}, {"two leases overlapped"}),
    (1.1, "STEPGET {} x", {"reply": None}, set()),
    (1.1, "HEARTBEAT {}", {"reply": [5000]}, {"two leases overlapped"}),
    (1.1, "HEARTBEAT {}", {"reply": NO_REPLY}, set()),
    (0.5, "RELEASE {}", {"reply": NO_REPLY}, set()),
    (0.5, "RELEASE {}", {"error": "UNAVAILABLE"}, {"two leases overlapped"}),
    (0.5, "SLEEP {} nap 1ms", {"error": "SUSPENDED"}, set()),
])
def test_a_lease_lasts_unless_it_is_handed_back(story, token, seconds, meanwhile, how, faults):
    story.call(meanwhile.format(token), **how)
    story.wait(seconds)
    story.fetch("a")
    assert story.faults() == faults


def test_a_slow_reply_is_no_overlap(story):
    story.add("a")
    story.wait(60)
    story.fetch("a", sent=0)
    story.fetch("a", connection=2)
    assert story.faults() == set()


@pytest.mark.parametrize("how, faults", [
    ({"connection": 2}, {"overtaken in its queue"}),
    ({"sent": 0.0015}, {"overtaken in its queue"}),
    ({"connection": 2, "sent": 0.0015}, set()),
])
@pytest.mark.parametrize("fetches", [["ba"], ["b", "a"]])
def test_only_adds_that_overlap_on_two_connections_may_swap(story, how, fetches, faults):
    story.add("a")
    story.add("b", **how)
    for bodies in fetches:
        story.fetch(*bodies)
    assert story.faults() == faults


def test_a_job_that_a_lost_reply_may_have_held_can_be_passed_over(story):
    story.add("a")
    story.add("b")
    story.call("GETJOB WITHLEASE NOHANG FROM q", error="UNKNOWN")
    story.fetch("b")
    story.fetch("a")
    assert story.faults() == set()


@pytest.mark.parametrize("turns, faults", [
    ("a. b.", set()),
    ("b. a.", {"overtaken behind its key"}),
    ("a b.", {"two jobs of one key ran at once"}),
])
def test_the_jobs_of_a_key_take_turns(story, turns, faults):
    story.add("a", "KEY k")
    story.add("b", "KEY k")
    for turn in turns.split():
        (story.work if turn.endswith(".") else story.fetch)(turn[0])
    assert story.faults() == faults


@pytest.mark.parametrize("reply, faults", [
    ("first", set()), ("second", {"a step changed its answer"}), (None, {"a step was forgotten"}),
])
def test_a_step_stands(story, token, reply, faults):
    story.call(f"STEPGET {token} x", None)
    story.call(f"STEPSET {token} x first", "first")
    story.call(f"STEPGET {token} x", reply)
    assert story.faults() == faults


@pytest.mark.parametrize("joined, faults", [
    ([["c", "D-c", "succeeded", "D-c:2"]], set()),
    ([["c", "D-c", "succeeded", "another"]], {"a join did not match its children"}),
    ([], {"a join did not match its children"}),
])
def test_a_join_gives_each_child(story, token, joined, faults):
    story.call(f"SPAWN {token} c q c", "D-c")
    story.work("c")
    story.call(f"JOIN {token} all", joined)
    story.finish(token)
    assert story.faults(drained=True) == faults


@pytest.mark.parametrize("log, faults", [
    ("a b", set()),
    ("a b x", set()),
    ("a", {"a record was lost"}),
    ("a x", {"a record was lost", "two records at one offset"}),
    ("a b x x", {"a record was appended twice"}),
    ("a b r", {"a record that was refused or never sent"}),
])
def test_a_topic_holds_what_was_appended(story, log, faults):
    story.call("TADD t a", [0, 0])
    story.call("TADD t b", [0, 1])
    story.call("TADD t x", NO_REPLY)
    story.call("TADD t r", error="UNAVAILABLE")
    story.read(*log.split())
    assert story.faults(drained=True) == faults


def test_a_partition_is_in_order_and_without_gaps(story):
    story.call("TADD t a", [0, 2])
    story.call("TADD t b", [0, 1])
    story.read("b", "a", first=1)
    assert story.faults(drained=True) == {"a record was overtaken", "a gap in a partition"}


def test_a_finish_comes_with_its_record(story, token):
    story.finish(token, "EMIT t emitted")
    story.read()
    assert story.faults(drained=True) == {"a finish without its record"}


@pytest.mark.parametrize("jobs, faults", enumerate([
    {"a record without its job"}, set(), {"added twice"},
]))
def test_a_subscription_makes_one_job_of_a_record(story, jobs, faults):
    story.call("TSUBSCRIBE t s")
    story.call("TADD t a", [0, 0])
    for job in range(jobs):
        story.work("a", queue="s", job=f"D-{job}")
    story.read("a")
    assert story.faults(drained=True) == faults


@pytest.mark.parametrize("offset, faults", [(0, set()), (1, {"a group skipped a record"})])
def test_a_group_is_given_every_record(story, offset, faults):
    story.call("TADD t a", [0, offset])
    story.call("TPOLL t g m", [1, [[0, offset, None, "a", 0]]])
    story.call(f"TCOMMIT t g m 1 0 {offset + 1}")
    assert story.faults() == faults
