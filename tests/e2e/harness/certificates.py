"""Certificates for servers on loopback, and for their clients."""

import ssl
import subprocess

from .environment import LOOPBACK


def make_certificates(folder):
    """Writes NAME.pem and NAME.key for two authorities and for those that `ca` signed."""

    def make(name, subject, *options):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        command += [*files, "-subj", f"/CN={subject}", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "test authority")
    make("other-ca", "another authority")
    make("right-name", LOOPBACK, *signed, "-addext", f"subjectAltName=IP:{LOOPBACK}")
    make("wrong-name", "other.invalid", *signed, "-addext", "subjectAltName=DNS:other.invalid")
    make("client", "client", *signed)


def make_server_context(folder):
    """For a mock on loopback. Its clients must trust ca.pem in `folder`."""
    make_certificates(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "right-name.pem", folder / "right-name.key")
    return context
