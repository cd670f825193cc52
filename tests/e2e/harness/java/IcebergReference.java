import com.fasterxml.jackson.databind.JsonNode;
import java.io.*;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.catalog.*;
import org.apache.iceberg.data.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.*;
import org.apache.iceberg.exceptions.*;
import org.apache.iceberg.io.*;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.*;
import org.apache.iceberg.util.*;

/** Reads, audits, writes and maintains tables with the Iceberg library. */
public class IcebergReference {
    // Without the defaults, which every opening of a Parquet file would copy.
    private static final Configuration HADOOP = new Configuration(false);

    public static void main(String[] arguments) throws IOException {
        Requests.serve(IcebergReference::answer);
    }

    private static Object answer(JsonNode request) throws IOException {
        var properties = Requests.textMap(request.get("catalog"));
        var name = TableIdentifier.of(request.get("database").asText(), request.get("table").asText());
        String action = request.get("action").asText();
        Requests.textMap(request.path("storage")).forEach(HADOOP::set);
        Catalog catalog = CatalogUtil.buildIcebergCatalog(properties.get("name"), properties, HADOOP);
        try (var closer = (Closeable) catalog) {
            if (action.equals("create")) return IcebergWriter.create(catalog, name, request);
            Table table = catalog.loadTable(name);
            return switch (action) {
                case "read" -> read(table, request.get("snapshot"));
                case "audit" -> audit(table);
                case "write" -> IcebergWriter.write(table, request);
                case "drop column" -> IcebergWriter.dropColumn(table, request.get("name").asText());
                case "set" -> set(table, Requests.textMap(request.get("options")));
                case "tag" -> tag(table, request.get("name").asText(), request.get("snapshot").asLong());
                case "rewrite" -> rewrite(table);
                case "expire" -> expire(table);
                case "roll back" -> rollBack(table, request.get("snapshot").asLong());
                default -> throw new IllegalArgumentException("unknown action in " + request);
            };
        }
    }

    private static Object read(Table table, JsonNode snapshot) throws IOException {
        var scan = IcebergGenerics.read(table);
        var schema = snapshot.isNull() ? table.schema() : SnapshotUtil.schemaFor(table, snapshot.asLong());
        var columns = schema.columns();
        var rows = new ArrayList<Object[]>();
        try (var records = (snapshot.isNull() ? scan : scan.useSnapshot(snapshot.asLong())).build()) {
            for (Record record : records) {
                var row = new Object[columns.size()];
                Arrays.setAll(row, i -> exact(record.getField(columns.get(i).name())));
                rows.add(row);
            }
        }
        return Map.of(
                "columns", columns.stream().map(Types.NestedField::name).toList(),
                "types", columns.stream().map(column -> column.type().toString()).toList(),
                "rows", rows);
    }

    /** A form of the value that JSON carries without loss; bytes become base64. */
    private static Object exact(Object value) {
        if (value instanceof Float || value instanceof Double)
            return Double.toHexString(((Number) value).doubleValue());
        if (value instanceof BigDecimal decimal) return decimal.toPlainString();
        if (value instanceof ByteBuffer bytes) return ByteBuffers.toByteArray(bytes);
        if (value instanceof LocalDate date) return date.toEpochDay();
        if (value instanceof LocalDateTime time) return DateTimeUtil.microsFromTimestamp(time);
        if (value instanceof OffsetDateTime time) return DateTimeUtil.microsFromTimestamptz(time);
        return value;
    }

    /** What a full scan never looks at, but a filtered one trusts: partition values and bounds. */
    private static List<String> audit(Table table) throws IOException {
        var faults = new LinkedHashSet<String>();
        try (var tasks = table.newScan().includeColumnStats().planFiles()) {
            for (FileScanTask task : tasks)
                for (String fault : auditFile(table, task.file(), task.spec()))
                    faults.add(task.file().location() + ": " + fault);
        }
        return List.copyOf(faults);
    }

