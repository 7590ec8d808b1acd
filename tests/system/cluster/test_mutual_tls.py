"""Nodes that have certificates admit only each other."""

import contextlib
import json
import shutil
import socket
import ssl
from pathlib import Path

import pytest

from harness import PATIENCE, Cluster, eventually

TOKEN = "0123456789abcdef0123"
NEWCOMER = b"MUSTER\x02\x02" + b"\x02\x00\x00\x00" + b"\x00\x00"  # It is sent the roster.


def files_of(folder, node="node", ca=None):
    return {"cert": str(folder / f"{node}.pem"), "key": str(folder / f"{node}.key"),
            "ca": str(ca or folder / "ca.pem")}


def between_nodes(files):
    return "--cluster-tls", json.dumps(files)


@pytest.fixture
def ours(muster, tmp_path):
    muster("certs", "--dir", tmp_path / "ours", "node", "other")
    return tmp_path / "ours"


@pytest.fixture
def theirs(muster, tmp_path):
    muster("certs", "--dir", tmp_path / "theirs", "node")
    return tmp_path / "theirs"


@pytest.fixture
def issue(processes, ours):
    """`issue(name, days, *extensions)` has OpenSSL sign with our authority."""
    def sign(name, days, *extensions):
        files, request = files_of(ours, name), ours / f"{name}.csr"
        processes.run("openssl", "req", "-new", "-newkey", "ed25519", "-nodes", "-subj", "/CN=x",
                      "-keyout", files["key"], "-out", request,
                      *(word for each in extensions for word in ("-addext", each)))
        processes.run("openssl", "x509", "-req", "-in", request, "-CA", files["ca"], "-CAkey",
                      ours / "ca.key", "-days", days, "-copy_extensions", "copy",
                      "-out", files["cert"])
        return files

    return sign


