import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.types.logical.RowType;

/**
 * The connector `many-tables`, by which SQL reaches a lake's own multi-table sink.
 *
 * <p>A row's last column names its table, which must exist and have the other columns. The options
 * are `database`, `only-inserts`, and those of the lake's catalog.
 */
public final class ManyTables implements DynamicTableSinkFactory {
    /** `row` is without the column of the table's name. */
    record Target(Map<String, String> catalog, String database, RowType row, boolean onlyInserts)
            implements DynamicTableSink, Serializable {
        String tableOf(RowData change) {
            return change.getString(row.getFieldCount()).toString();
        }

        private DataStreamSink<?> write(DataStream<RowData> changes) {
            return catalog.get("type").equals("iceberg")
                    ? ManyIcebergTables.write(changes, this)
                    : ManyPaimonTables.write(changes, this);
        }

        @Override
        public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
            return (DataStreamSinkProvider) (provider, changes) -> write(changes);
        }

        @Override
        public ChangelogMode getChangelogMode(ChangelogMode requested) {
            return ChangelogMode.upsert(false);
        }

        @Override
        public DynamicTableSink copy() {
            return this;
        }

        @Override
        public String asSummaryString() {
            return "many tables";
        }
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        var options = new HashMap<>(context.getCatalogTable().getOptions());
        options.remove("connector");
        String database = options.remove("database");
        boolean onlyInserts = Boolean.parseBoolean(options.remove("only-inserts"));
        var fields = ((RowType) context.getPhysicalRowDataType().getLogicalType()).getFields();
        var row = new RowType(fields.subList(0, fields.size() - 1));
        return new Target(options, database, row, onlyInserts);
    }

    @Override
    public String factoryIdentifier() {
        return "many-tables";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }
}
