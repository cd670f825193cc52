
#include "base/alloc.h"
#include "base/damage.h"
#include "lake/manifest_file.h"
#include "lake/paimon/manifest.h"

#define COUNT_MAX (INT64_MAX / 4) /* Leaves room for sums. */
#define LEVEL_MAX 10000

/* A record that is read whole and checked once. */
struct reading {
    struct datum record;
    const char *bad_field;
    bool may_be_external;
};

static int64_t take_number(struct reading *in, const char *field, int64_t min, int64_t max)
{
    int64_t number;

    if (datum_integer(datum_named(in->record, field), &number) && number >= min && number <= max)
        return number;
    in->bad_field = field;
    return min;
}

static int64_t take_count(struct reading *in, const char *field)
{
    return take_number(in, field, 0, COUNT_MAX);
}

static int64_t optional_count(struct datum datum)
{
    int64_t number;

    return datum_integer(datum, &number) && number >= 0 ? number : PAIMON_UNKNOWN;
}

static int64_t take_optional(struct reading *in, const char *field, int64_t max)
{
    int64_t number = optional_count(datum_named(in->record, field));

    return number <= max ? number : PAIMON_UNKNOWN;
}

static bool copy_bytes(struct datum datum, struct buf *out)
{
    struct span bytes = {0};
    bool present = datum_bytes(datum, &bytes);

    buf_append(out, bytes.data, bytes.len);
    return present;
}

static void take_bytes(struct reading *in, const char *field, struct buf *out)
{
    if (!copy_bytes(datum_named(in->record, field), out))
        in->bad_field = field;
}

static char *text_of(struct datum datum)
{
    struct buf text = {0};

    copy_bytes(datum, &text);
    return buf_take_text(&text);
}

static char *take_name(struct reading *in, const char *field, struct datum datum)
{
    struct span name;

    if (!datum_bytes(datum, &name) || !paimon_is_bare_name(name))
        in->bad_field = field;
    return text_of(datum);
}

static char *take_file_name(struct reading *in)
{
    return take_name(in, "_FILE_NAME", datum_named(in->record, "_FILE_NAME"));
}

static void take_extra_files(struct reading *in, struct strings *names)
{
    struct datum array = datum_named(in->record, "_EXTRA_FILES");

    for (size_t i = 0; i < datum_count(array); i++)
        strings_adopt(names, take_name(in, "_EXTRA_FILES", datum_item(array, i)));
}

static void take_stats(struct reading *in, const char *field, struct paimon_stats *stats)
{
    struct datum record = datum_named(in->record, field);
    struct datum counts = datum_named(record, "_NULL_COUNTS");

    if (!copy_bytes(datum_named(record, "_MIN_VALUES"), &stats->min) ||
        !copy_bytes(datum_named(record, "_MAX_VALUES"), &stats->max))
        in->bad_field = field;
    if (datum_is_null(counts))
        return;
    stats->count = datum_count(counts);
    stats->null_counts = xcalloc(stats->count, sizeof *stats->null_counts);
    for (size_t i = 0; i < stats->count; i++)
        stats->null_counts[i] = optional_count(datum_item(counts, i));
}

static bool check_reading(const struct reading *in, struct error *err)
{
    if (in->bad_field)
        return error_damaged(err, "a field %s is missing or damaged", in->bad_field);
    return in->may_be_external || datum_is_null(datum_named(in->record, "_EXTERNAL_PATH")) ||
           error_set(err, ERROR_TABLE,
                     "it names a file outside the table's folder, and option "
                     "'data-file.external-paths' is not supported");
}

static bool read_records(struct paimon_root root, const char *name, int64_t bytes,
                         manifest_visitor *visit, void *context, struct error *err)
{
    char *path = paimon_path(root, PAIMON_MANIFESTS, name);
    bool ok = manifest_file_visit(root.store, path, bytes, visit, context, err);

    free(path);
    return ok;
}

static bool add_listed(struct datum record, void *context, struct error *err)
{
    struct paimon_manifests *manifests = context;
    struct paimon_manifest *manifest = ARRAY_PUSH(manifests->items, manifests->count);
    struct reading in = {.record = record};

    manifest->name = take_file_name(&in);
    manifest->bytes = take_number(&in, "_FILE_SIZE", 1, INT32_MAX);
    manifest->added = take_number(&in, "_NUM_ADDED_FILES", 0, INT32_MAX);
    manifest->deleted = take_number(&in, "_NUM_DELETED_FILES", 0, INT32_MAX);
    take_stats(&in, "_PARTITION_STATS", &manifest->partition_stats);
    manifest->schema_id = take_count(&in, "_SCHEMA_ID");
    manifest->min_bucket = take_optional(&in, "_MIN_BUCKET", INT32_MAX);
    manifest->max_bucket = take_optional(&in, "_MAX_BUCKET", INT32_MAX);
    manifest->min_level = take_optional(&in, "_MIN_LEVEL", INT32_MAX);
    manifest->max_level = take_optional(&in, "_MAX_LEVEL", INT32_MAX);
    take_extra_files(&in, &manifest->extra_files);
    return check_reading(&in, err);
}