def is_admitted(node, files):
    """Whether the node says anything to a newcomer that shows these files, if any."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if files:
        context.load_cert_chain(files["cert"], files["key"])
    with contextlib.suppress(ssl.SSLError, ConnectionError):
        with context.wrap_socket(node.host.connect(node.cluster_port, PATIENCE)) as connection:
            connection.sendall(NEWCOMER)
            return connection.recv(6) == b"MUSTER"
    return False


def test_only_a_certificate_of_the_cluster_is_admitted(new_server, ours, theirs, issue):
    node = new_server(*between_nodes(files_of(ours)))
    for files, cause in [(None, "did not return a certificate"),
                         (files_of(theirs), "unable to get local issuer"),
                         (issue("expired", -1), "certificate has expired"),
                         (issue("web", 9, "extendedKeyUsage=serverAuth"), "certificate purpose")]:
        eventually(lambda: is_admitted(node, files) or cause in node.log)
        assert not is_admitted(node, files)
    eventually(lambda: is_admitted(node, files_of(ours, "other")))

    both = theirs / "both.pem"
    both.write_text((ours / "ca.pem").read_text() + (theirs / "ca.pem").read_text())
    for member, flags, cause in [
        (node, (), "it speaks TLS"),
        (node, between_nodes(files_of(theirs)), "its certificate is refused"),
        (node, between_nodes(files_of(theirs, ca=both)), "it refuses this node's TLS"),
        (node, between_nodes(files_of(ours, "expired")), "certificate has expired"),
        (new_server(), between_nodes(files_of(ours)), "it does not speak TLS"),
    ]:
        ended = new_server(*flags, "--join", member.cluster_address, start=False).try_start()
        assert ended.returncode == 1 and cause in ended.stderr
    assert len(node.run("cluster", "status", "--json").json()["nodes"]) == 1


def test_without_an_authority_only_the_same_certificate_is_admitted(new_server, ours):
    files = files_of(ours)
    del files["ca"]
    node = new_server(*between_nodes(files))
    eventually(lambda: is_admitted(node, files))
    assert not is_admitted(node, files_of(ours, "other"))


def test_a_node_sends_the_name_that_it_dials(new_server, ours):
    names, files = [], files_of(ours)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(files["cert"], files["key"])
    context.sni_callback = lambda _socket, name, _context: names.append(name)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(PATIENCE)
        node = new_server(*between_nodes(files), "--join", f"localhost:{proxy.getsockname()[1]}",
                          start=False).launch()
        context.wrap_socket(proxy.accept()[0], server_side=True).close()
        node.kill()
    assert names == ["localhost"]


def test_a_public_authority_is_not_trusted_to_name_the_nodes(new_server, ours, issue):
    bundle = ours / "bundle.pem"
    bundle.write_bytes((ours / "ca.pem").read_bytes()
                       + Path("/etc/ssl/certs/ca-certificates.crt").read_bytes())
    public = issue("public", 9, "certificatePolicies=2.23.140.1.2.1")
    for files in (files_of(ours, ca=bundle), public):
        ended = new_server("--tls", json.dumps(files), start=False).try_start()
        assert ended.returncode == 1 and "public authority" in ended.stderr
    node = new_server("--tls", json.dumps(public), *between_nodes(files_of(ours)))
    eventually(lambda: is_admitted(node, files_of(ours, "other")))


def test_handshakes_are_limited_in_number_and_in_time(new_server, ours):
    node = new_server(*between_nodes(files_of(ours)))
    with contextlib.ExitStack() as connections:
        def crowd_out():
            silent.extend(connections.enter_context(node.host.connect(node.cluster_port, PATIENCE))
                          for _ in range(100))
            return "more than 64 handshakes" in node.log or len(silent) > 800

        silent = []
        eventually(crowd_out)
        eventually(lambda: is_admitted(node, files_of(ours, "other")))
        assert {connection.recv(1) for connection in silent} == {b""}
    eventually(lambda: "more than 64" in node.log and "handshake took more than 3s" in node.log)


def test_the_authority_is_replaced_under_load(new_server, ours, theirs, tmp_path):
    def install(node, source, *authorities):
        folder = Path(json.loads(node.flags[1])["ca"]).parent
        for name in ("node.pem", "node.key"):
            shutil.copy(source / name, folder)
        (folder / "ca.pem").write_text("".join((a / "ca.pem").read_text() for a in authorities))

    def with_own_files(*flags, **options):
        folder = shutil.copytree(ours, tmp_path / f"files-{len(cluster.nodes)}")
        return new_server(*between_nodes(files_of(folder)), *flags, **options)

    cluster = Cluster(with_own_files, shards=2)
    first, second, left_behind = cluster.grow(3)
    with cluster.load() as load:
        install(first, theirs, ours)
        first.reload("keeping the old")
        for source in (ours, theirs):
            for node in cluster:
                install(node, ours if node is left_behind else source, ours, theirs)
                node.reload()
                load.wait_for_progress()

        for node in (first, second):
            install(node, theirs, theirs)
            node.reload()
        for node in (first, second):
            eventually(lambda: [each["up"] for each in cluster.status(node)["nodes"]]
                       == [True, True, False], "the open connections to end")
        assert not is_admitted(first, files_of(ours))

        install(left_behind, theirs, theirs)
        left_behind.reload()
        cluster.settle()
        load.wait_for_progress()
        assert load.audit() == {}


def test_machines_make_a_cluster_without_insecure(network, new_server, muster, tmp_path):
    hosts = [network.add_host() for _ in range(3)]
    certs = tmp_path / "certs"
    muster("certs", "--dir", certs, *(host.ip for host in hosts))
    nodes = []
    for host in hosts:
        config = tmp_path / f"{host.ip}.json"
        config.write_text(json.dumps({"tokens": [{"token": TOKEN, "role": "admin"}],
                                      "tls": files_of(certs, host.ip)}))
        join = ("--join", nodes[0].cluster_address) if nodes else ()
        nodes.append(new_server("--config", config, *join, host=host, start=False))
        nodes[-1].insecure = False
        nodes[-1].start()

    def through(node, *arguments, **options):
        env = {"MUSTER_TOKEN": TOKEN, "MUSTER_TLS_CA": str(certs / "ca.pem"),
               "MUSTER_SERVER": f"{node.host.ip}:{node.port}"}
        return nodes[2].run(*arguments, env=env, **options)

    eventually(lambda: all(len(shard["voters"]) == 3 for shard
                           in through(nodes[1], "cluster", "status", "--json").json()["shards"]))
    body = tmp_path / "body.json"
    body.write_text(json.dumps("0123456789" * 20_000))
    job = eventually(lambda: through(nodes[0], "add", "q", "--file", body).stdout.strip())
    nodes[0].kill()
    shown = eventually(lambda: through(nodes[1], "show", job, "--json").json())
    assert shown["body"] == body.read_text()
