import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.options.*;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.*;

/** Reads, audits, writes and maintains tables with the Paimon library. */
public class PaimonReference {
    private static final Configuration HADOOP = new Configuration(false);

    public static void main(String[] arguments) throws IOException {
        Requests.serve(PaimonReference::answer);
    }

    private static Object answer(JsonNode request) throws Exception {
        var options = Requests.textMap(request.path("catalog"));
        options.putAll(Map.of("warehouse", request.get("warehouse").asText(), "cache-enabled", "false"));
        var name = Identifier.create(request.get("database").asText(), request.get("table").asText());
        String action = request.get("action").asText();
        Requests.textMap(request.path("storage")).forEach(HADOOP::set);
        try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(new Options(options), HADOOP))) {
            if (action.equals("create")) return PaimonWriter.create(catalog, name, request);
            var table = ((FileStoreTable) catalog.getTable(name)).copy(Requests.textMap(request.path("options")));
            return switch (action) {
                case "types" -> types(table);
                case "read" -> reply(table, new PaimonRows(table).read(table.newReadBuilder()));
                case "stream" -> reply(table, stream(table));
                case "files" -> files(table);
                case "audit" -> new PaimonAudit(table).faults();
                case "write" -> PaimonWriter.write(table, request.get("changes"), request.get("batch").asBoolean());
                case "alter" -> PaimonWriter.alter(catalog, name, Requests.texts(request.get("change")));
                case "rewrite" -> PaimonWriter.compact(table);
                case "expire" -> expire(table);
                case "roll back" -> rollBack(table, request.get("snapshot").asLong());
                case "tag" -> tag(table, request.get("name").asText(), request.get("snapshot").asLong());
                default -> throw new IllegalArgumentException("unknown action in " + request);
            };
        }
    }

    private static Object types(FileStoreTable table) {
        return table.rowType().getFields().stream()
                .map(field -> List.of(field.name(), PaimonRows.typeName(field.type())))
                .toList();
    }

    private static Object reply(FileStoreTable table, Collection<List<Object>> rows) {
        return Map.of(
                "columns", table.rowType().getFieldNames(),
                "types", table.rowType().getFieldTypes().stream().map(PaimonRows::typeName).toList(),
                "rows", rows);
    }

    /**
     * What a consumer holds that began at the oldest snapshot, and applied each change in turn.
     * Consumers skip overwrites, so it begins anew at the last of those.
     */
    private static Collection<List<Object>> stream(FileStoreTable table) throws IOException {
        long last = table.snapshotManager().latestSnapshotId();
        long first = last;
        while (first > table.snapshotManager().earliestSnapshotId()
                && table.snapshot(first).commitKind() != Snapshot.CommitKind.OVERWRITE) first--;
        var builder = table.copyWithoutTimeTravel(Map.of("scan.mode", "from-snapshot-full", "scan.snapshot-id", "" + first))
                .newReadBuilder();
        var positions = table.rowType().getFieldIndices(table.primaryKeys());
        var rows = new PaimonRows(table);
        var held = new HashMap<List<Object>, List<Object>>();
        StreamTableScan scan = builder.newStreamScan();
        do {
            for (Split split : scan.plan().splits()) {
                try (var reader = builder.newRead().createReader(split)) {
                    reader.forEachRemaining((InternalRow row) -> {
                        List<Object> values = rows.exact(row);
                        List<Object> key = new ArrayList<>(Arrays.stream(positions).mapToObj(values::get).toList());
                        key.add(((DataSplit) split).partition()); // Partitions come in no order.
                        if (row.getRowKind().isAdd()) held.put(key, values);
                        else held.remove(key);
                    });
                }
            }
        } while (scan.checkpoint() <= last);
        return held.values();
    }

    private static Object files(FileStoreTable table) {
        var files = new ArrayList<List<Object>>();
        for (Split found : table.newReadBuilder().newScan().plan().splits()) {
            var split = (DataSplit) found;
            String partition = table.store().pathFactory().getPartitionString(split.partition());
            for (DataFileMeta file : split.dataFiles())
                files.add(List.of(split.bucketPath() + "/" + file.fileName(), partition,
                        file.deleteRowCount().orElseThrow() > 0, split.bucket(), file.level()));
        }
        return files;
    }

    private static int expire(FileStoreTable table) {
        var onlyNewest = ExpireConfig.builder().snapshotRetainMin(1).snapshotRetainMax(1)
                .snapshotMaxDeletes(Integer.MAX_VALUE).build();
        return table.newExpireSnapshots().config(onlyNewest).expire();
    }

    private static boolean rollBack(FileStoreTable table, long snapshot) {
        table.rollbackTo(snapshot);
        return true;
    }

    private static boolean tag(FileStoreTable table, String name, long snapshot) {
        table.createTag(name, snapshot);
        return true;
    }
}
