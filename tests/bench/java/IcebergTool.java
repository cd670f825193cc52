import java.io.IOException;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.data.*;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.*;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.util.DataFileSet;
import org.apache.iceberg.util.DeleteFileSet;
import org.apache.iceberg.util.PropertyUtil;

/**
 * Reads or compacts an unpartitioned table. Iceberg's own compaction actions need Spark or Flink,
 * so this joins the library's readers and writers as they do.
 */
public final class IcebergTool extends Tool {
    private static final int SPLITS_PER_THREAD = 8;

    private final Table table;

    private IcebergTool(String folder) {
        table = new HadoopTables(new Configuration()).load(folder);
    }

    public static void main(String[] arguments) throws Exception {
        run(arguments, IcebergTool::new);
    }

    @Override
    void read(Consumer<Object[]> rows) throws IOException {
        Object[] values = new Object[table.schema().columns().size()];
        try (var records = IcebergGenerics.read(table).reuseContainers().build()) {
            for (Record record : records) {
                Arrays.setAll(values, record::get);
                rows.accept(values);
            }
        }
    }

    @Override
    Rewrite rewrite(int threads) throws Exception {
        long base = table.currentSnapshot().snapshotId();
        List<FileScanTask> files = new ArrayList<>();
        try (var tasks = table.newScan().planFiles()) {
            tasks.forEach(files::add);
        }
        Queue<FileScanTask> splits = split(files, threads * SPLITS_PER_THREAD);
        Map<String, Object> deletes = new ConcurrentHashMap<>();
        Callable<List<DataFile>> copier = () -> copy(splits, deletes);
        List<DataFile> written = new ArrayList<>();
        inParallel(threads, Collections.nCopies(threads, copier)).forEach(written::addAll);

        return new Rewrite() {
            @Override
            public void commit() {
                DataFileSet oldData = DataFileSet.create();
                DeleteFileSet oldDeletes = DeleteFileSet.create();
                for (FileScanTask task : files) {
                    oldData.add(task.file());
                    oldDeletes.addAll(task.deletes());
                }
                RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(base);
                oldData.forEach(rewrite::deleteFile);
                oldDeletes.forEach(rewrite::deleteFile);
                written.forEach(rewrite::addFile);
                rewrite.commit();
            }

            @Override
            public void discard() {
                written.forEach(file -> table.io().deleteFile(file.location()));
            }
        };
    }

    private static Queue<FileScanTask> split(List<FileScanTask> files, int count) {
        long bytes = files.stream().mapToLong(FileScanTask::length).sum();
        Queue<FileScanTask> splits = new ConcurrentLinkedQueue<>();
        files.forEach(file -> file.split(bytes / count + 1).forEach(splits::add));
        return splits;
    }

    private List<DataFile> copy(Queue<FileScanTask> splits, Map<String, Object> deletes)
            throws IOException {
        long targetBytes =
                PropertyUtil.propertyAsLong(
                        table.properties(),
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT);
        var writer =
                new RollingDataWriter<>(
                        new GenericFileWriterFactory.Builder(table).build(),
                        OutputFileFactory.builderFor(table, 0, 0).build(),
                        table.io(),
                        targetBytes,
                        table.spec(),
                        null);
        try (writer) {
            for (FileScanTask split; (split = splits.poll()) != null; ) {
                try (var records = liveRecords(split, deletes)) {
                    records.forEach(writer::write);
                }
            }
        }
        return writer.result().dataFiles();
    }

    private CloseableIterable<Record> liveRecords(FileScanTask split, Map<String, Object> deletes) {
        var filter =
                new GenericDeleteFilter(table.io(), split, table.schema(), table.schema()) {
                    @Override
                    protected DeleteLoader newDeleteLoader() {
                        return new CachingLoader(table.io(), deletes);
                    }
                };
        Schema schema = filter.requiredSchema();
        return filter.filter(
                Parquet.read(table.io().newInputFile(split.file()))
                        .project(schema)
                        .split(split.start(), split.length())
                        .createReaderFunc(type -> GenericParquetReaders.buildReader(schema, type))
                        .reuseContainers()
                        .build());
    }

    /** Reads each delete file once, as Spark's executors do. */
    private static final class CachingLoader extends BaseDeleteLoader {
        private final Map<String, Object> cache;

        CachingLoader(FileIO io, Map<String, Object> cache) {
            super(io::newInputFile);
            this.cache = cache;
        }

        @Override
        protected boolean canCache(long size) {
            return true;
        }

        @Override
        @SuppressWarnings("unchecked")
        protected <V> V getOrLoad(String key, Supplier<V> load, long size) {
            return (V) cache.computeIfAbsent(key, absent -> load.get());
        }
    }
}
