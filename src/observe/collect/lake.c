/* Collects the lake's tables. One that has had no commit since the last round costs one stat. */
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crew.h"
#include "base/shared.h"
#include "engine/merge/landing.h"
#include "engine/outlet.h"
#include "observe/collect/parts.h"

/* Between two listings, for each table that the last one found, and at most. */
#define LISTING_MS_PER_TABLE 50
#define LISTING_MS 15000
/* A folder's time is coarse, and a catalog names a metadata file a moment after it is written. */
#define SETTLING_MS 2000
#define TREND_STEP_MS 10000

struct entry {
    const char *database;
    const char *name;
    size_t catalog;
};

struct reading {
    const struct round *round;
    struct lake *lakes[MAX_LISTED_CATALOGS]; /* Opened when they are first needed. */
    struct strings databases[MAX_LISTED_CATALOGS];
    struct strings names[MAX_LISTED_CATALOGS];
    struct entry *entries;
    size_t entry_count;
};

static void empty_table(void *object)
{
    struct kept_lake_table *kept = object;
    struct lake_table *table = &kept->table;

    free(table->database);
    free(table->name);
    free(table->location);
    free(table->unknown_because);
    progress_free(&table->progress);
    dossier_free(&table->dossier);
    inspection_free(&table->inspection);
    lake_layout_free(&table->layout);
    free(kept->watched_folder);
}

static void empty_part(void *object)
{
    struct lake_part *part = object;

    for (size_t i = 0; i < part->table_count; i++)
        shared_release(part->tables[i]);
    free(part->tables);
}

static const struct sink_config *catalog_at(const struct reading *reading, size_t catalog)
{
    return &reading->round->options->subject->catalogs.items[catalog];
}

static bool open_catalog(struct reading *reading, size_t catalog, struct error *err)
{
    struct lake_options options = {.config = catalog_at(reading, catalog), .read_only = true};

    if (reading->lakes[catalog])
        return true;
    if (!lake_open(&options, &reading->lakes[catalog], err))
        return false;
    landing_read_once(reading->lakes[catalog]);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = compare_table_names(a->database, a->name, b->database, b->name);

    return order != 0 ? order : (a->catalog > b->catalog) - (a->catalog < b->catalog);
}

static bool list_tables(struct reading *reading, struct error *err)
{
    const struct tool_options *subject = reading->round->options->subject;

    for (size_t i = 0; i < subject->catalogs.count; i++) {
        struct strings *databases = &reading->databases[i], *names = &reading->names[i];

        if (!open_catalog(reading, i, err) ||
            !outlet_list(reading->lakes[i], &subject->pipeline, databases, names, err) ||
            !lake_list_renamed(reading->round, reading->lakes[i], databases, names, err))
            return false;
        for (size_t j = 0; j < names->count; j++) {
            if (pipeline_selects(&subject->pipeline, databases->items[j], names->items[j]))
                *ARRAY_PUSH(reading->entries, reading->entry_count) =
                    (struct entry){databases->items[j], names->items[j], i};
        }
    }
    if (reading->entry_count > 0)
        qsort(reading->entries, reading->entry_count, sizeof *reading->entries, compare_entries);

    size_t kept = 0;

    for (size_t i = 0; i < reading->entry_count; i++) {
        if (kept == 0 || compare_entries(&reading->entries[kept - 1], &reading->entries[i]) != 0)
            reading->entries[kept++] = reading->entries[i];
    }
    reading->entry_count = kept;
    return true;
}

static void list_as_before(struct reading *reading, const struct lake_part *earlier)
{
    for (size_t i = 0; i < earlier->table_count; i++) {
        const struct kept_lake_table *kept = earlier->tables[i];

        *ARRAY_PUSH(reading->entries, reading->entry_count) =
            (struct entry){kept->table.database, kept->table.name, kept->catalog};
    }
}

/* In milliseconds; 0 if it cannot be told. */
static int64_t changed_at(const char *folder)
{
    struct stat info;

    if (!folder || stat(folder, &info) != 0)
        return 0;
    return (int64_t)info.st_mtim.tv_sec * 1000 + info.st_mtim.tv_nsec / 1000000;
}

