import java.io.IOException;
import java.util.*;
import org.apache.paimon.*;
import org.apache.paimon.data.*;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.*;
import org.apache.paimon.mergetree.Levels;
import org.apache.paimon.predicate.*;
import org.apache.paimon.stats.*;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.InternalRowUtils;

/** Checks what a full scan never looks at, but a lookup or another writer trusts. */
class PaimonAudit {
    private static final int LOOKUPS = 12;

    /** A bucket or a key's hash, within a partition. */
    private record Place(BinaryRow partition, int number) {}

    private final FileStoreTable table;
    private final KeyValueFileStore store;
    private final Snapshot snapshot;
    private final Comparator<InternalRow> keyOrder;
    private final RowPartitionKeyExtractor keys;
    private final FixedBucketRowKeyExtractor fixedBuckets;
    private final Map<Place, Integer> indexedBuckets = new HashMap<>();
    private final Set<String> faults = new LinkedHashSet<>();

    PaimonAudit(FileStoreTable table) {
        this.table = table;
        store = (KeyValueFileStore) table.store();
        snapshot = table.latestSnapshot().orElseThrow();
        keyOrder = store.newKeyComparator();
        keys = new RowPartitionKeyExtractor(table.schema());
        fixedBuckets = table.bucketMode() == BucketMode.HASH_FIXED ? new FixedBucketRowKeyExtractor(table.schema()) : null;
    }

    List<String> faults() throws IOException {
        readHashIndexes();
        var buckets = new HashMap<Place, List<DataFileMeta>>();
        long rows = 0;
        for (ManifestEntry entry : store.newScan().withSnapshot(snapshot).plan().files()) {
            new FileAudit(entry).run();
            buckets.computeIfAbsent(new Place(entry.partition(), entry.bucket()), place -> new ArrayList<>())
                    .add(entry.file());
            rows += entry.file().rowCount();
        }
        if (rows != snapshot.totalRecordCount()) faults.add("the snapshot has a wrong record count");
        // It throws if files of one level overlap.
        buckets.values().forEach(files -> new Levels(keyOrder, files, store.options().numLevels()));
        lookUpKeys();
        return List.copyOf(faults);
    }

    private void readHashIndexes() throws IOException {
        var indexes = store.newIndexFileHandler();
        for (IndexManifestEntry entry : indexes.scan(snapshot, HashIndexFile.HASH_INDEX)) {
            var hashes = indexes.hashIndex(entry.partition(), entry.bucket()).readList(entry.indexFile());
            if (hashes.size() != entry.indexFile().rowCount()) faults.add("an index has a wrong row count");
            for (int hash : hashes)
                if (indexedBuckets.put(new Place(entry.partition(), hash), entry.bucket()) != null)
                    faults.add("a hash is indexed twice");
        }
    }

    /** A filter on the key prunes partitions, buckets and files, and must still find the row. */
    private void lookUpKeys() throws IOException {
        var reader = new PaimonRows(table);
        var rows = reader.read(table.newReadBuilder());
        var predicates = new PredicateBuilder(table.rowType());
        Collections.shuffle(rows, new Random(rows.size()));
        for (List<Object> row : rows.subList(0, Math.min(LOOKUPS, rows.size()))) {
            var terms = new ArrayList<Predicate>();
            for (int column : table.rowType().getFieldIndices(table.primaryKeys()))
                terms.add(predicates.equal(
                        column, PaimonRows.parse(table.rowType().getTypeAt(column), row.get(column).toString())));
            var lookup = table.newReadBuilder().withFilter(terms);
            if (!reader.read(lookup).contains(row)) faults.add("a lookup misses " + row);
            long buckets = lookup.newScan().plan().splits().stream().map(s -> ((DataSplit) s).bucket()).distinct().count();
            if (fixedBuckets != null && buckets > 1) faults.add("a lookup reads several buckets");
        }
    }

    private class FileAudit {
        private final ManifestEntry entry;
        private final DataFileMeta file;
        private final RowType keyType = new RowType(table.schema().trimmedPrimaryKeysFields());
        private final Statistics keyStatistics;
        private final Statistics valueStatistics;
        private InternalRow lastKey;
        private long rows;
        private long deletes;

