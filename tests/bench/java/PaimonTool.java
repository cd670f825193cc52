import java.io.IOException;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.InternalRowUtils;

/** Reads a table, or runs Paimon's own full compaction with one writer for each bucket. */
public final class PaimonTool extends Tool {
    private final FileStoreTable table;

    private PaimonTool(String folder) {
        table = FileStoreTableFactory.create(LocalFileIO.create(), new Path(folder));
    }

    public static void main(String[] arguments) throws Exception {
        run(arguments, PaimonTool::new);
    }

    private static Object plain(Object value) {
        if (value instanceof Decimal number) {
            return number.toBigDecimal();
        }
        return value instanceof Timestamp time ? time.toLocalDateTime() : value;
    }

    @Override
    void read(Consumer<Object[]> rows) throws IOException {
        InternalRow.FieldGetter[] getters =
                InternalRowUtils.createFieldGetters(table.rowType().getFieldTypes());
        Object[] values = new Object[getters.length];
        var builder = table.newReadBuilder();
        try (var reader = builder.newRead().createReader(builder.newScan().plan())) {
            reader.forEachRemaining(
                    row -> {
                        Arrays.setAll(values, i -> plain(getters[i].getFieldOrNull(row)));
                        rows.accept(values);
                    });
        }
    }

    @Override
    Rewrite rewrite(int threads) throws Exception {
        BatchWriteBuilder builder =
                table.copy(Map.of("write-only", "false")).newBatchWriteBuilder();
        List<Callable<List<CommitMessage>>> jobs = new ArrayList<>();
        for (BucketEntry bucket : table.newSnapshotReader().bucketEntries()) {
            jobs.add(() -> compact(builder, bucket));
        }
        List<CommitMessage> messages = new ArrayList<>();
        inParallel(threads, jobs).forEach(messages::addAll);

        return new Rewrite() {
            @Override
            public void commit() throws Exception {
                try (var commit = builder.newCommit()) {
                    commit.commit(messages);
                }
            }

            @Override
            public void discard() {
                messages.forEach(message -> removeOutput((CommitMessageImpl) message));
            }
        };
    }

    /** A file that only changes level is both input and output, and must stay. */
    private void removeOutput(CommitMessageImpl message) {
        var paths =
                table.store()
                        .pathFactory()
                        .createDataFilePathFactory(message.partition(), message.bucket());
        Set<Path> output = new HashSet<>();
        message.compactIncrement().compactAfter().forEach(file -> output.add(paths.toPath(file)));
        message.compactIncrement().compactBefore().forEach(f -> output.remove(paths.toPath(f)));
        output.forEach(table.fileIO()::deleteQuietly);
    }

    private static List<CommitMessage> compact(BatchWriteBuilder builder, BucketEntry bucket)
            throws Exception {
        try (var write = builder.newWrite()) {
            write.compact(bucket.partition(), bucket.bucket(), true);
            return write.prepareCommit();
        }
    }
}
