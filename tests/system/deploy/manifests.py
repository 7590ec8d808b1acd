"""The files in packaging/, as data."""

import yaml

from harness import ROOT

PACKAGING = ROOT / "packaging"


def kubernetes():
    return [each for path in sorted(PACKAGING.glob("kubernetes/*.yaml"))
            for each in yaml.safe_load_all(path.read_text())]


def pod(kind, objects):
    [template] = [each["spec"]["template"] for each in objects if each["kind"] == kind]
    return template


def container(kind, objects):
    [only] = pod(kind, objects)["spec"]["containers"]
    return only


def compose():
    return yaml.safe_load((PACKAGING / "compose.yaml").read_text())