    private static Set<String> auditFile(Table table, DataFile file, PartitionSpec spec) throws IOException {
        Schema schema = table.schema();
        InputFile input = table.io().newInputFile(file.location());
        var faults = new LinkedHashSet<String>();
        var wrapper = new InternalRecordWrapper(schema.asStruct());
        var partition = new PartitionKey(spec, schema);
        var partitionOrder = Comparators.forType(spec.partitionType());
        var columns = schema.columns().stream().map(column -> new ColumnAudit(file, column)).toList();
        long count = 0;
        try (CloseableIterable<Record> records = Parquet.read(input).project(schema)
                .createReaderFunc(type -> GenericParquetReaders.buildReader(schema, type)).build()) {
            for (Record record : records) {
                StructLike row = wrapper.wrap(record);
                count++;
                partition.partition(row);
                if (partitionOrder.compare(partition, file.partition()) != 0)
                    faults.add("a row of partition " + partition + " is in " + file.partition());
                for (int i = 0; i < columns.size(); i++) columns.get(i).see(row.get(i, Object.class));
            }
        }
        if (count != file.recordCount()) faults.add("wrong record count");
        if (input.getLength() != file.fileSizeInBytes()) faults.add("wrong file size");
        columns.forEach(column -> column.report(faults));
        return faults;
    }

    private static class ColumnAudit {
        private final String name;
        private final Comparator<Object> order;
        private final Object lower;
        private final Object upper;
        private final Long claimedNulls;
        private long nulls;
        private boolean outOfBounds;

        ColumnAudit(DataFile file, Types.NestedField column) {
            name = column.name();
            order = Comparators.forType(column.type().asPrimitiveType());
            lower = Conversions.fromByteBuffer(column.type(), entry(file.lowerBounds(), column));
            upper = Conversions.fromByteBuffer(column.type(), entry(file.upperBounds(), column));
            claimedNulls = entry(file.nullValueCounts(), column);
        }

        private static <T> T entry(Map<Integer, T> statistics, Types.NestedField column) {
            return statistics == null ? null : statistics.get(column.fieldId());
        }

        void see(Object value) {
            if (value == null) nulls++;
            else outOfBounds |= lower != null && order.compare(value, lower) < 0
                    || upper != null && order.compare(value, upper) > 0;
        }

        void report(Set<String> faults) {
            if (outOfBounds) faults.add("a value of " + name + " is out of bounds");
            if (claimedNulls != null && claimedNulls != nulls) faults.add("wrong null count for " + name);
        }
    }

    /** Compacts each partition into one unsorted file. False if a concurrent commit forbade it. */
    private static boolean rewrite(Table table) throws IOException {
        Snapshot base = table.currentSnapshot();
        RewriteFiles rewrite = table.newRewrite()
                .validateFromSnapshot(base.snapshotId())
                .dataSequenceNumber(base.sequenceNumber());
        try (var tasks = table.newScan().useSnapshot(base.snapshotId()).planFiles()) {
            for (FileScanTask task : tasks) rewrite.deleteFile(task.file());
        }
        try (var records = IcebergGenerics.read(table).useSnapshot(base.snapshotId()).build()) {
            for (var partition : IcebergWriter.byPartition(table, records).entrySet()) {
                Collections.shuffle(partition.getValue(), new Random(base.sequenceNumber()));
                rewrite.addFile(IcebergWriter.writeData(table, partition.getKey(), partition.getValue()));
            }
        }
        try {
            rewrite.commit();
            return true;
        } catch (ValidationException | CommitFailedException conflict) {
            return false;
        }
    }

    private static boolean set(Table table, Map<String, String> properties) {
        UpdateProperties update = table.updateProperties();
        properties.forEach(update::set);
        update.commit();
        return true;
    }

    private static boolean tag(Table table, String name, long snapshot) {
        table.manageSnapshots().createTag(name, snapshot).commit();
        return true;
    }

    private static boolean rollBack(Table table, long snapshot) {
        table.manageSnapshots().rollbackTo(snapshot).commit();
        return true;
    }

    private static boolean expire(Table table) {
        table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
        return true;
    }
}
