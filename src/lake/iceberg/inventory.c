#include "lake/iceberg/inventory.h"

#include "base/alloc.h"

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

static void drop_caches(struct data_file *file, struct cache_budgets *budgets)
{
    data_file_drop_bitmap(file, budgets);
    data_file_drop_keys(file, budgets);
    file->all_deleted = false;
}

static void data_file_free(struct data_file *file, struct cache_budgets *budgets)
{
    drop_caches(file, budgets);
    key_range_free(&file->range);
    iceberg_file_free(&file->file);
    free(file);
}

void file_inventory_free(struct file_inventory *inventory)
{
    for (size_t i = 0; i < inventory->data.count; i++)
        data_file_free(inventory->data.items[i], inventory->budgets);
    free(inventory->data.items);
    inventory->data = (struct data_files){0};
    iceberg_files_free(&inventory->deletes);
}

/* Leaves `files` empty. */
static void adopt(struct file_inventory *inventory, struct iceberg_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        struct iceberg_file *file = &files->items[i];

        if (file->content != CONTENT_DATA) {
            *ARRAY_PUSH(inventory->deletes.items, inventory->deletes.count) = *file;
            continue;
        }

        struct data_file *data = xcalloc(1, sizeof *data);

        data->file = *file;
        data->may_have_deletes = file->sequence_number != UNCOMMITTED;
        key_range_of_bounds(&data->range, &inventory->layout->key_schema, &file->bounds[0]);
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

/* Forgets the committed delete files of one kind. */
static void forget_deletes(struct iceberg_files *deletes, enum iceberg_content content)
{
    size_t kept = 0;

    for (size_t i = 0; i < deletes->count; i++) {
        struct iceberg_file *file = &deletes->items[i];

        if (file->content == content && file->sequence_number != UNCOMMITTED)
            iceberg_file_free(file);
        else
            deletes->items[kept++] = *file;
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
            data_file_free(data, inventory->budgets);
        }
    }
    inventory->data.count = kept;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool file_inventory_load(struct file_inventory *inventory, const struct iceberg_table *table,
                         struct data_files *appeared, struct error *err)
{
    struct iceberg_files files = {0};
    struct strings known = {0};

    if (table->current &&
        !iceberg_table_files(table, &inventory->layout->key_schema.fields[0].id, 1, &files, err)) {
        iceberg_files_free(&files);
        return false;
    }
    forget_data(inventory, &known);
    forget_deletes(&inventory->deletes, CONTENT_POSITION_DELETES);

    size_t first = inventory->data.count;

    adopt(inventory, &files);
    forget_deletes(&inventory->deletes, CONTENT_EQUALITY_DELETES);
    if (known.count > 0)
        qsort(known.items, known.count, sizeof *known.items, compare_paths);
    for (size_t i = first; appeared && i < inventory->data.count; i++) {
        struct data_file *data = inventory->data.items[i];

        if (known.count == 0 || !bsearch(&data->file.path, known.items, known.count,
                                         sizeof *known.items, compare_paths))
            *ARRAY_PUSH(appeared->items, appeared->count) = data;
    }
    strings_free(&known);
    return true;
}

struct iceberg_file **file_inventory_uncommitted(struct file_inventory *inventory, size_t *count)
{
    struct iceberg_file **files = NULL;

    *count = 0;
    for (size_t i = 0; i < inventory->data.count + inventory->deletes.count; i++) {
        struct iceberg_file *file = i < inventory->data.count
                                        ? &inventory->data.items[i]->file
                                        : &inventory->deletes.items[i - inventory->data.count];

        if (file->sequence_number == UNCOMMITTED)
            *ARRAY_PUSH(files, *count) = file;
    }
    return files;
}

void file_inventory_committed(struct file_inventory *inventory)
{
    forget_deletes(&inventory->deletes, CONTENT_EQUALITY_DELETES);
    for (size_t i = 0; i < inventory->data.count; i++)
        buf_free(&inventory->data.items[i]->file.metrics);
    for (size_t i = 0; i < inventory->deletes.count; i++)
        buf_free(&inventory->deletes.items[i].metrics);
}
