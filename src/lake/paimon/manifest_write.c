/* Some readers insist on every field, in Java's order, with null as the first branch of a union. */
#include "base/alloc.h"
#include "format/avro_file.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/manifest.h"

#define MANIFEST_VERSION 2
#define INDEX_MANIFEST_VERSION 1

/* clang-format off */
#define INT "\"int\""
#define LONG "\"long\""
#define BYTES "\"bytes\""
#define STRING "\"string\""
#define MILLIS "{\"type\":\"long\",\"logicalType\":\"timestamp-millis\"}"
#define OR_NULL(type) "[\"null\"," type "]"
#define ARRAY(type) "{\"type\":\"array\",\"items\":" type "}"
#define RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define FIRST(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define FIELD(name, type) "," FIRST(name, type)
#define OPTIONAL(name, type) ",{\"name\":\"" name "\",\"type\":" OR_NULL(type) ",\"default\":null}"
#define STATS(name)                                                                                \
    FIELD(name, RECORD("record" name,                                                              \
        FIRST("_MIN_VALUES", BYTES)                                                                \
        FIELD("_MAX_VALUES", BYTES)                                                                \
        OPTIONAL("_NULL_COUNTS", ARRAY(OR_NULL(LONG)))))

static const char list_schema[] = RECORD("record",
    FIRST("_VERSION", INT)
    FIELD("_FILE_NAME", STRING)
    FIELD("_FILE_SIZE", LONG)
    FIELD("_NUM_ADDED_FILES", LONG)
    FIELD("_NUM_DELETED_FILES", LONG)
    STATS("_PARTITION_STATS")
    FIELD("_SCHEMA_ID", LONG)
    OPTIONAL("_MIN_BUCKET", INT)
    OPTIONAL("_MAX_BUCKET", INT)
    OPTIONAL("_MIN_LEVEL", INT)
    OPTIONAL("_MAX_LEVEL", INT)
    OPTIONAL("_MIN_ROW_ID", LONG)
    OPTIONAL("_MAX_ROW_ID", LONG));

static const char manifest_schema[] = RECORD("record",
    FIRST("_VERSION", INT)
    FIELD("_KIND", INT)
    FIELD("_PARTITION", BYTES)
    FIELD("_BUCKET", INT)
    FIELD("_TOTAL_BUCKETS", INT)
    FIELD("_FILE", RECORD("record_FILE",
        FIRST("_FILE_NAME", STRING)
        FIELD("_FILE_SIZE", LONG)
        FIELD("_ROW_COUNT", LONG)
        FIELD("_MIN_KEY", BYTES)
        FIELD("_MAX_KEY", BYTES)
        STATS("_KEY_STATS")
        STATS("_VALUE_STATS")
        FIELD("_MIN_SEQUENCE_NUMBER", LONG)
        FIELD("_MAX_SEQUENCE_NUMBER", LONG)
        FIELD("_SCHEMA_ID", LONG)
        FIELD("_LEVEL", INT)
        FIELD("_EXTRA_FILES", ARRAY(STRING))
        OPTIONAL("_CREATION_TIME", MILLIS)
        OPTIONAL("_DELETE_ROW_COUNT", LONG)
        OPTIONAL("_EMBEDDED_FILE_INDEX", BYTES)
        OPTIONAL("_FILE_SOURCE", INT)
        OPTIONAL("_VALUE_STATS_COLS", ARRAY(STRING))
        OPTIONAL("_EXTERNAL_PATH", STRING)
        OPTIONAL("_FIRST_ROW_ID", LONG)
        OPTIONAL("_WRITE_COLS", ARRAY(STRING)))));

static const char index_schema[] = RECORD("record",
    FIRST("_VERSION", INT)
    FIELD("_KIND", INT)
    FIELD("_PARTITION", BYTES)
    FIELD("_BUCKET", INT)
    FIELD("_INDEX_TYPE", STRING)
    FIELD("_FILE_NAME", STRING)
    FIELD("_FILE_SIZE", LONG)
    FIELD("_ROW_COUNT", LONG)
    OPTIONAL("_DELETIONS_VECTORS_RANGES", ARRAY(OR_NULL(RECORD("record_RANGE",
        FIRST("f0", STRING)
        FIELD("f1", INT)
        FIELD("f2", INT)
        OPTIONAL("_CARDINALITY", LONG)))))
    OPTIONAL("_EXTERNAL_PATH", STRING)
    OPTIONAL("_GLOBAL_INDEX", RECORD("record_GLOBAL_INDEX",
        FIRST("_ROW_RANGE_START", LONG)
        FIELD("_ROW_RANGE_END", LONG)
        FIELD("_INDEX_FIELD_ID", INT)
        OPTIONAL("_EXTRA_FIELD_IDS", ARRAY(INT))
        OPTIONAL("_INDEX_META", BYTES))));
/* clang-format on */

