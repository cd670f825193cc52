import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.paimon.catalog.FileSystemCatalog;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.*;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;

/**
 * Usage: PaimonBucket TABLE_FOLDER RECORDS. Makes an uncompacted table of one bucket, with rows like
 * the workload's. Each commit spans all keys, and replaces or deletes some rows of the earlier ones.
 */
public final class PaimonBucket {
    private static final int COMMITS = 4;
    private static final int KEYS_PER_RECORD = 10; // In one commit.
    private static final int RECORDS_PER_DELETE = 10;
    private static final long FIRST_ORDER_MS = 1_735_689_600_000L;
    private static final List<String> STATUSES =
            List.of("created", "paid", "shipped", "delivered", "cancelled");
    private static final Schema SCHEMA =
            Schema.newBuilder()
                    .column("id", DataTypes.BIGINT())
                    .column("buyer_id", DataTypes.BIGINT())
                    .column("seller_id", DataTypes.BIGINT())
                    .column("item_id", DataTypes.BIGINT())
                    .column("amount", DataTypes.DECIMAL(18, 2))
                    .column("status", DataTypes.STRING())
                    .column("note", DataTypes.STRING())
                    .column("created_at", DataTypes.TIMESTAMP(3))
                    .column("updated_at", DataTypes.TIMESTAMP(3))
                    .primaryKey("id")
                    .options(Map.of("bucket", "1", "write-only", "true"))
                    .build();

    private static GenericRow record(long id, SplittableRandom random) {
        long createdMs = FIRST_ORDER_MS + id * 500 + random.nextInt(500);
        return GenericRow.ofKind(
                random.nextInt(RECORDS_PER_DELETE) == 0 ? RowKind.DELETE : RowKind.INSERT,
                id,
                random.nextLong(5_000_000),
                random.nextLong(50_000),
                random.nextLong(10_000_000),
                Decimal.fromUnscaledLong(random.nextLong(100_000), 18, 2),
                BinaryString.fromString(STATUSES.get(random.nextInt(STATUSES.size()))),
                BinaryString.fromString(Long.toHexString(random.nextLong())),
                Timestamp.fromEpochMillis(createdMs),
                Timestamp.fromEpochMillis(createdMs + random.nextInt(600_000)));
    }

    private static FileStoreTable create(Path folder) throws Exception {
        Path warehouse = folder.getParent().getParent();
        String database = folder.getParent().getName().replaceFirst("\\.db$", "");
        Identifier name = Identifier.create(database, folder.getName());
        try (var catalog = new FileSystemCatalog(LocalFileIO.create(), warehouse)) {
            catalog.createDatabase(database, true);
            catalog.createTable(name, SCHEMA, false);
            return (FileStoreTable) catalog.getTable(name);
        }
    }

    public static void main(String[] arguments) throws Exception {
        FileStoreTable table = create(new Path(arguments[0]));
        long recordsPerCommit = Long.parseLong(arguments[1]) / COMMITS;
        SplittableRandom random = new SplittableRandom(1);

        for (int i = 0; i < COMMITS; i++) {
            BatchWriteBuilder builder = table.newBatchWriteBuilder();
            try (var write = builder.newWrite(); var commit = builder.newCommit()) {
                for (long n = 0; n < recordsPerCommit; n++) {
                    long id = n * KEYS_PER_RECORD + random.nextInt(KEYS_PER_RECORD);
                    write.write(record(id, random));
                }
                commit.commit(write.prepareCommit());
            }
        }
    }
}
