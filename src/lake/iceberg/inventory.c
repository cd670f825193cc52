#include "lake/iceberg/inventory.h"

#include <xxhash.h>

#include "base/alloc.h"

uint64_t iceberg_path_hash(struct span path)
{
    return XXH3_64bits(path.data, path.len);
}

int iceberg_partition_compare(const struct iceberg_file *a, const struct iceberg_file *b)
{
    int order = (a->spec_id > b->spec_id) - (a->spec_id < b->spec_id);

    return order != 0 ? order : span_compare(buf_span(&a->partition), buf_span(&b->partition));
}

static int by_path(const void *left, const void *right)
{
    return strcmp((*(struct data_file *const *)left)->file.path,
                  (*(struct data_file *const *)right)->file.path);
}

static int by_partition_and_path(const void *left, const void *right)
{
    int order = iceberg_partition_compare(&(*(struct data_file *const *)left)->file,
                                          &(*(struct data_file *const *)right)->file);

    return order != 0 ? order : by_path(left, right);
}

void data_files_sort_by_path(struct data_files files)
{
    if (files.count > 1)
        qsort(files.items, files.count, sizeof *files.items, by_path);
}

void data_files_sort_by_partition(struct data_files files)
{
    if (files.count > 1)
        qsort(files.items, files.count, sizeof *files.items, by_partition_and_path);
}

