import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.*;
import org.apache.iceberg.*;
import org.apache.iceberg.catalog.*;
import org.apache.iceberg.data.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.*;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.io.*;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.*;

/** Makes and changes tables of int, long and string columns, as Flink and Spark would. */
class IcebergWriter {
    private final Table table;
    private final RowDelta delta;

    private IcebergWriter(Table table) {
        this.table = table;
        delta = table.newRowDelta();
    }

    static boolean create(Catalog catalog, TableIdentifier name, JsonNode request) {
        var fields = new ArrayList<Types.NestedField>();
        var key = new HashSet<Integer>();
        for (JsonNode column : request.get("columns")) {
            int id = fields.size() + 1;
            String label = column.get(0).asText();
            String spelling = column.get(1).asText();
            Type type = spelling.equals("list") ? Types.ListType.ofOptional(1000 + id, Types.StringType.get())
                    : Types.fromPrimitiveString(spelling.replace(" not null", ""));
            if (Requests.texts(request.get("key")).contains(label)) key.add(id);
            fields.add(key.contains(id) || spelling.endsWith(" not null")
                    ? Types.NestedField.required(id, label, type) : Types.NestedField.optional(id, label, type));
        }
        var schema = new Schema(fields, key);
        var spec = PartitionSpec.builderFor(schema);
        Requests.texts(request.get("partition")).forEach(spec::identity);
        catalog.createTable(name, schema, spec.build(), Requests.textMap(request.get("options")));
        return true;
    }

    static boolean dropColumn(Table table, String name) {
        table.updateSchema().deleteColumn(name).commit();
        return true;
    }

    /** One commit that removes the rows with the keys of `deletes` and `upserts`, and adds the latter. */
    static boolean write(Table table, JsonNode request) throws IOException {
        var writer = new IcebergWriter(table);
        List<Record> upserts = writer.parse(request.get("upserts"));
        List<Record> gone = writer.parse(request.get("deletes"));
        gone.addAll(upserts);
        if (request.get("mode").asText().equals("position")) writer.deleteByPosition(gone);
        else writer.deleteByEquality(gone);
        for (var partition : byPartition(table, upserts).entrySet())
            writer.delta.addRows(writeData(table, partition.getKey(), partition.getValue()));
        writer.delta.commit();
        return true;
    }

    static Map<PartitionKey, List<Record>> byPartition(Table table, Iterable<Record> records) {
        var wrapper = new InternalRecordWrapper(table.schema().asStruct());
        var partitions = new HashMap<PartitionKey, List<Record>>();
        for (Record record : records) {
            var partition = new PartitionKey(table.spec(), table.schema());
            partition.partition(wrapper.wrap(record));
            partitions.computeIfAbsent(partition, key -> new ArrayList<>()).add(record.copy());
        }
        return partitions;
    }

    static DataFile writeData(Table table, PartitionKey partition, List<Record> records) throws IOException {
        DataWriter<Record> writer = Parquet.writeData(newFile(table))
                .forTable(table)
                .withPartition(table.spec().isPartitioned() ? partition : null)
                .createWriterFunc(GenericParquetWriter::create)
                .build();
        try (writer) {
            writer.write(records);
        }
        return writer.toDataFile();
    }

    private static OutputFile newFile(Table table) {
        return table.io().newOutputFile(table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet"));
    }

    private List<Record> parse(JsonNode rows) {
        var records = new ArrayList<Record>();
        for (JsonNode row : rows) {
            Record record = GenericRecord.create(table.schema());
            for (int i = 0; i < record.size(); i++)
                if (!row.get(i).isNull())
                    record.set(i, Conversions.fromPartitionString(table.schema().columns().get(i).type(), row.get(i).asText()));
            records.add(record);
        }
        return records;
    }

    private Schema keySchema() {
        return TypeUtil.select(table.schema(), table.schema().identifierFieldIds());
    }

    private Record keyOf(Record record) {
        Record key = GenericRecord.create(keySchema());
        key.struct().fields().forEach(field -> key.setField(field.name(), record.getField(field.name())));
        return key;
    }

    private Parquet.DeleteWriteBuilder newDeleteFile(StructLike partition) {
        return Parquet.writeDeletes(newFile(table))
                .withSpec(table.spec())
                .withPartition(table.spec().isPartitioned() ? partition : null);
    }

    private void deleteByEquality(List<Record> records) throws IOException {
        for (var partition : byPartition(table, records).entrySet()) {
            var writer = newDeleteFile(partition.getKey())
                    .rowSchema(keySchema())
                    .equalityFieldIds(List.copyOf(table.schema().identifierFieldIds()))
                    .createWriterFunc(GenericParquetWriter::create)
                    .<Record>buildEqualityWriter();
            try (writer) {
                partition.getValue().forEach(record -> writer.write(keyOf(record)));
            }
            delta.addDeletes(writer.toDeleteFile());
        }
    }

    private void deleteByPosition(List<Record> records) throws IOException {
        var keys = new HashSet<>(records.stream().map(this::keyOf).toList());
        try (var tasks = table.newScan().planFiles()) {
            for (FileScanTask task : tasks) {
                List<Long> positions = positionsOf(keys, task.file());
                if (positions.isEmpty()) continue;
                var writer = newDeleteFile(task.file().partition()).<Record>buildPositionWriter();
                try (writer) {
                    for (long position : positions)
                        writer.write(PositionDelete.<Record>create().set(task.file().location(), position));
                }
                delta.addDeletes(writer.toDeleteFile());
            }
        }
    }

    private List<Long> positionsOf(Set<Record> keys, DataFile file) throws IOException {
        var positions = new ArrayList<Long>();
        long position = 0;
        try (CloseableIterable<Record> records = Parquet.read(table.io().newInputFile(file.location()))
                .project(keySchema())
                .createReaderFunc(type -> GenericParquetReaders.buildReader(keySchema(), type)).build()) {
            for (Record record : records) {
                if (keys.contains(keyOf(record))) positions.add(position);
                position++;
            }
        }
        return positions;
    }
}
