"""The StatefulSet of packaging/kubernetes/, without Kubernetes.

Each pod has a network, a host name and an /etc/hosts of its own, and runs the manifest's arguments.
Only their two folders are elsewhere.
"""

import http.client
import os
import shutil
import ssl

import yaml

from harness import PATIENCE, ROOT, ReplyError, Server, eventually, program
from harness.hosts import Host

_AS_POD = ('hostname "$1" && mount --bind "$2/hosts" /etc/hosts && '
           'mount --bind "$2/nsswitch.conf" /etc/nsswitch.conf && shift 2 && exec "$@"')


class _OverTls(Host):
    def __init__(self, host, authority):
        self._host = host
        self._context = ssl.create_default_context(cafile=authority)

    def connect(self, port, timeout):
        plain = self._host.connect(port, timeout)
        return self._context.wrap_socket(plain, server_hostname="muster")


class Pod(Server):
    """`arguments` and `host_name` may be changed between starts."""

    def __init__(self, processes, ports, folder, host, secrets, manifest):
        token = (secrets / "admin.token").read_text().strip()
        super().__init__(processes, ports, folder / "volume", host=host, env={"RESOLV_MULTI": "on"})
        self.port, self.http_port, self.cluster_port = 7711, 7712, 7713
        self.address = f"127.0.0.1:{self.port}"
        self.host_name = folder.name
        self.name = f"{folder.name}.{manifest['serviceName']}"
        self.arguments = [
            word.replace("$(POD_NAME)", folder.name).replace("/etc/muster", str(secrets))
            .replace("/var/lib/muster", str(self.data))
            for word in manifest["template"]["spec"]["containers"][0]["args"]]
        self._folder, self._token, self._authority = folder, token, secrets / "ca.pem"
        self._tls = _OverTls(host, self._authority)
        folder.mkdir()
        (folder / "nsswitch.conf").write_text("hosts: files\n")
        self.resolve({})

    def __repr__(self):
        return f"<{self.name}>"

    @property
    def command(self):
        return [*self.host.enter, "unshare", "--mount", "--uts", "sh", "-c", _AS_POD, "sh",
                self.host_name, self._folder, self.program, *self.arguments]

    def resolve(self, names):
        """From now on it finds just these addresses: a list for each pod in the dict."""
        (self._folder / "hosts").write_text(
            "".join(f"{ip} {pod.name}\n" for pod in names for ip in names[pod]))

    def wipe(self):
        self.kill()
        shutil.rmtree(self.data)

    def probe(self, path):
        """The status of a GET, or None if there is no answer."""
        connection = http.client.HTTPConnection("muster")
        try:
            connection.sock = self._tls.connect(self.http_port, PATIENCE)
            connection.request("GET", path)
            return connection.getresponse().status
        except (ConnectionError, ssl.SSLError):
            return None
        finally:
            connection.close()

    def says(self, words):
        """Waits for its present run to log them."""
        eventually(lambda: words in self.process.stderr, f"{self} to say '{words}'")

    def connect(self, **options):
        client = super().connect(host=self._tls, **options)
        client.call("AUTH", self._token)
        return client

    def _aim(self, env):
        return super()._aim({"MUSTER_TOKEN": self._token, "MUSTER_TLS_CA": self._authority})


class StatefulSet:
    """Three pods, none of which runs yet. Their names are published."""

    def __init__(self, processes, ports, network, folder):
        shutil.copy(ROOT / "packaging/make-secrets", folder)
        path = f"{program('muster').parent}:{os.environ['PATH']}"
        processes.run(folder / "make-secrets", env={"PATH": path})
        config = folder / "secrets/muster.json"
        config.write_text(config.read_text().replace("/etc/muster", str(config.parent)))
        with open(ROOT / "packaging/kubernetes/nodes.yaml") as file:
            manifest = next(yaml.safe_load_all(file))["spec"]
        self.pods = []
        self._make = lambda name: Pod(processes, ports, folder / name, network.add_host(),
                                      folder / "secrets", manifest)
        for _ in range(manifest["replicas"]):
            self.add()

    def __iter__(self):
        return iter(self.pods)

    def __getitem__(self, index):
        return self.pods[index]

    def add(self):
        self.pods.append(self._make(f"muster-{len(self.pods)}"))
        self.publish()
        return self.pods[-1]

    def publish(self):
        """Has every pod's name lead to its present address."""
        for pod in self.pods:
            pod.resolve({each: [each.host.ip] for each in self.pods})

    def launch(self):
        for pod in self.pods:
            pod.launch()
        return self

    def settle(self):
        """Waits until all are ready and in touch, and each shard has three of them as voters.

        Returns the members' ids, by pod.
        """
        def ids_seen_by(pod):
            assert pod.probe("/readyz") == 200
            status = pod.run("cluster", "status", "--json").json()
            ids = {each["address"]: each["id"] for each in status["nodes"] if each["up"]}
            assert set(ids) == {f"{each.name}:{each.cluster_port}" for each in self.pods}, status
            assert len(status["nodes"]) == len(ids), status
            for shard in status["shards"]:
                assert len(set(shard["voters"]) & set(ids.values())) == 3, status
            return {each: ids[f"{each.name}:{each.cluster_port}"] for each in self.pods}

        def settled():
            views = [ids_seen_by(pod) for pod in self.pods]
            return all(view == views[0] for view in views) and views[0]

        return eventually(settled, "the pods to settle")

    def close(self):
        for pod in self.pods:
            pod.close()


def refusal(node):
    """The error with which it refuses a job."""
    try:
        job = node.call("ADDJOB", "refused", "body", 0)
    except ReplyError as error:
        return str(error)
    raise RuntimeError(f"{node} took the job {job}")
