/* The one position from which Flink takes all tables on.
 *
 * An idle table is not committed again, so it stands before the others. It stands at their position
 * just as well if nothing in between touches it, and only the binlog can tell that.
 */
#include <inttypes.h>

#include "base/alloc.h"
#include "engine/plan/plan.h"
#include "mysql/statement.h"
#include "observe/export/model.h"
#include "observe/table_names.h"

#define CATCH_UP "`cdclake run --until-caught-up`"
#define START_KEY "scan.startup.specific-offset."

struct passage {
    struct handover *job;
    const struct plan *plan;
    const struct position **positions; /* One for each of the job's tables. */
    bool is_flinks;                    /* Flink will read this stretch. */
    struct buf scratch;
};

static int compare_names(const void *a, const void *b)
{
    const struct export_table *left = a, *right = b;

    return compare_table_names(left->database, left->name, right->database, right->name);
}

static void *find_table(void *context, const char *database, const char *name)
{
    const struct passage *passage = context;
    const struct export_table key = {.database = database, .name = name};

    return passage->is_flinks ? NULL
                              : bsearch(&key, passage->job->tables, passage->job->table_count,
                                        sizeof key, compare_names);
}

/* With no statement, the cause is a gap, which any table may have lost changes in. */
static void blame_tables(struct passage *passage, const struct step *step,
                         const struct statement *statement)
{
    struct handover *job = passage->job;
    const char *cause =
        statement ? statement->verb : "an XA COMMIT, an incident or an unknown event";

    for (size_t i = 0; i < job->table_count; i++) {
        const struct export_table *table = &job->tables[i];

        if (!passage->positions[i] || position_has(passage->positions[i], step) ||
            (statement && !statement_names(statement, table->database, table->name,
                                           passage->plan->server.names_ignore_case)))
            continue;
        passage->positions[i] = NULL;
        /* Even a table that nothing has changed is committed in each new file. */
        remarks_add(&job->obstacles, table, NULL,
                    "%s follows its last commit, and Flink could not apply that; run " CATCH_UP
                    ", after FLUSH BINARY LOGS if this remains",
                    cause);
    }
}

static void take_event(struct passage *passage, const struct step *step,
                       const struct transaction_event *event)
{
    const struct export_table *table = event->table;
    struct statement statement;
    struct query query;

    if (table) {
        const struct position **position = &passage->positions[table - passage->job->tables];

        if (!*position || event->type == EVENT_TABLE_MAP || position_has(*position, step))
            return;
        *position = NULL;
        remarks_add(&passage->job->obstacles, table, NULL,
                    "it lacks changes from before the other tables' position, as after a crash; "
                    "run " CATCH_UP);
    } else if (event_parse_query(event->type, event->body, &passage->scratch, &query)) {
        statement_read(&query, &statement);
        if (statement.kind != STATEMENT_HARMLESS)
            blame_tables(passage, step, &statement);
        statement_free(&statement);
    }
}

static bool take_transaction(struct passage *passage, const struct transaction *transaction,
                             struct error *err)
{
    struct transaction_event event;

    if (transaction->gap != GAP_NONE)
        blame_tables(passage, &transaction->step, NULL);
    for (uint64_t offset = 0; offset < spool_size(transaction->events);) {
        if (!transaction_read(transaction, &offset, &event, err))
            return false;
        if (!event.table || !transaction->rolled_back)
            take_event(passage, &transaction->step, &event);
    }
    return true;
}

static bool has_reached(const struct position *at, const struct position *goal,
                        const struct place *end)
{
    return place_compare(&at->place, end) >= 0 ||
           (place_compare(&at->place, &goal->place) >= 0 &&
            (!at->has_gtids || !goal->has_gtids || gtid_set_has_all(&at->gtids, &goal->gtids)));
}

static bool pass(struct passage *passage, const struct position *from, const struct position *goal,
                 struct error *err)
{
    const struct pipeline *pipeline = passage->job->pipeline;
    const struct server *server = &passage->plan->server;
    struct position at = {0};
    const struct transaction *transaction;

    if (has_reached(from, goal, &server->end))
        return true;

    struct binlog *binlog = binlog_new(
        &(struct binlog_options){.source = &pipeline->source,
                                 .server = server,
                                 .leaves_xa_gaps = passage->is_flinks,
                                 .assembler = {.spill_folder = pipeline->state_dir,
                                               .memory_limit = (size_t)pipeline->memory_limit / 2,
                                               .find_table = find_table,
                                               .context = passage}});

    position_copy(&at, from);

    bool ok = binlog_open(binlog, &at, err);

    while (ok && !has_reached(&at, goal, &server->end)) {
        ok = binlog_next(binlog, &transaction, err) && take_transaction(passage, transaction, err);
        if (ok)
            position_advance(&at, &transaction->step);
    }
    binlog_free(binlog);
    position_free(&at);
    return ok;
}

static void describe_start(struct handover *job, const struct server *server,
                           const struct position *start)
{
    struct buf text = {0};

    for (size_t i = 0; i < start->gtids.count; i++) {
        if (start->gtids.ranges[i].origin.tag[0])
            remarks_add(&job->obstacles, NULL, NULL,
                        "the source has tagged GTIDs, which Flink CDC 3.6 cannot read; stay on "
                        "cdclake");
    }
    properties_set(&job->start, "scan.startup.mode", "specific-offset");
    /* Flink CDC does not know MariaDB's GTIDs. */
    if (server->uses_gtids && !server->version.is_mariadb && start->gtids.count > 0) {
        gtid_set_append_text(&start->gtids, &text);
        properties_set(&job->start, START_KEY "gtid-set", buf_text(&text));
    } else {
        buf_printf(&text, "%" PRIu64, start->place.offset);
        properties_set(&job->start, START_KEY "file", start->place.file);
        properties_set(&job->start, START_KEY "pos", buf_text(&text));
    }
    buf_free(&text);
}

bool export_find_start(struct handover *job, const struct plan *plan, struct error *err)
{
    struct passage passage = {
        .job = job,
        .plan = plan,
        .positions = (const struct position **)xcalloc(job->table_count, sizeof(void *))};
    const struct planned_table *planned = plan->tables;
    struct position oldest = {0}, newest = {0};

    for (size_t i = 0; i < job->table_count; i++) {
        while (planned->label != job->tables[i].label)
            planned++;
        passage.positions[i] = &planned->progress.position;
        (i == 0 ? position_copy : position_take_earlier)(&oldest, passage.positions[i]);
        (i == 0 ? position_copy : position_take_later)(&newest, passage.positions[i]);
    }

    bool ok = pass(&passage, &oldest, &newest, err);

    /* Flink decodes the rows that wait by today's definitions, and misses an XA transaction that
     * was prepared before its start. */
    passage.is_flinks = true;
    ok = ok && pass(&passage, &newest, &(struct position){.place = plan->server.end}, err);
    describe_start(job, &plan->server, &newest);
    position_free(&oldest);
    position_free(&newest);
    buf_free(&passage.scratch);
    free((void *)passage.positions);
    return ok;
}
