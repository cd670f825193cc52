/* The deletes are gathered from the oldest on, and each time they fill the memory, the compared
 * columns of the data files are scanned once.
 */
#include "lake/iceberg/equality_marks.h"

#include "base/alloc.h"
#include "lake/iceberg/bitmaps.h"
#include "row/key_set.h"
#include "row/key_sort.h"

/* What sorting and hashing take for each key, beside two copies of it. */
#define KEY_OVERHEAD_BYTES 48
/* Offsets of keys have 32 bits. */
#define MAX_PASS_BYTES GIB

/* The gathered keys from `first` on, up to those of the next, came from one delete file. */
struct origin {
    size_t first;
    int64_t sequence_number;
};

struct matcher {
    const struct table_reader *reader;
    size_t memory_bytes;
    struct data_files files;
    struct schema schema;   /* The compared columns, which are all its key. */
    struct key_range range; /* Of all the files. */
    struct keys slice;

    struct keys gathered;
    struct origin *origins;
    size_t origin_count;
    int64_t sequence_number; /* Of the delete file being gathered. */

    /* During a pass. */
    struct keys sorted;
    uint32_t *numbers; /* For each sorted key, the last place where it was gathered. */
    struct key_set set;
    struct data_file *file;
    size_t first_newer; /* The first gathered key that applies to the file. */
    struct key_range group;
};

static bool wants_rows(void *context, const struct column_bounds *bounds)
{
    struct matcher *matcher = context;

    key_range_of_bounds(&matcher->group, &matcher->schema, bounds);
    return key_set_overlaps(&matcher->set, &matcher->group);
}