size_t data_files_search(struct data_files files, struct span path)
{
    size_t low = 0;
    size_t high = files.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (span_compare(span_of_text(files.items[middle]->file.path), path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct data_file *data_files_find(struct data_files files, struct span path)
{
    size_t index = data_files_search(files, path);

    return index < files.count && span_equal(span_of_text(files.items[index]->file.path), path)
               ? files.items[index]
               : NULL;
}

int64_t data_files_oldest_sequence_number(struct data_files files)
{
    int64_t oldest = UNCOMMITTED;

    for (size_t i = 0; i < files.count; i++)
        oldest = MIN(oldest, files.items[i]->file.sequence_number);
    return oldest;
}

void data_files_key_range(struct data_files files, struct key_range *range)
{
    key_range_copy(range, &files.items[0]->range);
    for (size_t i = 1; i < files.count; i++)
        key_range_extend(range, &files.items[i]->range);
}

void key_range_of_bounds(struct key_range *range, const struct schema *schema,
                         const struct column_bounds *bounds)
{
    key_range_set(range, schema, bounds->has_lower ? &bounds->lower : NULL,
                  bounds->has_upper ? &bounds->upper : NULL);
}

void data_file_drop_bitmap(struct data_file *file, struct cache_budgets *budgets)
{
    budget_return(&budgets->bitmaps, file->bitmap_charge);
    free(file->deleted);
    file->deleted = NULL;
    file->deleted_count = file->bitmap_charge = 0;
}

void cached_group_drop_keys(struct cached_group *group)
{
    for (size_t i = 0; i < group->slice_count; i++)
        keys_free(&group->slices[i]);
    free(group->slices);
    group->slices = NULL;
    group->slice_count = 0;
}

void data_file_drop_keys(struct data_file *file, struct cache_budgets *budgets)
{
    for (size_t i = 0; i < file->group_count; i++) {
        cached_group_drop_keys(&file->groups[i]);
        key_range_free(&file->groups[i].range);
    }
    budget_return(&budgets->keys, file->key_charge);
    free(file->groups);
    file->groups = NULL;
    file->group_count = file->key_charge = 0;
}

void data_file_drop_doomed(struct data_file *file)
{
    free(file->doomed);
    file->doomed = NULL;
}

static void drop_caches(struct data_file *file, struct cache_budgets *budgets)
{
    data_file_drop_doomed(file);
    data_file_drop_bitmap(file, budgets);
    data_file_drop_keys(file, budgets);
    file->all_deleted = false;
}

struct data_file *data_file_new(const struct iceberg_file *file, const struct schema *key_schema)
{
    struct data_file *data = xcalloc(1, sizeof *data);

    data->file = *file;
    data->path_hash = iceberg_path_hash(span_of_text(file->path));
    if (file->bound_count > 0)
        key_range_of_bounds(&data->range, key_schema, &file->bounds[0]);
    return data;
}

struct data_file *data_file_copy(const struct data_file *from)
{
    struct data_file *copy = xcalloc(1, sizeof *copy);

    copy->file = iceberg_file_copy(&from->file);
    copy->path_hash = from->path_hash;
    key_range_copy(&copy->range, &from->range);
    return copy;
}

void data_file_free(struct data_file *file)
{
    free(file->deleted);
    key_range_free(&file->range);
    iceberg_file_free(&file->file);
    free(file);
}

static void forget_file(struct data_file *file, struct cache_budgets *budgets)
{
    drop_caches(file, budgets);
    data_file_free(file);
}

static void delete_file_free(struct delete_file *deletes)
{
    iceberg_file_free(&deletes->file);
    key_range_free(&deletes->range);
    free(deletes->targets);
}

void delete_files_free(struct delete_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        delete_file_free(&files->items[i]);
    free(files->items);
    *files = (struct delete_files){0};
}

void file_inventory_free(struct file_inventory *inventory)
{
    for (size_t i = 0; i < inventory->data.count; i++)
        forget_file(inventory->data.items[i], inventory->budgets);
    free(inventory->data.items);
    inventory->data = (struct data_files){0};
    inventory->doomed_bytes = 0;
    delete_files_free(&inventory->deletes);
}

static void adopt_deletes(struct file_inventory *inventory, const struct iceberg_file *file)
{
    const struct schema *key_schema = &inventory->layout->key_schema;
    struct delete_file *deletes = ARRAY_PUSH(inventory->deletes.items, inventory->deletes.count);

    deletes->file = *file;
    /* Other columns may be in the file too, but say nothing of what it deletes. */
    for (size_t i = 0; file->bound_count > 0 && i < file->equality_id_count; i++) {
        if (file->equality_ids[i] == key_schema->fields[0].id)
            key_range_of_bounds(&deletes->range, key_schema, &file->bounds[0]);
    }
}

/* Leaves `files` empty. */
static void adopt(struct file_inventory *inventory, struct iceberg_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        struct iceberg_file *file = &files->items[i];

        if (file->content != CONTENT_DATA) {
            adopt_deletes(inventory, file);
            continue;
        }

        struct data_file *data = data_file_new(file, &inventory->layout->key_schema);

        data->may_have_deletes = file->sequence_number != UNCOMMITTED;
        *ARRAY_PUSH(inventory->data.items, inventory->data.count) = data;
    }
    free(files->items);
    *files = (struct iceberg_files){0};
}

void file_inventory_add(struct file_inventory *inventory, struct iceberg_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        files->items[i].sequence_number = UNCOMMITTED;
    adopt(inventory, files);
}

void file_inventory_add_deletes(struct file_inventory *inventory, struct delete_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        *ARRAY_PUSH(inventory->deletes.items, inventory->deletes.count) = files->items[i];
    free(files->items);
    *files = (struct delete_files){0};
}

static void forget_committed_deletes(struct delete_files *deletes)
{
    size_t kept = 0;

    for (size_t i = 0; i < deletes->count; i++) {
        if (deletes->items[i].file.sequence_number == UNCOMMITTED)
            deletes->items[kept++] = deletes->items[i];
        else
            delete_file_free(&deletes->items[i]);
    }
    deletes->count = kept;
}

/* Forgets the committed data files, all but their paths. */
static void forget_data(struct file_inventory *inventory, struct strings *paths)
{
    size_t kept = 0;

    for (size_t i = 0; i < inventory->data.count; i++) {
        struct data_file *data = inventory->data.items[i];

        if (data->file.sequence_number == UNCOMMITTED) {
            drop_caches(data, inventory->budgets);
            inventory->data.items[kept++] = data;
        } else {
            strings_add(paths, data->file.path);
            forget_file(data, inventory->budgets);
        }
    }
    inventory->data.count = kept;
    inventory->doomed_bytes = 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_among(const struct strings *sorted, const struct iceberg_file *file)
{
    return sorted->count > 0 &&
           bsearch(&file->path, sorted->items, sorted->count, sizeof *sorted->items, compare_paths);
}

bool file_inventory_load(struct file_inventory *inventory, const struct iceberg_table *table,
                         struct data_files *appeared, struct error *err)
{
    const struct schema *key_schema = &inventory->layout->key_schema;
    int32_t bound_id = key_schema->field_count > 0 ? key_schema->fields[0].id : 0;
    struct iceberg_files files = {0};
    struct strings known = {0};

    if (table->current &&
        !iceberg_table_files(table, &bound_id, MIN(key_schema->field_count, 1), &files, err)) {
        iceberg_files_free(&files);
        return false;
    }
    forget_data(inventory, &known);
    forget_committed_deletes(&inventory->deletes);

    size_t first = inventory->data.count;

    adopt(inventory, &files);
    strings_sort(&known);
    for (size_t i = first; appeared && i < inventory->data.count; i++) {
        if (!is_among(&known, &inventory->data.items[i]->file))
            *ARRAY_PUSH(appeared->items, appeared->count) = inventory->data.items[i];
    }
    strings_free(&known);
    return true;
}

void file_inventory_remove(struct file_inventory *inventory, struct strings *paths)
{
    size_t kept = 0;

    strings_sort(paths);
    for (size_t i = 0; i < inventory->data.count; i++) {
        if (is_among(paths, &inventory->data.items[i]->file))
            forget_file(inventory->data.items[i], inventory->budgets);
        else
            inventory->data.items[kept++] = inventory->data.items[i];
    }
    inventory->data.count = kept;
    kept = 0;
    for (size_t i = 0; i < inventory->deletes.count; i++) {
        if (is_among(paths, &inventory->deletes.items[i].file))
            delete_file_free(&inventory->deletes.items[i]);
        else
            inventory->deletes.items[kept++] = inventory->deletes.items[i];
    }
    inventory->deletes.count = kept;
}

struct iceberg_file **file_inventory_uncommitted(struct file_inventory *inventory, size_t *count)
{
    struct iceberg_file **files = NULL;

    *count = 0;
    for (size_t i = 0; i < inventory->data.count + inventory->deletes.count; i++) {
        struct iceberg_file *file = i < inventory->data.count
                                        ? &inventory->data.items[i]->file
                                        : &inventory->deletes.items[i - inventory->data.count].file;

        if (file->sequence_number == UNCOMMITTED)
            *ARRAY_PUSH(files, *count) = file;
    }
    return files;
}

void file_inventory_committed(struct file_inventory *inventory)
{
    for (size_t i = 0; i < inventory->data.count; i++)
        buf_free(&inventory->data.items[i]->file.metrics);
    for (size_t i = 0; i < inventory->deletes.count; i++)
        buf_free(&inventory->deletes.items[i].file.metrics);
}
