"""Nodes with the arguments of the Kubernetes manifest, each in a network namespace."""

import itertools

import pytest

from harness import eventually, fields

from .pods import StatefulSet, refusal


@pytest.fixture
def pods(processes, ports, network, tmp_path):
    pods = StatefulSet(processes, ports, network, tmp_path)
    yield pods
    pods.close()


def add_jobs(pod):
    """To enough queues to reach every shard."""
    return [pod.insist("ADDJOB", f"queue-{number}", "kept", 0) for number in range(12)]


def assert_kept(pod, jobs):
    assert [fields(pod.insist("SHOW", job))["body"] for job in jobs] == [b"kept"] * len(jobs)


def assert_waits(pod, cause):
    pod.says(cause)
    eventually(lambda: cause in refusal(pod))
    assert refusal(pod).startswith("UNAVAILABLE this node is waiting for its peers")
    assert (pod.probe("/healthz"), pod.probe("/readyz")) == (200, 503)


def await_ready(*pods):
    eventually(lambda: all(pod.probe("/readyz") == 200 for pod in pods), f"{pods} to be ready")


@pytest.mark.parametrize("order", itertools.permutations(range(3)), ids=str)
def test_they_form_one_cluster_in_every_order(pods, order):
    *early, last = (pods[index] for index in order)
    for pod in early:
        assert_waits(pod.launch(), f"{last.name}:7713: Connection refused")
    last.launch()
    pods.settle()
    assert_kept(last, add_jobs(early[0]))
    assert sum(pod.log.count("founding a new cluster") for pod in pods) == 1


def test_they_survive_the_wipe_of_each_and_a_full_stop(pods):
    ids, jobs = pods.launch().settle(), []
    for pod in pods:
        jobs += add_jobs(pod)
        pod.wipe()
        await_ready(pod.launch())  # As a disruption budget does, and no longer.
    before, ids = ids, pods.settle()
    assert not set(before.values()) & set(ids.values())
    for pod in pods:
        pod.kill()
    assert pods.launch().settle() == ids
    assert_kept(pods[0], jobs)


def test_a_wiped_pod_takes_no_job_alone_or_with_another_wiped_one(pods):
    first, second, third = pods
    pods.launch().settle()
    jobs = add_jobs(first)
    third.kill()
    second.kill()
    first.wipe()
    assert_waits(first.launch(), f"{second.name}:7713: Connection refused")
    first.stop()

    kept = second.data.rename(second.data.with_name("kept"))
    for pod in (first, second):
        assert_waits(pod.launch(), f"{third.name}:7713: Connection refused")
    third.launch()
    for pod in (first, second):
        assert_waits(pod, "has no majority")

    second.wipe()
    kept.rename(second.data)
    second.launch()
    pods.settle()
    assert_kept(first, jobs)


def test_they_find_each_other_when_all_addresses_change_and_names_lag(pods, network):
    ids = pods.launch().settle()
    jobs = add_jobs(pods[0])
    for pod in pods:
        pod.stop()
    # Each gets the next one's address, so one name leads to itself and one to the wrong member.
    network.renumber({pod.host: pods[(index + 1) % 3].host.ip for index, pod in enumerate(pods)})
    assert pods.launch().settle() == ids

    for pod in pods:
        pod.kill()
    network.renumber({pod.host: f"192.0.2.{101 + index}" for index, pod in enumerate(pods)})
    pods.launch()
    for pod in pods:
        pod.says("serving on")
    pods.publish()
    assert pods.settle() == ids
    assert_kept(pods[2], jobs)


def test_a_name_that_led_to_another_member_is_looked_up_again(pods):
    first, second, third = pods
    pods.launch().settle()
    for pod in pods:
        pod.kill()
    for pod in (first, second):
        pod.resolve({each: [third.host.ip] for each in pods})

    def members_up(pod):
        return [node["up"] for node in pod.run("cluster", "status", "--json").json()["nodes"]]

    pods.launch()
    eventually(lambda: members_up(first) == [True, False, True]
               and members_up(second) == [False, True, True])
    pods.publish()
    pods.settle()


def test_a_founder_answers_nothing_that_only_it_has(pods):
    first, second, third = pods
    # The first can ask the others, who cannot ask it, and so do not learn of the founding.
    second.resolve({})
    third.resolve({})
    pods.launch()
    first.says("serving on")
    assert refusal(first).startswith("UNAVAILABLE")
    first.wipe()
    first.launch().says("serving on")

    second.resolve({first: [first.host.ip]})
    await_ready(first, second)
    jobs = add_jobs(first)
    # The third has only ever been a candidate, and yet its vote saves the cluster.
    first.wipe()
    third.kill()
    pods.publish()
    first.launch()
    third.launch()
    pods.settle()
    assert_kept(first, jobs)


def test_without_advertise_a_pod_goes_by_its_host_name_or_by_a_look_up(pods):
    first, second, third = pods
    for pod in pods:
        pod.arguments = [word for word in pod.arguments if not word.startswith("--advertise")]
    second.host_name = third.host_name = "container"
    # The first one's own name is missing, and the second's is out of date.
    first.resolve({second: [first.host.ip]})
    second.resolve({})
    assert_waits(second.launch(), "cannot tell which of them it is")
    assert_waits(first.launch(), f"{second.name}:7713: it is this node's own address")
    third.launch()
    pods.publish()
    ids = pods.settle()

    # It must not join under another name, and leave its former self behind.
    third.wipe()
    third.resolve({first: [first.host.ip], second: [second.host.ip], third: [first.host.ip]})
    assert_waits(third.launch(), f"cannot tell whether it is {third.name}")
    third.resolve({pod: [first.host.ip, pod.host.ip] for pod in pods})
    assert pods.settle()[third] != ids[third]


def test_a_further_pod_joins_and_keeps_wiped_founders_from_founding_again(pods):
    founders = list(pods.launch())
    pods.add().launch()
    pods.settle()
    for pod in founders:
        pod.wipe()
    for pod in founders:
        pod.launch()
    assert_waits(founders[0], "is in a cluster that has a member here")
