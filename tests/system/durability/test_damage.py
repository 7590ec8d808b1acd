"""The log is damaged while the node is down. Starting with fewer jobs would be the worst answer."""

import os

import pytest

from harness import ReplyError

from .damage import HEADER, record_offsets
from .disk import SECTOR, waive_the_mark


def add_jobs(server, count):
    """One at a time, so that each is a record of its own. Returns the bodies."""
    bodies = [b"%04d" % number * 250 for number in range(count)]
    client = server.client()
    for body in bodies:
        client.call("ADDJOB", "q", body, 0)
    return bodies


def queued_bodies(server):
    return [body for _, _, body in server.call("QPEEK", "q", 1000)]


def newest_log(server):
    return max((server.data / "log").glob("*.log"))


def flip_a_bit_of_the_salt(log, record):
    log[record] ^= 1


def flip_a_bit_of_the_contents(log, record):
    log[record + HEADER.size] ^= 1


def flip_a_bit_of_data(log, record):
    log[record + 500] ^= 1


def flip_a_bit_of_the_length(log, record):
    log[record + HEADER.size - 7] ^= 0x40


def zero_a_sector(log, record):
    log[record:record + SECTOR] = bytes(SECTOR)


def zero_from_inside_a_record_to_the_end(log, record):
    log[record + 100:] = bytes(len(log) - record - 100)


def zero_from_a_record_to_the_end(log, record):
    log[record:] = bytes(len(log) - record)


def cut_off_at_a_record(log, record):
    del log[record:]


IN_ONE_RECORD = [flip_a_bit_of_the_salt, flip_a_bit_of_the_contents, flip_a_bit_of_data,
                 flip_a_bit_of_the_length, zero_a_sector]
TO_THE_END = [zero_from_inside_a_record_to_the_end, zero_from_a_record_to_the_end,
              cut_off_at_a_record]


def assert_refused(server):
    # A refusal must not tidy the damage away, for the next start to succeed with less.
    for _ in range(2):
        ended = server.try_start()
        assert ended, f"it started, with {server.call('QLEN', 'q')} jobs"
        assert ended.returncode == 1
        assert "damaged" in ended.stderr
        assert str(server.data) in ended.stderr


@pytest.mark.parametrize("damage", IN_ONE_RECORD)
def test_damage_in_the_middle_of_the_log_is_refused_even_without_its_mark(server, damage):
    bodies = add_jobs(server, 10)
    server.kill()
    waive_the_mark(server)
    path = newest_log(server)
    intact = path.read_bytes()
    log = bytearray(intact)
    damage(log, record_offsets(log)[-5])
    path.write_bytes(log)
    assert_refused(server)

    path.write_bytes(intact)
    assert queued_bodies(server.start()) == bodies


@pytest.mark.parametrize("damage", IN_ONE_RECORD + TO_THE_END)
def test_damage_to_the_last_write_is_not_taken_for_a_tear(server, damage):
    bodies = add_jobs(server, 10)
    server.kill()
    log = bytearray(newest_log(server).read_bytes())
    damage(log, record_offsets(log)[-2])
    newest_log(server).write_bytes(log)
    assert_refused(server)

    waive_the_mark(server)
    assert queued_bodies(server.start()) == bodies[:-1]


def tear_a_write(server, disk, body, **power_cut):
    """The power fails when only part of an add, never answered, is on the disk.

    Returns the size that the log would have had.
    """
    disk.fail_next_sync()
    with pytest.raises((ConnectionError, ReplyError)):
        server.call("ADDJOB", "q", body, 0)
    server.wait_for_exit()
    whole = newest_log(server).read_bytes()
    disk.cut_power(**power_cut)
    assert newest_log(server).read_bytes() != whole
    return len(whole)


def assert_forgiven(server, disk, bodies):
    assert queued_bodies(server.start()) == bodies

    # The torn record must not become damage in the middle once more has been written.
    server.call("ADDJOB", "q", "later", 0)
    disk.cut_power()
    assert queued_bodies(server.start()) == [*bodies, b"later"]


@pytest.mark.parametrize("surviving", [0, 3, 70_000])
@pytest.mark.parametrize("filled", [False, True], ids=["cut short", "filled with zeros"])
def test_a_torn_write_that_grew_the_log_is_forgiven(server_and_disk, surviving, filled):
    server, disk = server_and_disk
    bodies = add_jobs(server, 10)
    whole_size = tear_a_write(server, disk, b"x" * 400_000, arrives=lambda sector: True,
                              surviving=lambda unsynced: min(surviving, unsynced))
    if filled:  # Some file systems grow a file before its data arrives.
        os.truncate(newest_log(server), whole_size)
    assert_forgiven(server, disk, bodies)


@pytest.mark.parametrize("size, lost", [
    (2000, [0]), (2000, [2]), (2000, range(1, 9)), (100_000, [100]), (300_000, [400]),
])
def test_a_torn_write_within_the_log_is_forgiven(server_and_disk, size, lost):
    server, disk = server_and_disk
    bodies = add_jobs(server, 10)
    tear_a_write(server, disk, b"x" * size, surviving=lambda unsynced: unsynced,
                 arrives=lambda sector: sector not in lost)
    assert_forgiven(server, disk, bodies)


def test_a_torn_write_that_began_a_segment_is_forgiven(server_and_disk):
    server, disk = server_and_disk
    bodies = add_jobs(server, 10)
    disk.fail_next_sync()
    with pytest.raises((ConnectionError, ReplyError)):
        server.call("ADDJOB", "q", b"x" * (8 << 20), 0)
    server.wait_for_exit()
    disk.cut_power(surviving=lambda unsynced: unsynced // 2)
    assert (server.data / "log/next").exists()
    assert_forgiven(server, disk, bodies)


def test_records_inside_the_body_of_a_torn_write_are_not_taken_for_later_writes(server_and_disk):
    """A job may carry any file, such as a copy of a log."""
    server, disk = server_and_disk
    bodies = add_jobs(server, 10)
    tear_a_write(server, disk, newest_log(server).read_bytes(), arrives=lambda sector: sector < 16)
    assert queued_bodies(server.start()) == bodies