        FileAudit(ManifestEntry entry) {
            this.entry = entry;
            file = entry.file();
            SimpleStats stats = file.keyStats();
            keyStatistics = new Statistics(keyType, stats.minValues(), stats.maxValues(), stats.nullCounts());
            var values = new SimpleStatsEvolutions(id -> table.schemaManager().schema(id).fields(), table.schema().id())
                    .getOrCreate(file.schemaId())
                    .evolution(file.valueStats(), file.rowCount(), file.valueStatsCols());
            valueStatistics = new Statistics(table.rowType(), values.minValues(), values.maxValues(), values.nullCounts());
        }

        private void check(boolean holds, String fault) {
            if (!holds) faults.add(file.fileName() + ": " + fault);
        }

        void run() throws IOException {
            var readers = store.newReaderFactoryBuilder().buildWithoutDeletionVector(entry.partition(), entry.bucket());
            try (var reader = readers.createRecordReader(file)) {
                reader.forEachRemaining(this::see);
            }
            check(rows == file.rowCount(), "wrong row count");
            check(deletes == file.deleteRowCount().orElse(-1L), "wrong count of deletes");
            check(lastKey != null && keyOrder.compare(lastKey, file.maxKey()) == 0, "wrong maximum key");
            check(table.fileIO().getFileSize(readers.pathFactory().toPath(file)) == file.fileSize(), "wrong size");
            check(entry.totalBuckets() == store.options().bucket(), "wrong total of buckets");
            check(keyStatistics.areTrue(), "wrong key statistics");
            check(valueStatistics.areTrue(), "wrong value statistics");
        }

        private void see(KeyValue record) {
            if (lastKey == null) check(keyOrder.compare(record.key(), file.minKey()) == 0, "wrong minimum key");
            else check(keyOrder.compare(lastKey, record.key()) < 0, "keys do not ascend");
            lastKey = InternalRowUtils.copyInternalRow(record.key(), keyType);
            rows++;
            if (record.isAdd()) check(keys.partition(record.value()).equals(entry.partition()), "wrong partition");
            else deletes++;
            check(record.sequenceNumber() >= file.minSequenceNumber()
                    && record.sequenceNumber() <= file.maxSequenceNumber(), "a sequence number is out of bounds");
            checkBucket(record);
            keyStatistics.see(record.key());
            valueStatistics.see(record.value());
        }

        private void checkBucket(KeyValue record) {
            if (fixedBuckets != null) {
                fixedBuckets.setRecord(record.value());
                check(fixedBuckets.bucket() == entry.bucket(), "a key hashes to another bucket");
            } else if (table.bucketMode() == BucketMode.HASH_DYNAMIC && record.isAdd()) {
                var hash = new Place(entry.partition(), keys.trimmedPrimaryKey(record.value()).hashCode());
                check(indexedBuckets.getOrDefault(hash, -1) == entry.bucket(), "a key is not in its bucket's index");
            }
        }
    }

    /** Bounds and null counts, any of which may be absent. */
    private static class Statistics {
        private final List<DataType> types;
        private final InternalRow lower;
        private final InternalRow upper;
        private final InternalArray claimedNulls;
        private final long[] nulls;
        private boolean outOfBounds;

        Statistics(RowType type, InternalRow lower, InternalRow upper, InternalArray claimedNulls) {
            types = type.getFieldTypes();
            this.lower = lower;
            this.upper = upper;
            this.claimedNulls = claimedNulls;
            nulls = new long[types.size()];
        }

        void see(InternalRow row) {
            for (int i = 0; i < nulls.length; i++) {
                if (row.isNullAt(i)) nulls[i]++;
                else outOfBounds |= compare(row, lower, i) < 0 || compare(row, upper, i) > 0;
            }
        }

        private int compare(InternalRow row, InternalRow bound, int i) {
            DataType type = types.get(i);
            return bound.isNullAt(i) ? 0
                    : CompareUtils.compareLiteral(type, InternalRowUtils.get(row, i, type), InternalRowUtils.get(bound, i, type));
        }

        boolean areTrue() {
            for (int i = 0; i < nulls.length; i++)
                if (!claimedNulls.isNullAt(i) && claimedNulls.getLong(i) != nulls[i]) return false;
            return !outOfBounds;
        }
    }
}
