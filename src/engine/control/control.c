#include "engine/control/control.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/units.h"
#include "base/utf8.h"
#include "engine/engine.h"
#include "engine/outlet.h"
#include "engine/process.h"
#include "engine/verify/verify.h"
#include "lake/sink.h"
#include "state/state.h"

#define POLL_MS 25
/* A standby may be about to take over. */
#define HANDOVER_MS 2000
#define TAKING_MS 60000

struct errand {
    const struct control *control;
    struct requests *folder;
    struct request *requests;
    size_t count;
    struct strings *answers;
    int64_t began_ms;
};

bool control_engine_runs(const struct control *control)
{
    return state_is_locked(control->pipeline->state_dir);
}

bool control_goes_on(const struct control *control, struct error *err)
{
    return !control->cancelled || !atomic_load(control->cancelled) ||
           error_set(err, ERROR_FAILED, "cancelled");
}

static char *label_of(const struct request *request)
{
    return xasprintf("%s.%s", request->database, request->table);
}

static bool await_answer(const struct errand *errand, int64_t id, int64_t handover_ms,
                         enum request_state *state, struct buf *answer, struct error *err)
{
    int64_t began_ms = clock_steady_ms();
    int64_t seen_ms = began_ms;

    for (;; clock_sleep_ms(POLL_MS)) {
        /* Asked first, so that an engine's last answer is never missed. */
        bool runs = control_engine_runs(errand->control);
        int64_t now = clock_steady_ms();

        if (!requests_look_up(errand->folder, id, state, answer, err))
            return false;
        if (*state == REQUEST_DONE || *state == REQUEST_FAILED)
            return true;
        if (!control_goes_on(errand->control, err))
            return false;
        if (errand->control->patience_ms > 0 &&
            now - errand->began_ms > errand->control->patience_ms)
            return error_set(err, ERROR_FAILED, "the engine has not answered yet; see its log");
        if (runs)
            seen_ms = now;
        else if (now - seen_ms >= handover_ms)
            return error_set(err, *state == REQUEST_TAKEN ? ERROR_FAILED : ERROR_TRANSIENT,
                             "the engine ended before it was done; %s",
                             *state == REQUEST_TAKEN ? "its next run takes the request up again"
                                                     : "start it, and ask again");
        if (now - began_ms >= TAKING_MS && requests_withdraw(errand->folder, id))
            return error_set(err, ERROR_TRANSIENT,
                             "the engine took no request for a minute; see in its log whether it "
                             "is waiting for the source, and ask again");
    }
}

/* One that fails does not end the wait for the others. */
static bool await_answers(const struct errand *errand, int64_t handover_ms, struct error *err)
{
    struct buf text = {0};
    bool is_heard = true;
    bool is_done = true;

    for (size_t i = 0; is_heard && i < errand->count; i++) {
        const struct request *request = &errand->requests[i];
        enum request_state state;

        is_heard = await_answer(errand, request->id, handover_ms, &state, &text, err);
        if (is_heard && errand->answers)
            strings_add(errand->answers, state == REQUEST_DONE ? buf_text(&text) : "");
        if (is_heard && is_done && state == REQUEST_FAILED) {
            is_done = error_set(err, ERROR_FAILED, "%s", buf_text(&text));
            if (request->table)
                error_prefix(err, "%s.%s", request->database, request->table);
        }
    }
    buf_free(&text);
    return is_heard && is_done;
}

static bool run_engine(const struct errand *errand, struct error *err)
{
    struct strings tables = {0};

    for (size_t i = 0; i < errand->count; i++)
        strings_adopt(&tables, label_of(&errand->requests[i]));

    struct engine_options options = {
        .until_caught_up = true, .only_tables = &tables, .stop_status = EXIT_FAILURE};
    bool ok = engine_run(errand->control->pipeline, &options, err);

    process_delay_stops(false);
    strings_free(&tables);
    /* Another engine may have started just before ours. */
    return (ok || control_engine_runs(errand->control)) && await_answers(errand, 0, err);
}

bool control_ask(const struct control *control, struct request *requests, size_t count,
                 struct strings *answers, struct error *err)
{
    struct errand errand = {.control = control,
                            .requests = requests,
                            .answers = answers,
                            .began_ms = clock_steady_ms()};
    bool is_repair = requests->kind == REQUEST_RESYNC || requests->kind == REQUEST_REREAD;
    bool runs = control_engine_runs(control);

    if (!runs && !(is_repair && control->may_run_engine))
        return error_set(err, ERROR_TRANSIENT,
                         "no engine is running this pipeline (state folder %s); start it with "
                         "`cdclake run`",
                         control->pipeline->state_dir);

    bool ok = requests_open(control->pipeline->state_dir, &errand.folder, err);

    while (ok && errand.count < count) {
        ok = requests_send(errand.folder, &requests[errand.count], err);
        errand.count += ok;
    }
    ok = ok && (runs ? await_answers(&errand, HANDOVER_MS, err) : run_engine(&errand, err));
    for (size_t i = 0; !ok && i < errand.count; i++)
        requests_withdraw(errand.folder, requests[i].id);
    requests_free(errand.folder);
    return ok;
}

static bool ask(const struct control *control, struct request *requests, size_t count,
                struct buf *answer, struct error *err)
{
    struct strings answers = {0};
    bool ok = control_ask(control, requests, count, &answers, err);

