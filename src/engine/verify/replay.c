/* Reads the binlog from the lake's positions to where the source had been read. */
#include <strings.h>

#include "base/alloc.h"
#include "engine/memory.h"
#include "engine/verify/scribe.h"
#include "mysql/binlog.h"
#include "mysql/statement.h"

struct follower {
    struct trial *trial;
    struct scribe *scribe;
    bool is_due; /* The current transaction lies between the snapshot and the reading's end. */
    enum change_age age;
};

struct dependent {
    struct follower *follower;
    size_t column; /* As in struct cascade. */
};

/* A source table whose rows are wanted. */
struct watch {
    const char *database;
    const char *name;
    struct follower *follower;
    struct dependent *dependents;
    size_t dependent_count;
    struct buf table_map;
};

struct replay {
    struct verifier *verifier;
    struct follower *followers;
    size_t follower_count;
    struct watch *watches;
    size_t watch_count;
    struct buf scratch;
};

static void *find_watch(void *context, const char *database, const char *name)
{
    struct replay *replay = context;
    const struct server *server = &replay->verifier->server;

    for (size_t i = 0; i < replay->watch_count; i++) {
        if (server_compare_names(server, replay->watches[i].name, name) == 0 &&
            server_compare_names(server, replay->watches[i].database, database) == 0)
            return &replay->watches[i];
    }
    return NULL;
}

static struct watch *add_watch(struct replay *replay, const char *database, const char *name)
{
    struct watch *watch = find_watch(replay, database, name);

    if (!watch) {
        watch = ARRAY_PUSH(replay->watches, replay->watch_count);
        *watch = (struct watch){.database = database, .name = name};
    }
    return watch;
}

static void add_follower(struct replay *replay, struct trial *trial, size_t pen_bytes)
{
    struct follower *follower = &replay->followers[replay->follower_count++];
    const struct round *round = &trial->round;

    follower->trial = trial;
    follower->scribe = scribe_new(trial, pen_bytes);
    add_watch(replay, trial->database, trial->name)->follower = follower;
    for (size_t i = 0; i < round->cascade_count; i++) {
        const struct cascade *cascade = &round->cascades[i];
        struct watch *parent = add_watch(replay, cascade->database, cascade->table);

        *ARRAY_PUSH(parent->dependents, parent->dependent_count) =
            (struct dependent){follower, cascade->column};
    }
}

static bool may_cascade(const struct watch *parent, size_t column, const struct rows_event *event)
{
    struct table_map map;
    struct error ignored;

    if (!event->foreign_key_checks || event->kind == ROWS_INSERT ||
        (event->kind == ROWS_DELETE) != (column == CASCADE_ON_DELETE))
        return false;
    return column == CASCADE_ON_DELETE || column == CASCADE_ON_ANY_UPDATE ||
           !table_map_parse(buf_span(&parent->table_map), &map, &ignored) ||
           rows_event_changes_column(&map, event, column);
}

/* With no event, any cascade may have happened. */
static void note_cascades(const struct watch *parent, const struct rows_event *event)
{
    for (size_t i = 0; i < parent->dependent_count; i++) {
        const struct dependent *dependent = &parent->dependents[i];
        struct round *round = &dependent->follower->trial->round;

        if (dependent->follower->is_due && !round->cascade_from &&
            (!event || may_cascade(parent, dependent->column, event)))
            round->cascade_from = xasprintf("%s.%s", parent->database, parent->name);
    }
}

static void take_table_map(struct watch *watch, struct span body)
{
    watch->table_map.len = 0;
    buf_append(&watch->table_map, body.data, body.len);
    if (watch->follower && watch->follower->is_due)
        scribe_use_table_map(watch->follower->scribe, body);
}

static bool take_rows(struct replay *replay, const struct transaction_event *event,
                      struct error *err)
{
    const struct watch *watch = event->table;
    const struct follower *follower = watch->follower;
    struct rows_event rows;

    if (!rows_event_parse(event->type, event->body, &replay->scratch, &rows, err))
        return false;
    note_cascades(watch, &rows);
    return !follower || !follower->is_due ||
           scribe_write(follower->scribe, &rows, follower->age, err);
}

