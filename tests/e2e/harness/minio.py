"""A real MinIO on loopback, and its buckets."""

import itertools
import os
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from pyarrow import fs

from .environment import CACHE, LOOPBACK, Unavailable, free_port, spawn, wait_until
from .servers import PASSWORD

ACCESS_KEY = "cdclake-tests"
SECRET_KEY = PASSWORD  # So that a program that prints it fails its test.
REGION = "us-east-1"


class Minio:
    """A context manager. `files` is pyarrow's view of it, where paths are BUCKET/KEY."""

    def __init__(self, parent=None):
        binary = CACHE / "minio/bin/minio"
        if not binary.exists():
            raise Unavailable("needs MinIO")
        self.port = free_port()
        self.endpoint = f"http://{LOOPBACK}:{self.port}"
        self._numbers = itertools.count(1)
        self._folder = Path(tempfile.mkdtemp(prefix="cdclake-minio-", dir=parent))
        settings = {
            "HOME": str(self._folder),
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [binary, "server", "--quiet", "--address", f"{LOOPBACK}:{self.port}"]
        with (self._folder / "log").open("w") as log:
            self._process = spawn(
                [*command, self._folder / "data"],
                env=os.environ | settings,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        wait_until(self._is_ready, "MinIO to start")
        self.files = fs.S3FileSystem(
            endpoint_override=self.endpoint,
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region=REGION,
            allow_bucket_creation=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def create_bucket(self, name=None):
        name = name or f"bucket{next(self._numbers)}"
        self.files.create_dir(name)
        return name

    def environment(self, endpoint=None):
        """The standard variables by which a program finds it."""
        return {
            "AWS_ENDPOINT_URL": endpoint or self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
        }

    def iceberg_properties(self):
        """For Iceberg's S3FileIO and for pyiceberg."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.access-key-id": ACCESS_KEY,
            "s3.secret-access-key": SECRET_KEY,
            "s3.path-style-access": "true",
            "s3.region": REGION,
            "client.region": REGION,
        }

    def _is_ready(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            return urllib.request.urlopen(f"{self.endpoint}/minio/health/cluster").status == 200
        except OSError:
            return False
