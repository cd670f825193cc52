import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.util.Collector;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DistributionMode;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.sink.dynamic.DynamicIcebergSink;
import org.apache.iceberg.flink.sink.dynamic.DynamicRecord;
import org.apache.iceberg.flink.sink.dynamic.DynamicRecordGenerator;

/** DynamicIcebergSink, with caches that hold every table and never go stale. */
record ManyIcebergTables(ManyTables.Target target, Schema schema, int[] columns)
        implements DynamicRecordGenerator<RowData> {
    private static final int WRITERS_OF_A_TABLE = 1;
    private static final long DAY_MS = 86_400_000;

    static DataStreamSink<?> write(DataStream<RowData> changes, ManyTables.Target target) {
        CatalogLoader loader = CatalogLoader.hadoop("lake", new Configuration(), target.catalog());
        Catalog catalog = loader.loadCatalog();
        List<TableIdentifier> tables = catalog.listTables(Namespace.of(target.database()));
        // Or the job would spend a commit on making each table's main branch.
        tables.parallelStream()
                .map(catalog::loadTable)
                .filter(table -> table.currentSnapshot() == null)
                .forEach(table -> table.newFastAppend().commit());
        Schema schema = catalog.loadTable(tables.get(0)).schema();
        int[] columns = IntStream.range(0, target.row().getFieldCount()).toArray();
        return DynamicIcebergSink.forInput(changes)
                .generator(new ManyIcebergTables(target, schema, columns))
                .catalogLoader(loader)
                .cacheMaxSize(2 * tables.size())
                .cacheRefreshMs(DAY_MS)
                .immediateTableUpdate(true)
                .append();
    }

    @Override
    public void generate(RowData change, Collector<DynamicRecord> out) {
        var record =
                new DynamicRecord(
                        TableIdentifier.of(target.database(), target.tableOf(change)),
                        SnapshotRef.MAIN_BRANCH,
                        schema,
                        ProjectedRowData.from(columns).replaceRow(change),
                        PartitionSpec.unpartitioned(),
                        DistributionMode.HASH,
                        WRITERS_OF_A_TABLE);
        record.setUpsertMode(!target.onlyInserts()); // An upsert also writes a delete.
        out.collect(record);
    }
}