static void extend_trend(struct lake_table *table, const struct lake_table *earlier, int64_t now_ms)
{
    const struct lake_layout *layout = &table->layout;
    size_t count = earlier ? earlier->trend_count : 0;

    /* The last point moves on until it lies a step after the one before it. */
    if (count > 1 &&
        earlier->trend[count - 1].at_ms - earlier->trend[count - 2].at_ms < TREND_STEP_MS)
        count--;
    for (size_t i = count == TREND_LENGTH; i < count; i++)
        table->trend[table->trend_count++] = earlier->trend[i];
    table->trend[table->trend_count++] = (struct trend_point){
        .at_ms = now_ms,
        .most_sorted_runs = layout->most_runs ? layout->most_runs->sorted_runs : 0,
        .level0_bytes = layout->total.level0_bytes,
        .small_files = layout->total.small_files,
        .delete_files = file_group_delete_files(&layout->total)};
}

static bool read_state(const struct sink_facts *facts, struct lake_table *table, struct error *err)
{
    table->location = xstrdup(facts->location);
    table->stats = facts->stats;
    table->foreign = facts->foreign;
    if (!facts->committed.progress)
        return true;
    table->is_ours = progress_from_text(facts->committed.progress, &table->progress, err);
    return table->is_ours &&
           dossier_from_text(facts->committed.definition, &table->progress, &table->dossier, err);
}

/* What is wrong with the table goes into it. */
static struct kept_lake_table *read_table(const struct reading *reading, const struct entry *entry,
                                          const struct kept_lake_table *earlier)
{
    struct kept_lake_table *kept = shared_new(sizeof *kept, empty_table);
    struct lake_table *table = &kept->table;
    int64_t now_ms = clock_wall_ms();
    struct sink *sink = NULL;
    struct error err;

    kept->catalog = entry->catalog;
    table->database = xstrdup(entry->database);
    table->name = xstrdup(entry->name);
    table->format = catalog_at(reading, entry->catalog)->type;

    bool ok =
        outlet_open(reading->lakes[entry->catalog], &reading->round->options->subject->pipeline,
                    entry->database, entry->name, &sink, &err);

    if (ok) {
        struct sink_facts facts = sink_facts(sink);

        /* What we stored before a Flink job took over is out of date. */
        if (reading->round->options->subject->flink.url)
            facts.committed.progress = NULL;
        ok = read_state(&facts, table, &err);
    }
    table->is_unreadable = !ok;
    if (ok && !reading->round->options->skips_inspection && !table->stats.is_repeat)
        ok = table->is_inspected = sink_inspect(sink, &table->inspection, &err);
    sink_free(sink);
    if (!ok) {
        table->unknown_because = xstrdup(err.message);
        table->failure_kind = err.kind;
        return kept;
    }
    if (table->is_inspected) {
        lake_layout_sum_up(&table->inspection, &table->layout);
        extend_trend(table, earlier ? &earlier->table : NULL, now_ms);
    }
    kept->watched_folder =
        xasprintf("%s/%s", table->location, table->format == SINK_PAIMON ? "snapshot" : "metadata");
    kept->stamp = changed_at(kept->watched_folder);
    if (kept->stamp > now_ms - SETTLING_MS)
        kept->stamp = 0;
    return kept;
}

/* A table with no stamp that can be told, as a damaged one, is tried again at each listing. */
static bool is_unchanged(const struct kept_lake_table *kept, bool is_listing)
{
    int64_t stamp = changed_at(kept->watched_folder);

    return stamp == kept->stamp && (stamp > 0 || !is_listing);
}

static bool is_listed_twice(const struct lake_part *part, const struct lake_table *table)
{
    const struct lake_table *last =
        part->table_count > 0 ? &part->tables[part->table_count - 1]->table : NULL;

    return last && last->location && table->location &&
           compare_table_names(last->database, last->name, table->database, table->name) == 0 &&
           strcmp(last->location, table->location) == 0;
}

