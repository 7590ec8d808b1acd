import os

import pytest

from .aws import Queue, Wire, connect


@pytest.fixture(autouse=True)
def nowhere_but_loopback(monkeypatch, tmp_path):
    """No client, here or in a child process, finds real keys, a proxy or a metadata service."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "BOTO_", "CELERY_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")


@pytest.fixture
def sqs(server):
    return connect(server)


@pytest.fixture
def sns(server):
    return connect(server, "sns")


@pytest.fixture
def queue(sqs):
    return Queue(sqs)


@pytest.fixture
def wire(server):
    return Wire(server)
