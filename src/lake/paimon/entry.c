#include "lake/paimon/entry.h"

#include "base/alloc.h"

static struct buf copy_of(struct span bytes)
{
    struct buf copy = {0};

    buf_append(&copy, bytes.data, bytes.len);
    return copy;
}

static struct strings copy_of_strings(const struct strings *list)
{
    struct strings copy = {0};

    strings_copy(&copy, list);
    return copy;
}

void paimon_file_copy(struct paimon_file *to, const struct paimon_file *from)
{
    *to = *from;
    to->name = xstrdup(from->name);
    to->min_key = copy_of(buf_span(&from->min_key));
    to->max_key = copy_of(buf_span(&from->max_key));
    paimon_stats_copy(&to->key_stats, &from->key_stats);
    paimon_stats_copy(&to->value_stats, &from->value_stats);
    to->extra_files = copy_of_strings(&from->extra_files);
    to->embedded_index = copy_of(buf_span(&from->embedded_index));
    to->stats_columns = copy_of_strings(&from->stats_columns);
}

void paimon_file_free(struct paimon_file *file)
{
    free(file->name);
    buf_free(&file->min_key);
    buf_free(&file->max_key);
    paimon_stats_free(&file->key_stats);
    paimon_stats_free(&file->value_stats);
    strings_free(&file->extra_files);
    buf_free(&file->embedded_index);
    strings_free(&file->stats_columns);
    *file = (struct paimon_file){0};
}

bool paimon_file_is_parquet(const struct paimon_file *file)
{
    const char *suffix = strrchr(file->name, '.');

    return suffix && strcmp(suffix, ".parquet") == 0;
}

struct paimon_entry *paimon_entries_add(struct paimon_entries *entries, struct span partition,
                                        int32_t bucket, int32_t total_buckets,
                                        const struct paimon_file *file)
{
    struct paimon_entry entry = {
        .partition = copy_of(partition),
        .bucket = bucket,
        .total_buckets = total_buckets,
    };

    /* Copied first, since the file may lie in the array that is about to move. */
    paimon_file_copy(&entry.file, file);
    *ARRAY_PUSH(entries->items, entries->count) = entry;
    return &entries->items[entries->count - 1];
}

struct paimon_entry *paimon_entries_add_copy(struct paimon_entries *entries,
                                             const struct paimon_entry *entry)
{
    bool is_delete = entry->is_delete;
    struct paimon_entry *copy = paimon_entries_add(
        entries, buf_span(&entry->partition), entry->bucket, entry->total_buckets, &entry->file);

    copy->is_delete = is_delete;
    return copy;
}

uint64_t paimon_entries_net_rows(const struct paimon_entries *entries)
{
    uint64_t rows = 0;

    for (size_t i = 0; i < entries->count; i++) {
        uint64_t count = (uint64_t)entries->items[i].file.row_count;

        rows += entries->items[i].is_delete ? -count : count;
    }
    return rows;
}

int paimon_compare_buckets(const struct paimon_entry *a, const struct paimon_entry *b)
{
    int order = span_compare(buf_span(&a->partition), buf_span(&b->partition));

    return order != 0 ? order : (a->bucket > b->bucket) - (a->bucket < b->bucket);
}

void paimon_entry_free(struct paimon_entry *entry)
{
    buf_free(&entry->partition);
    paimon_file_free(&entry->file);
}

void paimon_entries_free(struct paimon_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        paimon_entry_free(&entries->items[i]);
    free(entries->items);
    *entries = (struct paimon_entries){0};
}

void paimon_index_entries_add(struct paimon_index_entries *entries, struct span partition,
                              int32_t bucket, const struct paimon_index_file *file)
{
    struct paimon_index_entry entry = {copy_of(partition), bucket, *file};

    entry.file.name = file->name ? xstrdup(file->name) : NULL;
    *ARRAY_PUSH(entries->items, entries->count) = entry;
}

void paimon_index_entries_free(struct paimon_index_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        buf_free(&entries->items[i].partition);
        free(entries->items[i].file.name);
    }
    free(entries->items);
    *entries = (struct paimon_index_entries){0};
}
