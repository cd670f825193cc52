/* Chooses the tables, and takes them in groups. */
#include "engine/verify/verify.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/files.h"
#include "engine/evolve/shadow_names.h"
#include "engine/outlet.h"
#include "engine/selection.h"
#include "engine/verify/rounds.h"

/* A group that took this long is finished, before the binlog that it needs grows or is purged. */
#define GROUP_MS 30000

struct name {
    char *database;
    char *table;
    bool is_in_source;
    bool is_in_lake;
};

struct names {
    struct name *items;
    size_t count;
};

static int compare_names(const void *a, const void *b)
{
    const struct name *left = a, *right = b;
    int order = strcmp(left->database, right->database);

    return order != 0 ? order : strcmp(left->table, right->table);
}

static void add_name(const struct verifier *verifier, struct names *names, struct name name)
{
    if (!selection_has(verifier->pipeline, verifier->options->tables, name.database, name.table))
        return;
    name.database = xstrdup(name.database);
    name.table = xstrdup(name.table);
    *ARRAY_PUSH(names->items, names->count) = name;
}

static void free_name(struct name *name)
{
    free(name->database);
    free(name->table);
}

static bool is_ours(const struct verifier *verifier, const struct name *name)
{
    struct progress progress = {0};
    bool ours =
        name->is_in_source || (outlet_read_progress(verifier->lake, verifier->pipeline,
                                                    name->database, name->table, &progress) &&
                               strcmp(progress.pipeline, verifier->pipeline->name) == 0);

    progress_free(&progress);
    return ours;
}

static void merge_names(const struct verifier *verifier, struct names *names)
{
    size_t count = 0;

    if (names->count > 0)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    for (size_t i = 0; i < names->count; i++) {
        struct name name = names->items[i];

        if (i + 1 < names->count && compare_names(&name, &names->items[i + 1]) == 0) {
            name.is_in_source = name.is_in_lake = true;
            free_name(&names->items[++i]);
        }
        if (is_ours(verifier, &name))
            names->items[count++] = name;
        else
            free_name(&name);
    }
    names->count = count;
}

static bool list_tables(struct verifier *verifier, struct names *names, struct error *err)
{
    struct strings databases = {0};
    struct strings tables = {0};
    struct result found = {0};
    bool ok = selection_list_candidates(verifier->connection, &found, err) &&
              outlet_list(verifier->lake, verifier->pipeline, &databases, &tables, err);

    for (size_t i = 0; ok && i < found.row_count; i++)
        add_name(verifier, names,
                 (struct name){found.values[2 * i], found.values[2 * i + 1], .is_in_source = true});
    for (size_t i = 0; ok && i < tables.count; i++)
        add_name(verifier, names,
                 (struct name){databases.items[i], tables.items[i], .is_in_lake = true});
    merge_names(verifier, names);
    result_free(&found);
    strings_free(&databases);
    strings_free(&tables);
    return ok;
}

static bool check_choice(const struct strings *wanted, const struct verification *result,
                         struct error *err)
{
    for (size_t i = 0; wanted && i < wanted->count; i++) {
        size_t j = 0;

        while (j < result->table_count && strcmp(result->tables[j].label, wanted->items[i]) != 0)
            j++;
        if (j == result->table_count)
            return error_set(err, ERROR_CONFIG, NO_SUCH_TABLE, wanted->items[i]);
    }
    return result->table_count > 0 || error_set(err, ERROR_CONFIG, NO_TABLE_MATCHES);
}

static void close_trial(struct trial *trial)
{
    trial_end_round(trial);
    trial_forget_suspects(trial);
    free(trial);
}

static bool run_trials(struct verifier *verifier, const struct names *names,
                       struct verification *result, struct error *err)
{
    struct trial *group[MAX_OPEN_TRIALS];
    size_t count = 0;
    int64_t opened_ms = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < names->count; i++) {
        struct trial *trial = xmalloc(sizeof *trial);

        *trial = (struct trial){.verifier = verifier,
                                .result = &result->tables[i],
                                .database = names->items[i].database,
                                .name = names->items[i].table,
                                .is_worth_waiting = true};
        opened_ms = count == 0 ? clock_steady_ms() : opened_ms;
        ok = rounds_begin(trial, err);
        if (trial_is_open(trial))
            group[count++] = trial;
        else
            close_trial(trial);
        if (ok && count < MAX_OPEN_TRIALS && i + 1 < names->count &&
            clock_steady_ms() - opened_ms < GROUP_MS)
            continue;
        ok = ok &&
             (count == 0 || (rounds_finish(group, count, err) &&
                             (!verifier->options->repair || trials_repair(group, count, err))));
        while (count > 0)
            close_trial(group[--count]);
    }
    return ok;
}

/* Unless they were asked for by name. */
static void leave_out_shadows(const struct verifier *verifier, const struct names *names,
                              struct verification *result)
{
    const struct strings *wanted = verifier->options->tables;
    size_t count = 0;

    for (size_t i = 0; i < result->table_count && i < names->count; i++) {
        const struct name *name = &names->items[i];
        struct verified_table *table = &result->tables[i];

        if (!name->is_in_lake && !(wanted && wanted->count > 0) &&
            (strings_have(&verifier->shadows, table->label) ||
             shadow_name_is_hidden(verifier->pipeline, name->database, name->table))) {
            free(table->label);
            free(table->failure);
        } else {
            result->tables[count++] = *table;
        }
    }
    result->table_count = count;
}

/* The temporary folder may be in memory, so it serves only those who may not write in ours. */
static const char *choose_spill_folder(const struct pipeline *pipeline)
{
    const char *temporary = getenv("TMPDIR");
    struct error ignored;

    if (files_make_folder(pipeline->state_dir, &ignored) && access(pipeline->state_dir, W_OK) == 0)
        return pipeline->state_dir;
    return temporary && temporary[0] ? temporary : "/tmp";
}

bool verify_run(const struct verify_options *options, struct verification *result,
                struct error *err)
{
    const struct pipeline *pipeline = options->control->pipeline;
    struct verifier verifier = {
        .options = options,
        .pipeline = pipeline,
        .spill_folder = choose_spill_folder(pipeline),
        .charsets = charsets_new(),
        .readers = (struct connection **)xcalloc((size_t)pipeline->parallelism, sizeof(void *))};
    struct lake_options lake = {
        .config = &pipeline->sink, .spill_folder = verifier.spill_folder, .read_only = true};
    int64_t began_ms = clock_steady_ms();
    struct names names = {0};
    bool ok = verifier_connect(&verifier, err) && lake_open(&lake, &verifier.lake, err);

    if (ok)
        verifier_look_again(&verifier);
    ok = ok && list_tables(&verifier, &names, err);
    for (size_t i = 0; ok && i < names.count; i++)
        ARRAY_PUSH(result->tables, result->table_count)->label =
            xasprintf("%s.%s", names.items[i].database, names.items[i].table);
    ok = ok && check_choice(options->tables, result, err) &&
         run_trials(&verifier, &names, result, err);
    leave_out_shadows(&verifier, &names, result);
    result->duration_ms = clock_steady_ms() - began_ms;
    for (size_t i = 0; i < names.count; i++)
        free_name(&names.items[i]);
    free(names.items);
    verifier_disconnect(&verifier);
    free((void *)verifier.readers);
    server_free(&verifier.server);
    strings_free(&verifier.shadows);
    charsets_free(verifier.charsets);
    lake_free(verifier.lake);
    return ok;
}