struct manifest_writer {
    struct paimon_root root;
    const struct paimon_schema *schema;
    struct paimon_manifests *written;
    /* These describe the open manifest, if there is a container. */
    struct container_writer *container;
    struct paimon_manifest manifest;
    struct batch partitions;
    struct span last_partition;
};

static void put_number(struct datum record, const char *field, int64_t number)
{
    datum_set_integer(datum_put_named(record, field), number);
}

static void put_if_known(struct datum record, const char *field, int64_t number)
{
    if (number != PAIMON_UNKNOWN)
        put_number(record, field, number);
}

static void put_bytes(struct datum record, const char *field, const struct buf *bytes)
{
    datum_set_bytes(datum_put_named(record, field), buf_span(bytes));
}

static void put_text(struct datum record, const char *field, const char *text)
{
    datum_set_bytes(datum_put_named(record, field), span_of_text(text));
}

static void put_texts(struct datum record, const char *field, const struct strings *texts)
{
    struct datum array = datum_put_named(record, field);

    for (size_t i = 0; i < texts->count; i++)
        datum_set_bytes(datum_append(array), span_of_text(texts->items[i]));
}

static void put_stats(struct datum parent, const char *field, const struct paimon_stats *stats)
{
    struct datum record = datum_put_named(parent, field);

    put_bytes(record, "_MIN_VALUES", &stats->min);
    put_bytes(record, "_MAX_VALUES", &stats->max);
    if (!stats->null_counts)
        return;

    struct datum counts = datum_put_named(record, "_NULL_COUNTS");

    for (size_t i = 0; i < stats->count; i++) {
        if (stats->null_counts[i] == PAIMON_UNKNOWN)
            datum_append_null(counts);
        else
            datum_set_integer(datum_append(counts), stats->null_counts[i]);
    }
}

static void put_file(struct datum record, const struct paimon_file *file)
{
    put_text(record, "_FILE_NAME", file->name);
    put_number(record, "_FILE_SIZE", file->bytes);
    put_number(record, "_ROW_COUNT", file->row_count);
    put_bytes(record, "_MIN_KEY", &file->min_key);
    put_bytes(record, "_MAX_KEY", &file->max_key);
    put_stats(record, "_KEY_STATS", &file->key_stats);
    put_stats(record, "_VALUE_STATS", &file->value_stats);
    put_number(record, "_MIN_SEQUENCE_NUMBER", file->min_sequence);
    put_number(record, "_MAX_SEQUENCE_NUMBER", file->max_sequence);
    put_number(record, "_SCHEMA_ID", file->schema_id);
    put_number(record, "_LEVEL", file->level);
    put_texts(record, "_EXTRA_FILES", &file->extra_files);
    put_if_known(record, "_CREATION_TIME", file->created_ms);
    put_if_known(record, "_DELETE_ROW_COUNT", file->delete_row_count);
    put_if_known(record, "_FILE_SOURCE", file->source);
    if (file->has_embedded_index)
        put_bytes(record, "_EMBEDDED_FILE_INDEX", &file->embedded_index);
    if (file->has_stats_columns)
        put_texts(record, "_VALUE_STATS_COLS", &file->stats_columns);
}

static bool open_container(const char *schema, enum codec codec,
                           struct container_writer **container, struct error *err)
{
    return container_writer_open(schema, &(struct properties){0}, codec, container, err);
}

/* Frees the container. */
static bool store_container(struct paimon_root root, const char *prefix,
                            struct container_writer *container, char **name, int64_t *bytes,
                            struct error *err)
{
    struct span file = container_writer_finish(container);
    bool ok = paimon_write_new(root, PAIMON_MANIFESTS, prefix, file, name, err);

    *bytes = (int64_t)file.len;
    container_writer_free(container);
    return ok;
}

static bool begin_manifest(struct manifest_writer *writer, struct error *err)
{
    writer->manifest = (struct paimon_manifest){.min_bucket = INT32_MAX, .min_level = INT32_MAX};
    batch_truncate(&writer->partitions, 0);
    return open_container(manifest_schema, writer->schema->options.manifest_codec,
                          &writer->container, err);
}

static bool finish_manifest(struct manifest_writer *writer, struct error *err)
{
    struct paimon_manifest *manifest = &writer->manifest;
    bool ok = store_container(writer->root, "manifest", writer->container, &manifest->name,
                              &manifest->bytes, err);

    writer->container = NULL;
    if (!ok)
        return false;
    paimon_stats_of_batch(&manifest->partition_stats, &writer->partitions);
    *ARRAY_PUSH(writer->written->items, writer->written->count) = *manifest;
    return true;
}

static bool count_entry(struct manifest_writer *writer, const struct paimon_entry *entry,
                        struct error *err)
{
    struct paimon_manifest *manifest = &writer->manifest;
    struct span partition = buf_span(&entry->partition);