static bool is_deleted_later(const struct matcher *matcher, struct span key)
{
    size_t low = 0;
    size_t high = matcher->sorted.count - 1;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (span_compare(keys_at(&matcher->sorted, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return matcher->numbers[low] >= matcher->first_newer;
}

static bool mark_matches(void *context, const struct batch *rows, uint64_t first_row,
                         struct error *err)
{
    struct matcher *matcher = context;
    uint32_t found[INPUT_SLICE_ROWS];

    (void)err;
    keys_clear(&matcher->slice);
    keys_encode(&matcher->slice, rows, 0, rows->count);

    size_t count = key_set_find(&matcher->set, &matcher->slice, found);

    for (size_t i = 0; i < count; i++) {
        if (matcher->first_newer == 0 ||
            is_deleted_later(matcher, keys_at(&matcher->slice, found[i])))
            bitmap_delete_row(matcher->file, first_row + found[i]);
    }
    return true;
}

static bool mark_file(struct matcher *matcher, struct data_file *file, struct error *err)
{
    struct input_visitor visitor = {.wants = wants_rows, .visit = mark_matches, .context = matcher};
    size_t origin = 0;

    while (origin < matcher->origin_count &&
           matcher->origins[origin].sequence_number <= file->file.sequence_number)
        origin++;
    if (origin == matcher->origin_count || file->deleted_count == file->file.record_count)
        return true;
    matcher->file = file;
    matcher->first_newer = matcher->origins[origin].first;
    return table_reader_visit(matcher->reader, &file->file, &matcher->schema, &visitor, err);
}

static bool run_pass(struct matcher *matcher, struct error *err)
{
    bool ok = true;

    if (matcher->gathered.count == 0)
        return true;
    matcher->numbers = keys_copy_sorted(&matcher->sorted, &matcher->gathered);
    key_set_init(&matcher->set, &matcher->sorted);
    for (size_t i = 0; ok && i < matcher->files.count; i++)
        ok = mark_file(matcher, matcher->files.items[i], err);
    key_set_free(&matcher->set);
    keys_free(&matcher->sorted);
    free(matcher->numbers);
    keys_clear(&matcher->gathered);
    matcher->origin_count = 0;
    return ok;
}

static bool wants_deletes(void *context, const struct column_bounds *bounds)
{
    struct matcher *matcher = context;

    key_range_of_bounds(&matcher->group, &matcher->schema, bounds);
    return key_ranges_overlap(&matcher->range, &matcher->group);
}

static bool gather(void *context, const struct batch *rows, uint64_t first_row, struct error *err)
{
    struct matcher *matcher = context;
    struct keys *gathered = &matcher->gathered;

    (void)first_row;
    if (matcher->origin_count == 0 ||
        matcher->origins[matcher->origin_count - 1].sequence_number != matcher->sequence_number)
        *ARRAY_PUSH(matcher->origins, matcher->origin_count) =
            (struct origin){gathered->count, matcher->sequence_number};
    keys_clear(&matcher->slice);
    keys_encode(&matcher->slice, rows, 0, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        if (key_range_holds(&matcher->range, keys_at(&matcher->slice, i)))
            keys_add(gathered, keys_at(&matcher->slice, i));
    }
    return 2 * keys_bytes(gathered) + gathered->count * KEY_OVERHEAD_BYTES <
               MIN(matcher->memory_bytes / 2, MAX_PASS_BYTES) ||
           run_pass(matcher, err);
}

/* The files' ranges are those of the table's key, so they help only if that is what is compared. */
static void find_range(struct matcher *matcher)
{
    const struct schema *table = &matcher->reader->schema;
    bool is_key = table->key_count == matcher->schema.key_count;

    for (size_t i = 0; is_key && i < table->key_count; i++)
        is_key = table->fields[table->key[i]].id == matcher->schema.fields[i].id;
    if (is_key)
        data_files_key_range(matcher->files, &matcher->range);
}

/* Takes delete files that compare the same columns, the oldest first. */
static bool match(const struct table_reader *reader, size_t memory_bytes, struct data_files files,
                  const struct iceberg_file *const *deletes, size_t count, struct error *err)
{
    struct matcher matcher = {.reader = reader, .memory_bytes = memory_bytes, .files = files};
    struct input_visitor visitor = {.wants = wants_deletes, .visit = gather, .context = &matcher};
    bool ok = true;

    for (size_t i = 0; i < deletes[0]->equality_id_count; i++) {
        int32_t id = deletes[0]->equality_ids[i];

        if (schema_find_id(&matcher.schema, id) < matcher.schema.field_count)
            continue;
        schema_add_field(&matcher.schema,
                         reader->compared.fields[schema_find_id(&reader->compared, id)]);
        schema_add_key(&matcher.schema, matcher.schema.field_count - 1);
    }
    find_range(&matcher);
    keys_init(&matcher.slice, &matcher.schema);
    keys_init(&matcher.gathered, &matcher.schema);
    for (size_t i = 0; ok && i < count; i++) {
        matcher.sequence_number = deletes[i]->sequence_number;
        ok = table_reader_visit(reader, deletes[i], &matcher.schema, &visitor, err);
    }
    ok = ok && run_pass(&matcher, err);
    keys_free(&matcher.slice);
    keys_free(&matcher.gathered);
    key_range_free(&matcher.range);
    key_range_free(&matcher.group);
    free(matcher.origins);
    schema_free(&matcher.schema);
    return ok;
}

static int compare_columns(const struct iceberg_file *a, const struct iceberg_file *b)
{
    return span_compare(
        (struct span){(const uint8_t *)a->equality_ids, a->equality_id_count * sizeof(int32_t)},
        (struct span){(const uint8_t *)b->equality_ids, b->equality_id_count * sizeof(int32_t)});
}

static int by_columns_and_age(const void *left, const void *right)
{
    const struct iceberg_file *a = *(const struct iceberg_file *const *)left;
    const struct iceberg_file *b = *(const struct iceberg_file *const *)right;
    int order = compare_columns(a, b);

    return order != 0 ? order
                      : (a->sequence_number > b->sequence_number) -
                            (a->sequence_number < b->sequence_number);
}

bool equalities_mark(const struct table_reader *reader, const struct iceberg_files *equalities,
                     struct data_files files, size_t memory_bytes, struct error *err)
{
    size_t count = equalities->count;
    const struct iceberg_file **deletes = xcalloc(count, sizeof *deletes);
    bool ok = true;

    for (size_t i = 0; i < count; i++)
        deletes[i] = &equalities->items[i];
    qsort(deletes, count, sizeof *deletes, by_columns_and_age);
    for (size_t first = 0, end = 1; ok && end <= count; end++) {
        if (end < count && compare_columns(deletes[first], deletes[end]) == 0)
            continue;
        ok = match(reader, memory_bytes, files, deletes + first, end - first, err);
        first = end;
    }
    free(deletes);
    return ok;
}
