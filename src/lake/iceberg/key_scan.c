#include "lake/iceberg/key_scan.h"

#include "base/alloc.h"
#include "base/crew.h"

/* What an allocator and a pair of short bounds add to each thing that is cached. */
#define OVERHEAD_BYTES 192
/* Reading so many keys takes far longer than waking a helper and opening the file again. */
#define ROWS_FOR_A_HELPER 50000

/* One thread's. */
struct scan {
    const struct file_inventory *inventory;
    struct data_file *file;
    const struct key_visitor *visitor;
    size_t charge; /* Not yet added to the file's. */
    bool may_cache;
    size_t passed; /* The groups that lie before `row`. */
    uint64_t row;
    struct parquet_reader *reader; /* Opened when the cache first falls short. */
    struct batch batch;
    struct keys keys;
};

static bool open_reader(struct scan *scan, struct error *err)
{
    const struct layout *layout = scan->inventory->layout;

    return scan->reader || parquet_reader_open(layout->store, scan->file->file.path,
                                               &layout->key_schema, &scan->reader, err);
}

static bool charge(struct scan *scan, size_t bytes)
{
    if (!budget_take(&scan->inventory->budgets->keys, bytes))
        return false;
    scan->charge += bytes;
    return true;
}

static bool read_footer(struct scan *scan, struct error *err)
{
    struct data_file *file = scan->file;
    struct column_bounds bounds = {0};
    uint64_t rows = 0;

    if (!open_reader(scan, err))
        return false;
    file->group_count = parquet_reader_row_group_count(scan->reader);
    file->groups = xcalloc(file->group_count, sizeof *file->groups);
    for (size_t i = 0; i < file->group_count; i++) {
        file->groups[i].row_count = parquet_reader_row_count(scan->reader, i);
        rows += MIN(file->groups[i].row_count, file->file.record_count + 1);
        parquet_reader_bounds(scan->reader, i, 0, &bounds);
        key_range_of_bounds(&file->groups[i].range, scan->keys.schema, &bounds);
    }
    column_bounds_free(&bounds);
    if (rows != file->file.record_count)
        return error_set(err, ERROR_TABLE,
                         "%s does not hold the number of rows that its manifest gives; restore the "
                         "file, or remove the lake table to load it afresh",
                         file->file.path);
    (void)charge(scan, (file->group_count + 1) * (sizeof *file->groups + OVERHEAD_BYTES));
    return true;
}

/* Adds the slice that was just read to the group's, or gives up on the group. */
static bool admit(struct scan *scan, struct cached_group *group, size_t charge_before)
{
    if (charge(scan, keys_bytes(&scan->keys) + OVERHEAD_BYTES)) {
        keys_copy(ARRAY_PUSH(group->slices, group->slice_count), &scan->keys);
        return true;
    }
    budget_return(&scan->inventory->budgets->keys, scan->charge - charge_before);
    scan->charge = charge_before;
    cached_group_drop_keys(group);
    return false;
}

static bool read_group(struct scan *scan, size_t index, uint64_t row, struct error *err)
{
    size_t charge_before = scan->charge;
    /* Integers decode in about a nanosecond each, which no cache is worth its memory to save. */
    bool caching = scan->may_cache && !keys_are_narrow(&scan->keys);

    if (!open_reader(scan, err))
        return false;
    parquet_reader_seek(scan->reader, index);
    while (parquet_reader_next(scan->reader, KEY_SCAN_SLICE_ROWS, &scan->batch, err)) {
        if (scan->batch.count == 0)
            return true;
        keys_clear(&scan->keys);
        keys_encode(&scan->keys, &scan->batch, 0, scan->batch.count);
        caching = caching && admit(scan, &scan->file->groups[index], charge_before);
        if (!scan->visitor->visit(scan->visitor->context, &scan->keys, row, err))
            break;
        row += scan->keys.count;
    }
    return false;
}

static bool visit_group(struct scan *scan, size_t index, uint64_t row, struct error *err)
{
    const struct cached_group *group = &scan->file->groups[index];

    if (!scan->visitor->wants(scan->visitor->context, &group->range))
        return true;
    if (group->slice_count == 0)
        return read_group(scan, index, row, err);
    for (size_t i = 0; i < group->slice_count; row += group->slices[i++].count) {
        if (!scan->visitor->visit(scan->visitor->context, &group->slices[i], row, err))
            return false;
    }
    return true;
}

static bool is_worth_a_helper(const struct scan *scan)
{
    const struct key_visitor *visitor = scan->visitor;
    uint64_t rows = 0;
    size_t groups = 0;

    for (size_t i = 0; visitor->is_concurrent && i < scan->file->group_count; i++) {
        if (visitor->wants(visitor->context, &scan->file->groups[i].range)) {
            rows += scan->file->groups[i].row_count;
            groups++;
        }
    }
    return groups > 1 && rows >= ROWS_FOR_A_HELPER;
}

static void begin(struct scan *scan, const struct scan *like)
{
    *scan = *like;
    batch_init(&scan->batch, &scan->inventory->layout->key_schema);
    keys_init(&scan->keys, &scan->inventory->layout->key_schema);
}

static void end(struct scan *scan)
{
    scan->file->key_charge += scan->charge;
    parquet_reader_free(scan->reader);
    batch_free(&scan->batch);
    keys_free(&scan->keys);
}

struct shared_scan {
    struct scan blank;
    struct scan hands[CREW_MAX_HANDS]; /* Each is begun when it is first needed. */
};

static bool scan_group(void *context, size_t index, size_t hand, struct error *err)
{
    struct shared_scan *shared = context;
    struct scan *scan = &shared->hands[hand];

    if (!scan->file)
        begin(scan, &shared->blank);
    while (scan->passed < index)
        scan->row += scan->file->groups[scan->passed++].row_count;
    return visit_group(scan, index, scan->row, err);
}

bool key_scan(const struct file_inventory *inventory, struct data_file *file,
              const struct key_visitor *visitor, struct error *err)
{
    struct shared_scan shared = {
        .blank = {.inventory = inventory, .file = file, .visitor = visitor}};
    struct scan *own = shared.hands;

    begin(own, &shared.blank);

    bool ok = file->groups || read_footer(own, err);

    own->may_cache = shared.blank.may_cache = file->key_charge + own->charge > 0;
    ok = ok && crew_do((struct chores){file->group_count, scan_group, NULL, &shared,
                                       !is_worth_a_helper(own)},
                       err);
    for (size_t i = 0; i < COUNT_OF(shared.hands); i++) {
        if (shared.hands[i].file)
            end(&shared.hands[i]);
    }
    /* After a failure, a group may be cached in part. */
    if (!ok || file->key_charge == 0)
        data_file_drop_keys(file, inventory->budgets);
    return ok;
}
