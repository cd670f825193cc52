/* Reads the binlog from the lake's positions to where the source had been read. */
#include <strings.h>

#include "base/alloc.h"
#include "engine/memory.h"
#include "engine/verify/clerk.h"
#include "mysql/binlog.h"
#include "mysql/statement.h"
#include "row/cast.h"

enum {
    BEFORE,
    AFTER
};

/* The before or the after images of one table. */
struct side {
    struct buf bitmap;
    struct schema logged; /* The compared columns that the bitmap has. */
    size_t *logged_field; /* For each compared field; logged.field_count if it is not there. */
    enum presence *presence;
    struct clerk clerk;
};

struct follower {
    struct trial *trial;
    struct decoder *decoder;
    struct pen *pen;
    struct side sides[2];
    struct changes *changes;
    bool is_due;    /* The current transaction lies between the snapshot and the reading's end. */
    bool has_map;   /* The last table map fitted its definition. */
    bool is_recent; /* As an entry is. */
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
    int (*compare)(const char *, const char *) =
        replay->verifier->server.names_ignore_case ? strcasecmp : strcmp;

    for (size_t i = 0; i < replay->watch_count; i++) {
        if (compare(replay->watches[i].name, name) == 0 &&
            compare(replay->watches[i].database, database) == 0)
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
    follower->decoder =
        decoder_new(&round->shape->definition, &round->shape->decoded, replay->verifier->charsets);
    follower->pen = pen_new(round->ledger, pen_bytes);
    for (size_t i = 0; i < COUNT_OF(follower->sides); i++) {
        struct side *side = &follower->sides[i];

        side->logged_field = xcalloc(round->compared.field_count, sizeof *side->logged_field);
        side->presence = xcalloc(round->compared.field_count, sizeof *side->presence);
        clerk_init(&side->clerk, round);
    }
    add_watch(replay, trial->database, trial->name)->follower = follower;
    for (size_t i = 0; i < round->cascade_count; i++) {
        const struct cascade *cascade = &round->cascades[i];
        struct watch *parent = add_watch(replay, cascade->database, cascade->table);

        *ARRAY_PUSH(parent->dependents, parent->dependent_count) =
            (struct dependent){follower, cascade->column};
    }
}

static void free_follower(struct follower *follower)
{
    changes_free(follower->changes);
    for (size_t i = 0; i < COUNT_OF(follower->sides); i++) {
        struct side *side = &follower->sides[i];

        buf_free(&side->bitmap);
        schema_free(&side->logged);
        free(side->logged_field);
        free(side->presence);
        clerk_free(&side->clerk);
    }
    pen_free(follower->pen);
    decoder_free(follower->decoder);
}

static void use_bitmap(struct follower *follower, struct side *side, struct span bitmap)
{
    const struct round *round = &follower->trial->round;

    if (span_equal(bitmap, buf_span(&side->bitmap)))
        return;
    changes_free(follower->changes);
    follower->changes = NULL;
    side->bitmap.len = 0;
    buf_append(&side->bitmap, bitmap.data, bitmap.len);
    schema_free(&side->logged);
    for (size_t i = 0; i < round->compared.field_count; i++) {
        size_t column = round->fills[i].field;
        bool is_logged = column / 8 < bitmap.len && (bitmap.data[column / 8] >> column % 8 & 1);
        bool is_generated = round->shape->definition.columns[column].generation != GENERATED_NEVER;

        side->logged_field[i] = side->logged.field_count;
        side->presence[i] = is_logged      ? PRESENCE_VALUE
                            : is_generated ? PRESENCE_UNKNOWN
                                           : PRESENCE_UNCHANGED;
        if (is_logged)
            schema_add_field(&side->logged, round->shape->decoded.fields[column]);
    }
}

/* An update that leaves a column of the key alone may log it only in the before image. */
static bool prepare_side(struct follower *follower, size_t which, enum rows_kind kind,
                         struct error *err)
{
    const struct schema *compared = &follower->trial->round.compared;
    const struct side *before = &follower->sides[BEFORE];
    struct side *side = &follower->sides[which];
    struct batch *images =
        which == BEFORE ? &follower->changes->removed : &follower->changes->added;
    struct batch *rows = &side->clerk.rows;