    for (size_t i = 0; i < answers.count; i++) {
        const char *text = answers.items[i];
        char *label = requests[i].table ? label_of(&requests[i]) : xstrdup("");
        char *line = strncmp(text, label, strlen(label)) == 0 ? xstrdup(text)
                                                              : xasprintf("%s: %s", label, text);

        if (text[0]) {
            buf_append_text(answer, answer->len > 0 ? "\n" : "");
            utf8_append_printable(answer, span_of_text(line));
        }
        free(line);
        free(label);
    }
    strings_free(&answers);
    return ok;
}

bool control_pause(const struct control *control, struct buf *answer, struct error *err)
{
    return ask(control, &(struct request){.kind = REQUEST_PAUSE}, 1, answer, err);
}

bool control_resume(const struct control *control, struct buf *answer, struct error *err)
{
    return ask(control, &(struct request){.kind = REQUEST_RESUME}, 1, answer, err);
}

bool control_limit(const struct control *control, int64_t rows_per_second, struct buf *answer,
                   struct error *err)
{
    return ask(control, &(struct request){.kind = REQUEST_LIMIT, .number = rows_per_second}, 1,
               answer, err);
}

/* Either name may hold a dot, so a label is looked up, not split. */
static bool find_table(const struct pipeline *pipeline, const struct strings *databases,
                       const struct strings *names, const char *label, struct request *request,
                       struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *database = databases->items[i];
        const char *table = names->items[i];
        size_t len = strlen(database);

        if (strncmp(label, database, len) == 0 && label[len] == '.' &&
            strcmp(label + len + 1, table) == 0 && pipeline_selects(pipeline, database, table)) {
            request->database = xstrdup(database);
            request->table = xstrdup(table);
            return true;
        }
    }
    return error_set(err, ERROR_CONFIG, NO_SUCH_TABLE, label);
}

/* A table that was blocked before its first commit is known only to the engine. */
static void list_saved_tables(const struct pipeline *pipeline, struct strings *databases,
                              struct strings *names)
{
    struct saved_state saved;
    bool is_read = saved_state_read(pipeline->state_dir, NULL, &saved, &(struct error){0});

    for (size_t i = 0; is_read && i < saved.table_count; i++) {
        strings_add(databases, saved.tables[i].database);
        strings_add(names, saved.tables[i].name);
    }
    saved_state_free(&saved);
}

static bool ask_for_tables(const struct control *control, enum request_kind kind,
                           const struct strings *tables, struct buf *answer, struct error *err)
{
    const struct pipeline *pipeline = control->pipeline;
    struct lake_options options = {
        .config = &pipeline->sink, .spill_folder = pipeline->state_dir, .read_only = true};
    struct request *requests = xcalloc(tables->count, sizeof *requests);
    struct strings databases = {0}, names = {0};
    struct lake *lake = NULL;
    size_t count = 0;

    list_saved_tables(pipeline, &databases, &names);

    bool ok =
        lake_open(&options, &lake, err) && outlet_list(lake, pipeline, &databases, &names, err);

    lake_free(lake);
    for (size_t i = 0; ok && i < tables->count; i++) {
        if (strings_find(tables, tables->items[i]) < i)
            continue;
        requests[count].kind = kind;
        ok = find_table(pipeline, &databases, &names, tables->items[i], &requests[count++], err);
    }
    ok = ok && ask(control, requests, count, answer, err);
    for (size_t i = 0; i < count; i++)
        request_free(&requests[i]);
    free(requests);
    strings_free(&databases);
    strings_free(&names);
    return ok;
}

bool control_compact(const struct control *control, const struct strings *tables,
                     struct buf *answer, struct error *err)
{
    if (tables && tables->count > 0)
        return ask_for_tables(control, REQUEST_COMPACT, tables, answer, err);
    return ask(control, &(struct request){.kind = REQUEST_COMPACT}, 1, answer, err);
}

bool control_resync(const struct control *control, const struct strings *tables, struct buf *answer,
                    struct error *err)
{
    if (!tables || tables->count == 0)
        return error_set(err, ERROR_CONFIG, "a resync needs the names of the tables; add them");
    return ask_for_tables(control, REQUEST_RESYNC, tables, answer, err);
}

bool control_verify(const struct control *control, const struct strings *tables, struct buf *answer,
                    struct error *err)
{
    struct verification result = {0};
    const struct verified_table *first = NULL;
    struct buf text = {0};
    uint64_t rows = 0;
    size_t failed = 0;
    bool ok =
        verify_run(&(struct verify_options){.control = control, .tables = tables}, &result, err);

    for (size_t i = 0; i < result.table_count; i++) {
        rows += result.tables[i].source_rows;
        if (!verified_table_passes(&result.tables[i]) && failed++ == 0)
            first = &result.tables[i];
    }
    if (ok && first) {
        verified_table_append_summary(first, &text);
        if (failed > 1)
            buf_printf(&text, ", and %zu more of %zu tables", failed - 1, result.table_count);
        ok =
            error_set(err, ERROR_FAILED, "%s; `cdclake verify` gives the details", buf_text(&text));
    } else if (ok) {
        buf_append_text(answer, "the lake equals the source: ");
        units_append_things(answer, rows, "row");
        buf_append_text(answer, " in ");
        units_append_things(answer, result.table_count, "table");
    }
    buf_free(&text);
    verification_free(&result);
    return ok;
}
