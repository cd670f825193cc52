"""Each TLS mode connects when it should, and refuses when it should, with both libraries."""

import functools
import os
import re

import pytest

from harness.certificates import make_certificates
from harness.environment import wait_until
from harness.servers import GRANTS, PASSWORD
from harness.workload import change_every_way

pytestmark = pytest.mark.parametrize("build", ["default", "oracle"])


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    return folder


@pytest.fixture(scope="module")
def tls_servers(servers, certificates):
    """Gives the server that shows a certificate, or with None one that has no TLS."""

    @functools.cache
    def start(certificate):
        if certificate is None:
            return servers.start(options=["--loose-tls-version=", "--loose-skip-ssl"])
        files = {"ca": "ca.pem", "cert": f"{certificate}.pem", "key": f"{certificate}.key"}
        server = servers.start(options=[f"--ssl-{k}={certificates / v}" for k, v in files.items()])
        server.create_user("needs_tls", GRANTS, "REQUIRE SSL")
        server.create_user("needs_certificate", GRANTS, "REQUIRE X509")
        return server

    return start


@pytest.fixture
def connect(tls_servers, certificates, make_pipeline, build):
    def make(certificate, mode, user, files):
        db = tls_servers(certificate).create_database()
        db.create("t", 20)
        db.sql("FLUSH PRIVILEGES")  # Empties the cache that spares a login the full exchange.
        source = {"username": user, "ssl-mode": mode}
        source |= {f"ssl-{key}": certificates / name for key, name in files.items()}
        return make_pipeline(db, build=build, source=source)

    return make


TRUSTED = {"ca": "ca.pem"}
WITH_CLIENT_CERTIFICATE = TRUSTED | {"cert": "client.pem", "key": "client.key"}
ACCEPTED = {
    "disabled": ("right-name", "disabled", "cdc", {}),
    "the default uses TLS": ("wrong-name", None, "needs_tls", {}),
    "preferred uses TLS": ("wrong-name", "preferred", "needs_tls", {}),
    "preferred does without": (None, "preferred", "cdc", {}),
    "required": ("wrong-name", "required", "needs_tls", {}),
    "verify-ca": ("right-name", "verify-ca", "needs_tls", TRUSTED),
    "verify-ca ignores the name": ("wrong-name", "verify-ca", "needs_tls", TRUSTED),
    "verify-identity": ("right-name", "verify-identity", "needs_tls", TRUSTED),
    "client certificate": (
        "right-name",
        "verify-identity",
        "needs_certificate",
        WITH_CLIENT_CERTIFICATE,
    ),
}
REFUSED = {
    "disabled uses no TLS": ("right-name", "disabled", "needs_tls", {}),
    "required, server without TLS": (None, "required", "cdc", {}),
    "verify-ca, server without TLS": (None, "verify-ca", "cdc", TRUSTED),
    "verify-ca, other authority": ("right-name", "verify-ca", "cdc", {"ca": "other-ca.pem"}),
    "verify-identity, server without TLS": (None, "verify-identity", "cdc", TRUSTED),
    "verify-identity, other name": ("wrong-name", "verify-identity", "cdc", TRUSTED),
    "verify-identity, other authority": (
        "right-name",
        "verify-identity",
        "cdc",
        {"ca": "other-ca.pem"},
    ),
    "no client certificate": ("right-name", "verify-identity", "needs_certificate", TRUSTED),
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_accepted(connect, case):
    pipeline = connect(*ACCEPTED[case])
    pipeline.sync()
    change_every_way(pipeline.database)
    pipeline.sync()
    pipeline.assert_exact("t")


@pytest.mark.parametrize("case", REFUSED)
def test_refused(connect, case):
    pipeline = connect(*REFUSED[case])
    error = pipeline.sync(status=2).error
    by_server = REFUSED[case][2] != "cdc"
    assert re.search("denied" if by_server else "ssl-mode", error), error
    assert not pipeline.table("t").exists()


def test_the_default_authorities_are_not_read(connect, certificates, tmp_path):
    pipeline = connect("right-name", "required", "needs_tls", {})
    os.mkfifo(tmp_path / "endless")
    pipeline.environment["SSL_CERT_FILE"] = str(tmp_path / "endless")
    pipeline.sync(timeout=30)

    pipeline.environment["SSL_CERT_FILE"] = str(certificates / "ca.pem")
    pipeline.configure(source={"ssl-mode": "verify-ca", "ssl-ca": "${env:SSL_CERT_FILE}"})
    pipeline.sync()


@pytest.mark.parametrize("mode", ["disabled", "preferred", "required"])
def test_the_password_never_crosses_a_plain_link_as_text(connect, make_proxy, mode):
    pipeline = connect(None, mode, "cdc", {})
    proxy = make_proxy(pipeline.database.server)
    pipeline.configure(source={"port": proxy.port})
    run = pipeline.launch("validate")
    wait_until(lambda: not run.is_running, "it to end")
    assert proxy.accepted and PASSWORD.encode() not in proxy.from_clients