    batch_truncate(rows, 0);
    batch_reserve(rows, images->count);
    for (size_t i = 0; i < compared->field_count; i++) {
        if (side->presence[i] == PRESENCE_VALUE &&
            !cast_column(images, side->logged_field[i], rows, i, err))
            return false;
    }
    for (size_t i = 0; i < compared->key_count; i++) {
        size_t field = compared->key[i];

        if (side->presence[field] == PRESENCE_VALUE)
            continue;
        if (kind != ROWS_UPDATE || before->presence[field] != PRESENCE_VALUE)
            return error_set(err, ERROR_TABLE, "a row in the binlog lacks the key column %s",
                             compared->fields[field].name);
        if (!cast_column(&follower->changes->removed, before->logged_field[field], rows, field,
                         err))
            return false;
    }
    rows->count = images->count;
    clerk_prepare(&side->clerk, side->presence);
    return true;
}

static bool decode_rows(struct follower *follower, const struct rows_event *event, uint64_t *count,
                        struct error *err)
{
    struct side *sides = follower->sides;

    if (event->kind != ROWS_INSERT)
        use_bitmap(follower, &sides[BEFORE], event->before_columns);
    if (event->kind != ROWS_DELETE)
        use_bitmap(follower, &sides[AFTER], event->after_columns);
    if (!follower->changes)
        follower->changes = changes_new(&sides[AFTER].logged, &sides[BEFORE].logged);
    batch_truncate(&follower->changes->added, 0);
    batch_truncate(&follower->changes->removed, 0);
    follower->changes->steps.len = 0;
    return decoder_add_event(follower->decoder, event, follower->changes, count, err) &&
           (event->kind == ROWS_INSERT || prepare_side(follower, BEFORE, event->kind, err)) &&
           (event->kind == ROWS_DELETE || prepare_side(follower, AFTER, event->kind, err));
}

static bool write_change(struct follower *follower, enum rows_kind kind, size_t row,
                         struct error *err)
{
    struct entry before = {0};

    if (kind != ROWS_INSERT) {
        before = clerk_entry(&follower->sides[BEFORE].clerk, ENTRY_BEFORE, row);
        before.is_recent = follower->is_recent;
        if (!pen_write(follower->pen, &before, err))
            return false;
    }
    if (kind == ROWS_DELETE)
        return true;

    struct entry after = clerk_entry(&follower->sides[AFTER].clerk, ENTRY_INSERT, row);

    after.is_recent = follower->is_recent;
    if (kind == ROWS_UPDATE && span_equal(before.key, after.key))
        after.kind = ENTRY_AFTER;
    return pen_write(follower->pen, &after, err);
}

static void note_unreadable(struct follower *follower, const struct error *why)
{
    trial_note_blind_spot(follower->trial,
                          xasprintf("some of its changes in the binlog cannot be read (%.*s)",
                                    (int)strcspn(why->message, ";"), why->message));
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
    struct follower *follower = watch->follower;
    struct table_map map;
    struct error why;

    watch->table_map.len = 0;
    buf_append(&watch->table_map, body.data, body.len);
    if (!follower || !follower->is_due)
        return;
    follower->has_map =
        table_map_parse(body, &map, &why) && decoder_use_table_map(follower->decoder, &map, &why);
    if (!follower->has_map)
        note_unreadable(follower, &why);
}

static bool take_rows(struct replay *replay, const struct transaction_event *event,
                      struct error *err)
{
    const struct watch *watch = event->table;
    struct follower *follower = watch->follower;
    struct rows_event rows;
    struct error why;
    uint64_t count = 0;
    bool is_parsed = rows_event_parse(event->type, event->body, &replay->scratch, &rows, &why);

    note_cascades(watch, is_parsed ? &rows : NULL);
    if (!follower || !follower->is_due || !follower->has_map)
        return true;
    if (!is_parsed || !decode_rows(follower, &rows, &count, &why)) {
        note_unreadable(follower, &why);
        return true;
    }
    for (size_t row = 0; row < count; row++) {
        if (!write_change(follower, rows.kind, row, err))
            return false;
    }
    return true;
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

static bool take_transaction(struct replay *replay, const struct transaction *transaction,
                             struct error *err)
{
    for (size_t i = 0; i < replay->follower_count; i++) {
        struct follower *follower = &replay->followers[i];
        const struct round *round = &follower->trial->round;

        follower->is_due = !position_has(&round->progress.position, &transaction->step) &&
                           place_compare(transaction->step.end, &round->high) <= 0;
        follower->is_recent = follower->is_due && !position_has(&round->low, &transaction->step);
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
        ok = pen_finish(replay->followers[i].pen, err);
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
        free_follower(&replay.followers[i]);
    for (size_t i = 0; i < replay.watch_count; i++) {
        free(replay.watches[i].dependents);
        buf_free(&replay.watches[i].table_map);
    }
    free(replay.followers);
    free(replay.watches);
    buf_free(&replay.scratch);
    return ok;
}