/* Entries come in order, so the search goes on from `at`. */
static struct kept_lake_table *find_earlier(const struct lake_part *earlier,
                                            const struct entry *entry, size_t *at)
{
    for (; earlier && *at < earlier->table_count; ++*at) {
        struct kept_lake_table *kept = earlier->tables[*at];
        int order = compare_entries(
            &(struct entry){kept->table.database, kept->table.name, kept->catalog}, entry);

        if (order >= 0)
            return order == 0 ? kept : NULL;
    }
    return NULL;
}

/* A table that must be read. */
struct due {
    size_t entry;
    const struct kept_lake_table *earlier;
};

struct due_tables {
    const struct reading *reading;
    struct kept_lake_table **read; /* By entry. */
    struct due *items;
    size_t count;
};

static bool read_due(void *context, size_t item, size_t hand, struct error *err)
{
    const struct due_tables *tables = context;
    const struct due *due = &tables->items[item];

    (void)hand;
    if (atomic_load(tables->reading->round->is_stopping))
        return error_set(err, ERROR_FAILED, "interrupted");
    tables->read[due->entry] =
        read_table(tables->reading, &tables->reading->entries[due->entry], due->earlier);
    return true;
}

static bool read_all_due(struct due_tables *tables, size_t hands, struct error *err)
{
    return crew_do_waiting(
        (struct chores){.count = tables->count, .run = read_due, .context = tables}, hands, err);
}

static bool read_tables(struct reading *reading, bool is_listing, struct lake_part *part,
                        struct error *err)
{
    const struct pipeline *pipeline = &reading->round->options->subject->pipeline;
    struct kept_lake_table **read =
        (struct kept_lake_table **)xcalloc(reading->entry_count, sizeof(void *));
    struct due_tables alone = {.reading = reading, .read = read}, shards = alone;
    bool ok = true;

    for (size_t i = 0, at = 0; ok && i < reading->entry_count; i++) {
        const struct entry *entry = &reading->entries[i];
        struct kept_lake_table *kept = find_earlier(reading->round->earlier, entry, &at);

        if (kept && is_unchanged(kept, is_listing)) {
            shared_keep(kept);
            read[i] = kept;
            continue;
        }

        struct due_tables *due =
            outlet_is_shared(pipeline, entry->database, entry->name) ? &shards : &alone;

        *ARRAY_PUSH(due->items, due->count) = (struct due){i, kept};
        ok = open_catalog(reading, entry->catalog, err);
    }
    /* Shards go in their order, as the first stands for their lake table. */
    ok = ok && read_all_due(&alone, CREW_MAX_HANDS, err) && read_all_due(&shards, 1, err);
    for (size_t i = 0; i < reading->entry_count; i++) {
        if (read[i] && is_listed_twice(part, &read[i]->table))
            shared_release(read[i]);
        else if (read[i])
            *ARRAY_PUSH(part->tables, part->table_count) = read[i];
    }
    free(alone.items);
    free(shards.items);
    free((void *)read);
    return ok;
}

bool collect_lake(const struct round *round, void **collected, struct error *err)
{
    const struct lake_part *earlier = round->earlier;
    struct lake_part *part = *collected = shared_new(sizeof *part, empty_part);
    struct reading reading = {.round = round};
    bool is_listing = !earlier || round->is_forced ||
                      llabs(round->began_at_ms - earlier->listed_at_ms) >=
                          MIN(LISTING_MS, (int64_t)earlier->table_count * LISTING_MS_PER_TABLE);

    part->listed_at_ms = is_listing ? round->began_at_ms : earlier->listed_at_ms;
    if (!is_listing)
        list_as_before(&reading, earlier);

    bool ok =
        (!is_listing || list_tables(&reading, err)) && read_tables(&reading, is_listing, part, err);

    for (size_t i = 0; i < MAX_LISTED_CATALOGS; i++) {
        lake_free(reading.lakes[i]);
        strings_free(&reading.databases[i]);
        strings_free(&reading.names[i]);
    }
    free(reading.entries);
    return ok;
}