    if ((writer->partitions.count == 0 || !span_equal(partition, writer->last_partition)) &&
        !paimon_row_decode(partition, &writer->partitions))
        return error_set(err, ERROR_TABLE, "the partition value of data file %s is damaged",
                         entry->file.name);
    writer->last_partition = partition;
    manifest->added += !entry->is_delete;
    manifest->deleted += entry->is_delete;
    manifest->schema_id = MAX(manifest->schema_id, entry->file.schema_id);
    manifest->min_bucket = MIN(manifest->min_bucket, entry->bucket);
    manifest->max_bucket = MAX(manifest->max_bucket, entry->bucket);
    manifest->min_level = MIN(manifest->min_level, entry->file.level);
    manifest->max_level = MAX(manifest->max_level, entry->file.level);
    return true;
}

/* The entry's partition must outlive the writer. */
static bool write_entry(struct manifest_writer *writer, const struct paimon_entry *entry,
                        struct error *err)
{
    if ((!writer->container && !begin_manifest(writer, err)) || !count_entry(writer, entry, err))
        return false;

    struct datum record = container_writer_add(writer->container);

    put_number(record, "_VERSION", MANIFEST_VERSION);
    put_number(record, "_KIND", entry->is_delete);
    put_bytes(record, "_PARTITION", &entry->partition);
    put_number(record, "_BUCKET", entry->bucket);
    put_number(record, "_TOTAL_BUCKETS", entry->total_buckets);
    put_file(datum_put_named(record, "_FILE"), &entry->file);
    return container_writer_size(writer->container) <
               (uint64_t)writer->schema->options.manifest_target_bytes ||
           finish_manifest(writer, err);
}

static bool write_bucket(struct manifest_writer *writer, const struct paimon_bucket *bucket,
                         struct error *err)
{
    for (size_t i = 0; i < bucket->file_count; i++) {
        const struct paimon_entry view = {
            .partition = bucket->partition,
            .bucket = bucket->number,
            .total_buckets = bucket->total_buckets,
            .file = *bucket->files[i],
        };

        if (!write_entry(writer, &view, err))
            return false;
    }
    return true;
}

bool paimon_manifests_write(struct paimon_root root, const struct paimon_schema *schema,
                            const struct paimon_entries *entries,
                            const struct paimon_live_files *live,
                            struct paimon_manifests *manifests, struct error *err)
{
    struct manifest_writer writer = {.root = root, .schema = schema, .written = manifests};
    bool ok = true;

    batch_init(&writer.partitions, &schema->partition);
    for (size_t i = 0; ok && entries && i < entries->count; i++)
        ok = write_entry(&writer, &entries->items[i], err);
    for (size_t i = 0; ok && live && i < live->bucket_count; i++)
        ok = write_bucket(&writer, live->buckets[i], err);
    ok = ok && (!writer.container || finish_manifest(&writer, err));
    container_writer_free(writer.container);
    batch_free(&writer.partitions);
    return ok;
}

bool paimon_list_write(struct paimon_root root, const struct paimon_manifests *manifests,
                       enum codec codec, char **name, int64_t *bytes, struct error *err)
{
    struct container_writer *container;

    if (!open_container(list_schema, codec, &container, err))
        return false;
    for (size_t i = 0; i < manifests->count; i++) {
        const struct paimon_manifest *manifest = &manifests->items[i];
        struct datum record = container_writer_add(container);

        put_number(record, "_VERSION", MANIFEST_VERSION);
        put_text(record, "_FILE_NAME", manifest->name);
        put_number(record, "_FILE_SIZE", manifest->bytes);
        put_number(record, "_NUM_ADDED_FILES", manifest->added);
        put_number(record, "_NUM_DELETED_FILES", manifest->deleted);
        put_stats(record, "_PARTITION_STATS", &manifest->partition_stats);
        put_number(record, "_SCHEMA_ID", manifest->schema_id);
        put_if_known(record, "_MIN_BUCKET", manifest->min_bucket);
        put_if_known(record, "_MAX_BUCKET", manifest->max_bucket);
        put_if_known(record, "_MIN_LEVEL", manifest->min_level);
        put_if_known(record, "_MAX_LEVEL", manifest->max_level);
    }
    return store_container(root, "manifest-list", container, name, bytes, err);
}

bool paimon_index_manifest_write(struct paimon_root root,
                                 const struct paimon_index_entries *entries, enum codec codec,
                                 char **name, struct error *err)
{
    struct container_writer *container;
    int64_t bytes;

    if (!open_container(index_schema, codec, &container, err))
        return false;
    for (size_t i = 0; i < entries->count; i++) {
        const struct paimon_index_entry *entry = &entries->items[i];
        struct datum record = container_writer_add(container);

        put_number(record, "_VERSION", INDEX_MANIFEST_VERSION);
        put_bytes(record, "_PARTITION", &entry->partition);
        put_number(record, "_BUCKET", entry->bucket);
        put_text(record, "_INDEX_TYPE", "HASH");
        put_text(record, "_FILE_NAME", entry->file.name);
        put_number(record, "_FILE_SIZE", entry->file.bytes);
        put_number(record, "_ROW_COUNT", entry->file.hash_count);
    }
    return store_container(root, "index-manifest", container, name, &bytes, err);
}