static void take_statement(struct replay *replay, const struct transaction_event *event)
{
    struct query query;
    struct statement statement;

    if (!event_parse_query(event->type, event->body, &replay->scratch, &query))
        return; /* The assembler has parsed it before. */
    statement_read(&query, &statement);
    /* Its target may be a view of ours, or have triggers. */
    if (statement.kind == STATEMENT_WRITE)
        statement_widen_to_databases(&statement);
    for (size_t i = 0; statement.kind != STATEMENT_HARMLESS && i < replay->watch_count; i++) {
        const struct watch *watch = &replay->watches[i];

        if (!statement_names(&statement, watch->database, watch->name,
                             replay->verifier->server.names_ignore_case))
            continue;
        note_cascades(watch, NULL);
        if (watch->follower && watch->follower->is_due)
            trial_note_blind_spot(
                watch->follower->trial,
                xasprintf("%s may have changed rows that the binlog does not show",
                          statement.verb));
    }
    statement_free(&statement);
}

static enum change_age age_of(const struct round *round, const struct step *step)
{
    if (progress_is_ahead(&round->progress) && position_has(&round->progress.ahead, step))
        return AGE_EARLY;
    return position_has(&round->low, step) ? AGE_PAST : AGE_RECENT;
}

static bool take_transaction(struct replay *replay, const struct transaction *transaction,
                             struct error *err)
{
    for (size_t i = 0; i < replay->follower_count; i++) {
        struct follower *follower = &replay->followers[i];
        const struct round *round = &follower->trial->round;

        follower->is_due = !position_has(&round->progress.position, &transaction->step) &&
                           place_compare(transaction->step.end, &round->high) <= 0;
        follower->age = age_of(round, &transaction->step);
        if (follower->is_due && transaction->gap != GAP_NONE)
            trial_note_blind_spot(follower->trial, xstrdup("the binlog has a gap"));
    }
    for (uint64_t offset = 0; offset < spool_size(transaction->events);) {
        struct transaction_event event;

        if (!transaction_read(transaction, &offset, &event, err))
            return false;
        if (!event.table)
            take_statement(replay, &event);
        else if (event.type == EVENT_TABLE_MAP)
            take_table_map(event.table, event.body);
        else if (!transaction->rolled_back && !take_rows(replay, &event, err))
            return false;
    }
    return true;
}

static bool follow(struct replay *replay, struct error *err)
{
    const struct verifier *verifier = replay->verifier;
    /* A random server id, so that the source does not drop the engine's stream. */
    struct binlog *binlog = binlog_new(&(struct binlog_options){
        .source = &verifier->pipeline->source,
        .server = &verifier->server,
        .assembler = {.spill_folder = verifier->spill_folder,
                      .memory_limit = memory_for_open_transaction(verifier->pipeline),
                      .find_table = find_watch,
                      .context = replay}});
    struct place end = replay->followers->trial->round.high;
    struct position position;

    position_copy(&position, &replay->followers->trial->round.progress.position);
    for (size_t i = 1; i < replay->follower_count; i++) {
        const struct round *round = &replay->followers[i].trial->round;

        position_take_earlier(&position, &round->progress.position);
        end = place_compare(&round->high, &end) > 0 ? round->high : end;
    }

    bool ok = binlog_open(binlog, &position, err);

    while (ok && place_compare(&position.place, &end) < 0) {
        const struct transaction *transaction;

        ok = control_goes_on(verifier->options->control, err) &&
             binlog_next(binlog, &transaction, err) && take_transaction(replay, transaction, err);
        if (ok)
            position_advance(&position, &transaction->step);
    }
    for (size_t i = 0; ok && i < replay->follower_count; i++)
        ok = scribe_finish(replay->followers[i].scribe, err);
    binlog_free(binlog);
    position_free(&position);
    return ok;
}

bool trials_replay(struct trial *const *trials, size_t count, struct error *err)
{
    struct verifier *verifier = trials[0]->verifier;
    struct replay replay = {.verifier = verifier,
                            .followers = xcalloc(count, sizeof *replay.followers)};
    bool ok = true;

    /* A purge during a long sweep must not blind the tables that it did not reach. */
    retained_free(&verifier->retained);
    for (size_t i = 0; ok && i < count; i++) {
        struct round *round = &trials[i]->round;

        ok = !round->has_history || trial_check_history(trials[i], err);
        if (ok && round->has_history &&
            place_compare(&round->progress.position.place, &round->high) < 0)
            add_follower(&replay, trials[i], verifier_ledger_bytes(verifier) / count);
    }
    ok = ok && (replay.follower_count == 0 || follow(&replay, err));
    for (size_t i = 0; i < replay.follower_count; i++)
        scribe_free(replay.followers[i].scribe);
    for (size_t i = 0; i < replay.watch_count; i++) {
        free(replay.watches[i].dependents);
        buf_free(&replay.watches[i].table_map);
    }
    free(replay.followers);
    free(replay.watches);
    buf_free(&replay.scratch);
    return ok;
}
