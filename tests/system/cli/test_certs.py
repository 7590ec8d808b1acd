"""`muster certs`, as OpenSSL judges what it makes."""

import stat

import pytest


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_makes_adds_and_renews_and_never_overwrites(muster, processes, tmp_path):
    def verify(certificate, *checks, expect=0):
        processes.run("openssl", "verify", "-x509_strict", "-CAfile", certs / "ca.pem", *checks,
                      certificate, expect=expect)

    certs, later = tmp_path / "certs", tmp_path / "later"
    made = muster("certs", "a.test,10.0.0.1,fd00::1", cwd=tmp_path)
    assert made.stdout.split() == [f"certs/{name}.{kind}" for name in ("ca", "a.test")
                                   for kind in ("key", "pem")]
    for check in (["-verify_hostname", "a.test"], ["-verify_ip", "10.0.0.1"],
                  ["-verify_ip", "fd00::1"], ["-purpose", "sslclient"], ["-purpose", "sslserver"]):
        verify(certs / "a.test.pem", *check)
    verify(certs / "a.test.pem", "-verify_hostname", "b.test", expect=2)

    before = contents(certs)
    assert "exists" in muster("certs", "--dir", certs, "b.test", "a.test", expect=1).stderr
    assert contents(certs) == before
    muster("certs", "--dir", certs, "b.test")
    verify(certs / "b.test.pem")

    muster("certs", "--dir", later, "--ca", certs, "--valid", "2d", "a.test")
    assert sorted(contents(later)) == ["a.test.key", "a.test.pem"]
    verify(later / "a.test.pem")
    for days, expired in ((1, 0), (3, 1)):
        processes.run("openssl", "x509", "-in", later / "a.test.pem", "-checkend", days * 86400,
                      expect=expired)
    assert before.items() <= contents(certs).items()
    assert {stat.S_IMODE(key.stat().st_mode) for key in tmp_path.glob("*/*.key")} == {0o600}

    (certs / "ca.key").write_bytes(before["a.test.key"])
    assert "ca.key be its key" in muster("certs", "--dir", certs, "c.test", expect=1).stderr
    (certs / "ca.key").unlink()
    assert "ca.key" in muster("certs", "--dir", certs, "c.test", expect=1).stderr


@pytest.mark.parametrize("nodes", [[], ["../a"], ["a:7713"], ["a,"], ["ca"], ["a", "a,b"]])
def test_a_wrong_name_makes_nothing(muster, tmp_path, nodes):
    muster("certs", *nodes, cwd=tmp_path, expect=2)
    assert list(tmp_path.iterdir()) == []
