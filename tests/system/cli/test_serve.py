"""`muster serve`: its settings, its refusals and its end."""

import re
import resource
import signal

import pytest
from harness import Client, eventually, program


@pytest.fixture
def serve(processes, tmp_path):
    """Starts `muster serve` in `tmp_path`, and returns the process and the port that it logs."""
    def start(*flags, **options):
        node = processes.spawn(program("muster"), "serve", *flags, cwd=tmp_path, **options)
        found = eventually(lambda: re.search(r"serving on 127\.0\.0\.1:(\d+)", node.stderr))
        return node, int(found[1])

    return start


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_logs_the_port_that_it_picked_and_stops_on_a_signal(serve, tmp_path, number):
    node, port = serve("--port", 0)
    with Client(port) as client:
        assert client.call("PING") == "PONG"
        node.signal(number)
        assert node.wait() == 0
    assert (tmp_path / "muster-data").stat().st_mode & 0o777 == 0o700


def test_a_reload_with_nothing_to_reload_leaves_it_serving(serve):
    node, port = serve("--port", 0)
    node.signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in node.stderr)
    with Client(port) as client:
        assert client.call("PING") == "PONG"


def test_it_raises_its_limit_on_open_files(serve):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    node, _ = serve(
        "--port", 0, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)))
    assert resource.prlimit(node.pid, resource.RLIMIT_NOFILE) == (hard, hard)


def test_a_config_saved_on_windows_is_read(serve, tmp_path, ports):
    port = ports.take()
    text = f'\ufeff// Ours\r\n{{\r\n\r\n  "port": {port}, /* fixed */\r\n  "data": "dätä"\r\n}}\r\n'
    (tmp_path / "muster.json").write_bytes(text.encode())
    assert serve("--config", "muster.json")[1] == port
    assert (tmp_path / "dätä").is_dir()


def test_flags_win_over_variables_and_those_over_the_file(serve, tmp_path, ports):
    in_file, in_variable, in_flag = ports.take(), ports.take(), ports.take()
    (tmp_path / "muster.json").write_text(f'{{"port": {in_file}, "data": "from-file"}}')
    env = {"MUSTER_CONFIG": "muster.json", "MUSTER_PORT": in_variable, "MUSTER_DATA": "from-env"}
    assert serve("--port", in_flag, env=env)[1] == in_flag
    assert {path.name for path in tmp_path.iterdir()} == {"muster.json", "from-env"}


def test_the_variables_of_a_kubernetes_service_are_no_settings(serve, muster, tmp_path, ports):
    links = {"MUSTER_SERVICE_HOST": "10.0.0.5", "MUSTER_SERVICE_PORT": 7711} | {
        f"MUSTER{service}_PORT": "tcp://10.0.0.5:7711" for service in ("", "_HTTP", "_CLUSTER")}
    in_file, in_flag = ports.take(), ports.take()
    (tmp_path / "muster.json").write_text(f'{{"port": {in_file}}}')
    assert serve("--config", "muster.json", env=links)[1] == in_file
    assert serve("--data", "b", "--port", in_flag, env=links | {"MUSTER_PORT": "x"})[1] == in_flag
    assert "MUSTER_PORT must be" in muster("serve", env={"MUSTER_PORT": "x"}, expect=2).stderr


@pytest.mark.parametrize("content, cause", [
    (b'{\n"prot": 1}', 'line 2: unknown key "prot"'),
    (b'{"port": 1,\n\n"port": 2}', 'line 3: "port" is a duplicate of the key on line 1'),
    (b'{"port": "1"}', '"port" must be a number, not a string'),
    (b'{"data": {"path": "x"}}', '"data" must be a string, not an object'),
    (b'{"insecure": "false"}', '"insecure" must be true or false, not a string'),
    (b'{"port": 70000}', '"port" must be a whole number from 0 to 65535'),
    (b'{"port": 1.5}', '"port" must be a whole number'),
    (b'{"shards": -1}', '"shards" must be a whole number from 1 to 256'),
    (b'{"log-level": "loud"}', '"log-level" must be one of'),
    (b'{"data": "a\\u0000b"}', "NUL"),
    (b'{"\\u001b[2J": 1}', 'unknown key "\\x1b[2J"'),
    (b'{\n  "port": 1,\n}', "line 3, column 1: unexpected '}'"),
    (b'{"port": 1}\0{"port": 2}', "NUL"),
    (b"[]", "expected an object"),
    (b"", "unexpected end of input"),
    (b'{"data": ' + b"[" * 60_000, "unexpected end of input"),
    (b" " * 70_000 + b"{}", "larger than the limit"),
    ('{"port": 1}'.encode("utf-16"), "UTF-16"),
    ('{"port": 1}'.encode("utf-16-be"), "UTF-16"),
], ids=lambda value: repr(value[:30]))
def test_a_bad_config_is_refused_with_its_cause(muster, tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    refusal = muster("serve", "--port", 0, "--config", "bad.json", cwd=tmp_path, expect=2).stderr
    assert "bad.json" in refusal and cause in refusal
    assert not (tmp_path / "muster-data").exists()


def test_a_missing_config_and_a_bad_variable_are_named(muster):
    assert "gone.json: No such" in muster("serve", "--port", 0, "--config", "gone.json",
                                          expect=2).stderr
    assert "MUSTER_SHARDS must be" in muster("serve", "--port", 0, env={"MUSTER_SHARDS": "x"},
                                             expect=2).stderr


def test_a_bind_beyond_loopback_needs_insecure(muster):
    assert "--insecure" in muster("serve", "--bind", "0.0.0.0", "--port", 0, expect=2).stderr


def test_a_second_node_on_the_same_folder_is_refused(server, muster):
    job = server.call("ADDJOB", "q", "kept", 0)
    refusal = muster("serve", "--data", server.data, "--port", 0, expect=1).stderr
    assert str(server.data) in refusal and "in use" in refusal
    assert server.restart().call("QPEEK", "q", 1) == [[b"q", job.encode(), b"kept"]]


def test_a_port_in_use_is_refused_before_the_folder_is_made(server, muster, tmp_path):
    refusal = muster("serve", "--data", tmp_path / "new", "--port", server.port, expect=1).stderr
    assert str(server.port) in refusal and "in use" in refusal
    assert not (tmp_path / "new").exists()
    assert server.call("PING") == "PONG"
