"""Pipelines into a REST catalog or a Hive metastore, which the reference readers also ask."""

from types import SimpleNamespace

from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError

from .iceberg import IcebergTable
from .s3_lake import S3Path, S3Pipeline


class _ListedTable(IcebergTable):
    def exists(self):
        try:
            return self.load() is not None
        except (NoSuchTableError, NoSuchNamespaceError):
            return False

    def load(self):
        catalog = load_catalog("reference", **self._lake.catalog, **self._lake.storage)
        return catalog.load_table((self._database, self._name))

    def _java(self, action, **arguments):
        files = {"name": "reference", "io-impl": "org.apache.iceberg.hadoop.HadoopFileIO"}
        return self._lake.references.iceberg.call(
            action=action,
            catalog=self._lake.catalog | files,
            database=self._database,
            table=self._name,
            **arguments,
        )


class CatalogPipeline(S3Pipeline):
    """`lake` is "iceberg rest", "iceberg hive" or "paimon hive"; `server` is that catalog.

    Programs get no keys to S3 if the catalog hands them out.
    """

    def __init__(self, folder, database, references, lake, minio, server):
        self._format, self._type = lake.split()
        self.server = server
        super().__init__(folder, database, references, self._format, minio)
        type_key = "type" if self._format == "iceberg" else "metastore"
        self.configure(sink={f"catalog.properties.{type_key}": self._type, "uri": server.uri})
        if self._type == "rest":
            del self.environment["AWS_ACCESS_KEY_ID"], self.environment["AWS_SECRET_ACCESS_KEY"]

    def stored_files(self):
        placed = self.server.warehouse if self._type == "rest" else self.warehouse
        return list(S3Path(self._minio.files, str(placed)).sizes())

    def configure(self, **sections):
        super().configure(**sections)
        lake, uri = self.lake, self.server.uri
        if self._format == "iceberg":
            lake.catalog = {"type": self._type, "uri": uri}
            lake.table = lambda database, name: _ListedTable(lake, database, name, None)
        else:
            java, catalog = lake.references.paimon, {"metastore": "hive", "uri": uri}
            lake.references = SimpleNamespace(
                pypaimon=lake.references.pypaimon,
                paimon=SimpleNamespace(call=lambda **call: java.call(catalog=catalog, **call)),
            )