bool paimon_list_read(struct paimon_root root, const char *name, int64_t bytes,
                      struct paimon_manifests *manifests, struct error *err)
{
    return read_records(root, name, bytes, add_listed, manifests, err);
}

static void take_file(struct reading *in, struct paimon_file *file)
{
    struct datum stats_columns = datum_named(in->record, "_VALUE_STATS_COLS");

    file->name = take_file_name(in);
    file->bytes = take_count(in, "_FILE_SIZE");
    file->row_count = take_count(in, "_ROW_COUNT");
    file->delete_row_count = take_optional(in, "_DELETE_ROW_COUNT", COUNT_MAX);
    take_bytes(in, "_MIN_KEY", &file->min_key);
    take_bytes(in, "_MAX_KEY", &file->max_key);
    take_stats(in, "_KEY_STATS", &file->key_stats);
    take_stats(in, "_VALUE_STATS", &file->value_stats);
    file->min_sequence = take_number(in, "_MIN_SEQUENCE_NUMBER", -COUNT_MAX, COUNT_MAX);
    file->max_sequence = take_number(in, "_MAX_SEQUENCE_NUMBER", -COUNT_MAX, COUNT_MAX);
    file->schema_id = take_count(in, "_SCHEMA_ID");
    file->level = (int32_t)take_number(in, "_LEVEL", 0, LEVEL_MAX);
    file->created_ms = take_optional(in, "_CREATION_TIME", COUNT_MAX);
    file->source =
        (enum paimon_file_source)take_optional(in, "_FILE_SOURCE", PAIMON_SOURCE_COMPACT);
    take_extra_files(in, &file->extra_files);
    file->has_embedded_index =
        copy_bytes(datum_named(in->record, "_EMBEDDED_FILE_INDEX"), &file->embedded_index);
    file->has_stats_columns = !datum_is_null(stats_columns);
    for (size_t i = 0; i < datum_count(stats_columns); i++)
        strings_adopt(&file->stats_columns, text_of(datum_item(stats_columns, i)));
}

struct entry_visit {
    paimon_entry_visitor *visit;
    void *context;
    bool is_survey;
};

static bool visit_entry(struct datum record, void *context, struct error *err)
{
    const struct entry_visit *visit = context;
    struct reading in = {.record = record};
    struct reading file = {.record = datum_named(record, "_FILE"),
                           .may_be_external = visit->is_survey};
    struct paimon_entry entry = {0};

    entry.is_delete = take_number(&in, "_KIND", 0, 1) == 1;
    take_bytes(&in, "_PARTITION", &entry.partition);
    entry.bucket = (int32_t)take_number(&in, "_BUCKET",
                                        visit->is_survey ? PAIMON_POSTPONED_BUCKETS : 0, INT32_MAX);
    entry.total_buckets = (int32_t)take_number(
        &in, "_TOTAL_BUCKETS", visit->is_survey ? PAIMON_POSTPONED_BUCKETS : PAIMON_DYNAMIC_BUCKETS,
        INT32_MAX);
    if (entry.total_buckets == 0)
        in.bad_field = "_TOTAL_BUCKETS";
    take_file(&file, &entry.file);

    bool ok = check_reading(&in, err) && check_reading(&file, err) &&
              visit->visit(&entry, visit->context, err);

    paimon_entry_free(&entry);
    return ok;
}

bool paimon_manifest_read(struct paimon_root root, const struct paimon_manifest *manifest,
                          paimon_entry_visitor *visit, void *context, struct error *err)
{
    return read_records(root, manifest->name, manifest->bytes, visit_entry,
                        &(struct entry_visit){visit, context, false}, err);
}

bool paimon_manifest_survey(struct paimon_root root, const struct paimon_manifest *manifest,
                            paimon_entry_visitor *visit, void *context, struct error *err)
{
    return read_records(root, manifest->name, manifest->bytes, visit_entry,
                        &(struct entry_visit){visit, context, true}, err);
}

static bool add_index(struct datum record, void *context, struct error *err)
{
    struct paimon_index_entries *entries = context;
    struct paimon_index_entry *entry = ARRAY_PUSH(entries->items, entries->count);
    struct reading in = {.record = record};
    char *type = text_of(datum_named(record, "_INDEX_TYPE"));

    take_number(&in, "_KIND", 0, 0);
    take_bytes(&in, "_PARTITION", &entry->partition);
    entry->bucket = (int32_t)take_number(&in, "_BUCKET", 0, INT32_MAX);
    entry->file.name = take_file_name(&in);
    entry->file.bytes = take_count(&in, "_FILE_SIZE");
    entry->file.hash_count = take_count(&in, "_ROW_COUNT");

    bool ok =
        strcmp(type, "HASH") == 0
            ? check_reading(&in, err)
            : error_set(err, ERROR_TABLE, "indexes of the type '%.40s' are not supported", type);

    free(type);
    return ok;
}

bool paimon_index_manifest_read(struct paimon_root root, const char *name,
                                struct paimon_index_entries *entries, struct error *err)
{
    return read_records(root, name, 0, add_index, entries, err);
}
