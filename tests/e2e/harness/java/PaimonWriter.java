import com.fasterxml.jackson.databind.JsonNode;
import java.util.*;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.schema.*;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.JsonSerdeUtil;

/** Changes tables as a Flink job would that has just started, and so knows only their files. */
class PaimonWriter {
    private static DataType type(String text) {
        if (text.equals("list")) return DataTypes.ARRAY(DataTypes.STRING());
        return JsonSerdeUtil.fromJson('"' + text + '"', DataType.class);
    }

    static boolean create(Catalog catalog, Identifier name, JsonNode request) throws Exception {
        var schema = Schema.newBuilder()
                .primaryKey(Requests.texts(request.get("key")))
                .partitionKeys(Requests.texts(request.get("partition")))
                .options(Requests.textMap(request.get("options")));
        for (JsonNode column : request.get("columns"))
            schema.column(column.get(0).asText(), type(column.get(1).asText()));
        catalog.createDatabase(name.getDatabaseName(), true);
        catalog.createTable(name, schema.build(), false);
        return true;
    }

    static boolean alter(Catalog catalog, Identifier name, List<String> words) throws Exception {
        SchemaChange change = switch (words.get(0)) {
            case "add" -> SchemaChange.addColumn(words.get(1), type(words.get(2)));
            case "retype" -> SchemaChange.updateColumnType(words.get(1), type(words.get(2)));
            case "rename" -> SchemaChange.renameColumn(words.get(1), words.get(2));
            case "drop" -> SchemaChange.dropColumn(words.get(1));
            case "set" -> SchemaChange.setOption(words.get(1), words.get(2));
            case "reset" -> SchemaChange.removeOption(words.get(1));
            default -> throw new IllegalArgumentException("unknown change " + words);
        };
        catalog.alterTable(name, change, false);
        return true;
    }

    static boolean write(FileStoreTable table, JsonNode changes, boolean isBatch) throws Exception {
        long checkpoint = isBatch ? BatchWriteBuilder.COMMIT_IDENTIFIER : 1;
        String user = UUID.randomUUID().toString();
        var rows = new PaimonRows(table);
        var keys = new RowPartitionKeyExtractor(table.schema());
        var assigner = new HashBucketAssigner(table.snapshotManager(), user, table.store().newIndexFileHandler(),
                1, 1, 0, table.coreOptions().dynamicBucketTargetRowNum(), table.coreOptions().dynamicBucketMaxBuckets());
        try (var write = table.newWrite(user); var commit = table.newCommit(user)) {
            for (JsonNode change : changes) {
                InternalRow row = rows.parse(RowKind.fromShortString(change.get(0).asText()), change.get(1));
                if (table.bucketMode() == BucketMode.HASH_DYNAMIC)
                    write.write(row, assigner.assign(keys.partition(row), keys.trimmedPrimaryKey(row).hashCode()));
                else write.write(row);
            }
            commit.commit(checkpoint, write.prepareCommit(true, checkpoint));
        }
        return true;
    }

    /** Compacts each bucket fully. False if a concurrent commit forbade it. */
    static boolean compact(FileStoreTable table) throws Exception {
        String user = UUID.randomUUID().toString();
        try (var write = table.newWrite(user); var commit = table.newCommit(user)) {
            for (var bucket : table.newSnapshotReader().bucketEntries())
                write.compact(bucket.partition(), bucket.bucket(), true);
            List<CommitMessage> messages = write.prepareCommit(true, 1);
            try {
                commit.commit(1, messages);
            } catch (RuntimeException failure) {
                if (!String.valueOf(failure.getMessage()).contains("conflicts detected")) throw failure;
                return false;
            }
        }
        return true;
    }
}
