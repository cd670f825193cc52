"""Iceberg's reference REST catalog and a real Hive metastore, on loopback and over a MinIO."""

import contextlib
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

from hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport

from .environment import LOOPBACK, free_port, spawn, wait_until
from .minio import ACCESS_KEY, REGION, SECRET_KEY
from .references import JAVA_OPTIONS, compile_java, installed


class _JavaServer:
    def __init__(self):
        self.port = free_port()
        self._scratch = tempfile.TemporaryDirectory(prefix="cdclake-catalog-")
        self._folder = Path(self._scratch.name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()

    def _start(self, main, jars, *arguments):
        jars = installed(jars) / "*"
        compile_java(main.rpartition(".")[2], jars, self._folder)
        command = ["java", *JAVA_OPTIONS, "-cp", f"{self._folder}:{jars}", main, self.port]
        with (self._folder / "log").open("w") as log:
            self._process = spawn(
                [*command, *arguments], cwd=self._folder, stdout=log, stderr=subprocess.STDOUT
            )
        wait_until(self._is_ready, f"{main} to start", timeout=240, interval=0.2)

    def _is_ready(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()[-4000:]
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0


class RestServer(_JavaServer):
    """It checks no credentials, and hands out MinIO's with each table."""

    def __init__(self, minio):
        super().__init__()
        self.uri = f"http://{LOOPBACK}:{self.port}"
        self.warehouse = f"s3://{minio.create_bucket()}/placed"
        properties = minio.iceberg_properties() | {
            "type": "jdbc",
            "uri": "jdbc:sqlite:catalog.db",
            "clients": "1",
            "jdbc.schema-version": "V1",
            "jdbc.strict-mode": "true",
            "warehouse": self.warehouse,
            "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
            "include-credentials": "true",
        }
        pairs = [f"{key}={value}" for key, value in properties.items()]
        self._start("org.apache.iceberg.rest.RestServer", "rest-jars", *pairs)


class HiveServer(_JavaServer):
    def __init__(self, minio):
        super().__init__()
        self.uri = f"thrift://{LOOPBACK}:{self.port}"
        database = "jdbc:derby:memory:hive;create=true"
        classes = "org.apache.hadoop.hive.metastore"
        self._write_settings(
            "metastore-site.xml",
            {
                "metastore.thrift.bind.host": LOOPBACK,
                "metastore.warehouse.dir": self._folder / "warehouse",
                "metastore.expression.proxy": f"{classes}.DefaultPartitionExpressionProxy",
                "metastore.task.threads.always": f"{classes}.events.EventCleanerTask",
                "metastore.server.min.threads": 4,
                "javax.jdo.option.ConnectionURL": database,
            },
        )
        self._write_settings(
            "core-site.xml",
            {
                "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
                "fs.s3a.endpoint": minio.endpoint,
                "fs.s3a.endpoint.region": REGION,
                "fs.s3a.path.style.access": "true",
                "fs.s3a.access.key": ACCESS_KEY,
                "fs.s3a.secret.key": SECRET_KEY,
                "fs.s3a.aws.credentials.provider": (
                    "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
                ),
            },
        )
        self._start("HiveServer", "hive-jars", database, self._unpack_schema())

    @contextlib.contextmanager
    def client(self):
        transport = TTransport.TBufferedTransport(TSocket.TSocket(LOOPBACK, self.port))
        transport.open()
        with contextlib.closing(transport):
            yield ThriftHiveMetastore.Client(TBinaryProtocol(transport))

    def _write_settings(self, name, settings):
        entries = "".join(
            f"<property><name>{key}</name><value>{value}</value></property>"
            for key, value in settings.items()
        )
        (self._folder / name).write_text(f"<configuration>{entries}</configuration>")

    def _unpack_schema(self):
        script = self._folder / "schema.sql"
        with tarfile.open(next(installed("hive-jars").glob("*.tar.gz"))) as archive:
            member = next(m for m in archive if m.name.endswith("/hive-schema-4.0.0.derby.sql"))
            script.write_bytes(archive.extractfile(member).read())
        return script
