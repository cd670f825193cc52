"""Puts a pipeline's lake in a MinIO bucket, where the reference readers find it through S3."""

from fnmatch import fnmatchcase
from types import SimpleNamespace

from pyarrow import fs

from .minio import ACCESS_KEY, REGION, SECRET_KEY
from .pipeline import Pipeline


class S3Path:
    """As much of pathlib.Path as the lakes use."""

    def __init__(self, files, uri):
        self._files = files
        self._uri = uri
        self._scheme, _, self._path = uri.partition("://")
        self.name = uri.rpartition("/")[2]

    def __str__(self):
        return self._uri

    def __truediv__(self, name):
        return S3Path(self._files, f"{self._uri}/{name}")

    def exists(self):
        return self._files.get_file_info(self._path).type != fs.FileType.NotFound

    def read_text(self):
        try:
            with self._files.open_input_stream(self._path) as stream:
                return stream.read().decode()
        except OSError:
            if self.exists():
                raise
            raise FileNotFoundError(self._uri) from None

    def write_text(self, text):
        with self._files.open_output_stream(self._path) as stream:
            stream.write(text.encode())

    def glob(self, pattern):
        """Only the last part of the pattern may hold wildcards."""
        folder, _, pattern = f"{self._path}/{pattern}".rpartition("/")
        return [
            S3Path(self._files, f"{self._scheme}://{info.path}")
            for info in self._files.get_file_info(fs.FileSelector(folder, allow_not_found=True))
            if fnmatchcase(info.base_name, pattern)
        ]

    def sizes(self):
        """Of every file below, by its path from here."""
        below = fs.FileSelector(self._path, allow_not_found=True, recursive=True)
        return {
            info.path.removeprefix(f"{self._path}/"): info.size
            for info in self._files.get_file_info(below)
            if info.is_file
        }


def _with_storage(program, storage):
    return SimpleNamespace(call=lambda **request: program.call(storage=storage, **request))


def references_through(minio, references):
    """The reference programs, each told how to reach this MinIO."""
    hadoop = {
        "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "fs.s3a.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "fs.s3a.endpoint": minio.endpoint,
        "fs.s3a.endpoint.region": REGION,
        "fs.s3a.path.style.access": "true",
        "fs.s3a.fast.upload.buffer": "array",
        "fs.s3a.connection.ssl.enabled": "false",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": ACCESS_KEY,
        "fs.s3a.secret.key": SECRET_KEY,
    }
    pypaimon = {
        "fs.s3.endpoint": minio.endpoint,
        "fs.s3.region": REGION,
        "fs.s3.accessKeyId": ACCESS_KEY,
        "fs.s3.accessKeySecret": SECRET_KEY,
    }
    return SimpleNamespace(
        iceberg=_with_storage(references.iceberg, hadoop),
        paimon=_with_storage(references.paimon, hadoop),
        pypaimon=_with_storage(references.pypaimon, pypaimon),
    )


class S3Pipeline(Pipeline):
    """Its programs find MinIO, or the proxy at `endpoint`, by the environment."""

    def __init__(self, folder, database, references, lake, minio, endpoint=None, scheme="s3"):
        self._minio = minio
        self.warehouse = S3Path(minio.files, f"{scheme}://{minio.create_bucket()}/lake")
        sink = {"catalog.properties.warehouse": str(self.warehouse)}
        if "jdbc" in lake:
            sink["catalog.properties.uri"] = "jdbc:sqlite:catalog.db"
        super().__init__(folder, database, references_through(minio, references), lake, sink=sink)
        self.environment |= minio.environment(endpoint)

    def configure(self, **sections):
        super().configure(**sections)
        self.lake.warehouse = self.warehouse
        self.lake.catalog_file = self.folder / "catalog.db"
        self.lake.storage = self._minio.iceberg_properties()
