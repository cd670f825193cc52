import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.paimon.catalog.CatalogLoader;
import org.apache.paimon.flink.FlinkCatalogFactory;
import org.apache.paimon.flink.sink.Committer;
import org.apache.paimon.flink.sink.MultiTableCommittable;
import org.apache.paimon.flink.sink.StoreMultiCommitter;
import org.apache.paimon.flink.sink.StoreSinkWrite;
import org.apache.paimon.flink.sink.TableFilter;
import org.apache.paimon.flink.sink.cdc.CdcMultiplexRecord;
import org.apache.paimon.flink.sink.cdc.CdcRecord;
import org.apache.paimon.flink.sink.cdc.CdcRecordStoreMultiWriteOperator;
import org.apache.paimon.flink.sink.cdc.FlinkCdcMultiTableSink;
import org.apache.paimon.manifest.WrappedManifestCommittable;
import org.apache.paimon.options.Options;
import org.apache.paimon.types.RowKind;

/**
 * The sink of mysql_sync_database's combined mode, for tables of one bucket. It is spared that
 * action's JSON and its shuffle of maps: rows turn into the sink's text only beside its writer.
 */
final class ManyPaimonTables extends FlinkCdcMultiTableSink {
    private static final Map<String, String> WRITER_OPTIONS = Map.of("write-buffer-size", "1gb");

    private final CatalogLoader loader;

    private ManyPaimonTables(CatalogLoader loader) {
        super(loader, 0, null, 0, null, UUID.randomUUID().toString(), false, null);
        this.loader = loader;
    }

    static DataStreamSink<?> write(DataStream<RowData> changes, ManyTables.Target target) {
        Options catalog = Options.fromMap(target.catalog());
        CatalogLoader loader = () -> FlinkCatalogFactory.createPaimonCatalog(catalog);
        return new ManyPaimonTables(loader)
                .sinkFrom(changes.keyBy(target::tableOf).map(new ToText(target)));
    }

    /** The tables share the buffer, and the default is too small for them all. */
    @Override
    protected OneInputStreamOperatorFactory<CdcMultiplexRecord, MultiTableCommittable>
            createWriteOperator(StoreSinkWrite.Provider writes, String user) {
        return new CdcRecordStoreMultiWriteOperator.Factory(
                loader, writes, user, Options.fromMap(WRITER_OPTIONS));
    }

    /** The inherited one calls a constructor that newer Paimon does not have. */
    @Override
    protected Committer.Factory<MultiTableCommittable, WrappedManifestCommittable>
            createCommitterFactory(TableFilter unused) {
        CatalogLoader catalog = loader;
        return context -> new StoreMultiCommitter(catalog, context);
    }

    private record ToText(
            ManyTables.Target target, List<String> names, List<RowData.FieldGetter> getters)
            implements MapFunction<RowData, CdcMultiplexRecord> {
        ToText(ManyTables.Target target) {
            this(target, target.row().getFieldNames(), gettersOf(target));
        }

        private static List<RowData.FieldGetter> gettersOf(ManyTables.Target target) {
            return IntStream.range(0, target.row().getFieldCount())
                    .mapToObj(i -> RowData.createFieldGetter(target.row().getTypeAt(i), i))
                    .toList();
        }

        @Override
        public CdcMultiplexRecord map(RowData change) {
            var texts = new HashMap<String, String>();
            for (int i = 0; i < names.size(); i++) {
                Object value = getters.get(i).getFieldOrNull(change);
                if (value instanceof TimestampData time) {
                    value = time.toTimestamp();
                }
                if (value != null) {
                    texts.put(names.get(i), value.toString());
                }
            }
            var kind = RowKind.fromByteValue(change.getRowKind().toByteValue());
            return new CdcMultiplexRecord(
                    target.database(), target.tableOf(change), new CdcRecord(kind, texts));
        }
    }
}
