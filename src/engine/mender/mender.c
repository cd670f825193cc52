#include "engine/mender/mender.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "engine/control/reread_keys.h"
#include "engine/load/reload.h"
#include "engine/load/segment.h"
#include "engine/mender/cascades.h"
#include "engine/mender/party.h"
#include "engine/mender/round.h"
#include "row/cast.h"

#define POLL_MS 100

struct mender {
    struct session *session;
    pthread_t thread;
    struct interrupter link;
    size_t
        next_table; /* Where the search for one that is due goes on, so that each has its turn. */
    int failures;   /* In a row. */
};

bool mender_may_work(const struct session *session)
{
    return session->phase != SESSION_CLOSED && !session->has_failed && !session->wants_restart &&
           !session->controls->is_paused;
}

/* A table that is rebuilt from its own rows has only some of them. */
static bool are_all_ready(struct table *const *tables, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (segment_first_of(tables[i], SEGMENT_CARRY))
            return false;
    }
    return true;
}

/* NULL if no round is due. The caller frees the list. */
static struct table **list_due_tables(struct mender *mender, size_t *count)
{
    struct session *session = mender->session;
    int64_t now = clock_steady_ms();

    if (!mender_may_work(session) || session->lag_ms < 0 || cascades_are_behind(session->cascades))
        return NULL;
    for (size_t i = 0; i < session->table_count; i++) {
        size_t at = (mender->next_table + i) % session->table_count;
        struct table *table = session->tables[at];

        if (!table->doubts || !table->doubts->is_due || table->mend_not_before_ms > now)
            continue;

        struct table **tables = party_list(session, table, count);

        mender->next_table = at;
        if (are_all_ready(tables, *count))
            return tables;
        free((void *)tables);
    }
    return NULL;
}

/* Tables may come and go while it prepares, so they are listed again. */
static bool work(struct mender *mender, struct error *err)
{
    struct table **tables = NULL;
    size_t count;
    bool ok = round_prepare(mender->session, &mender->link, mender->failures, err);

    if (ok && mender->link.connection && (tables = list_due_tables(mender, &count)))
        ok = round_run(mender->session, &mender->link, tables, count, err);
    mender->next_table++;
    free((void *)tables);
    return ok;
}

static void hang_up(struct mender *mender)
{
    pthread_mutex_unlock(&mender->session->lock);
    interrupter_replace(&mender->link, NULL);
    pthread_mutex_lock(&mender->session->lock);
}

static void *run(void *argument)
{
    struct mender *mender = argument;
    struct session *session = mender->session;
    struct error err;
    size_t count;

    pthread_mutex_lock(&session->lock);
    for (bool goes_on = true; goes_on && session->phase != SESSION_CLOSED;) {
        struct table **due = list_due_tables(mender, &count);

        if (!due && mender->link.connection) {
            hang_up(mender);
        } else if (!due) {
            clock_wait_ms(&session->has_doubts, &session->lock, POLL_MS);
        } else if (work(mender, &err)) {
            mender->failures = 0;
        } else {
            hang_up(mender);
            error_prefix(&err, "cannot read rows again");
            goes_on =
                !session->wants_restart && session_back_off(session, ++mender->failures, &err);
        }
        free((void *)due);
    }
    hang_up(mender);
    pthread_mutex_unlock(&session->lock);
    return NULL;
}

struct mender *mender_start(struct session *session)
{
    struct mender *mender = xmalloc(sizeof *mender);

    *mender = (struct mender){.session = session, .link = INTERRUPTER_INIT};
    mender->thread = thread_start("mender", run, mender);
    return mender;
}

bool mender_stop(struct mender *mender, int64_t patience_ms)
{
    pthread_cond_signal(&mender->session->has_doubts);
    interrupter_fire(&mender->link);
    if (!thread_join_within(mender->thread, patience_ms))
        return false;
    free(mender);
    return true;
}

static void ask_for_round(struct session *session, struct table *table)
{
    table->doubts->is_due = true;
    pthread_cond_signal(&session->has_doubts);
}

bool mender_finish(struct session *session)
{
    bool is_finished = true;

    for (size_t i = 0; mender_may_work(session) && i < session->table_count; i++) {
        struct table *table = session->tables[i];

        if (!table->doubts || table->mended_in_phase > session->phase)
            continue;
        table->mend_not_before_ms = 0;
        ask_for_round(session, table);
        is_finished = false;
    }
    return is_finished;
}

static bool note_keys(struct doubts *doubts, const struct batch *decoded, struct error *err)
{
    struct batch *keys = &doubts->notes.keys;

    batch_reserve(keys, decoded->count);
    for (size_t i = 0; decoded->count > 0 && i < keys->schema->field_count; i++) {
        if (!cast_column(decoded, i, keys, i, err))
            return false;
    }
    keys->count += decoded->count;
    return true;
}

bool mender_take_partial_rows(struct session *session, struct table *table,
                              const struct rows_event *event, struct error *err)
{
    struct picked_rows rows;

    doubts_raise(session, table,
                 event->partial_json
                     ? "the binlog has partial JSON values, as under binlog_row_value_options"
                     : "the binlog has partial rows, as binlog_row_image is not FULL");
    picked_rows_init(&rows, &table->doubts->forms->decoded_key);

    bool ok = decoder_pick_columns(table->decoder, event, &rows, err) &&
              note_keys(table->doubts, &rows.before, err);
    bool has_new_keys = rows.changed.len == 0 || memchr(rows.changed.data, 1, rows.changed.len);

    ok = ok && (!has_new_keys || note_keys(table->doubts, &rows.after, err));
    table->planned->progress.tally.changes += MAX(rows.before.count, rows.after.count);
    table->needs_saving = true;
    picked_rows_free(&rows);
    if (ok)
        doubts_tidy(table->doubts);
    return ok;
}

bool mender_take_request(struct session *session, struct table *table, struct span keys,
                         struct error *err)
{
    struct page *page = doubts_raise(session, table, "`cdclake verify --repair` asked for it");

    page->is_awaited = page->keeps_values = true;
    table->mended_in_phase = 0;
    table->mend_not_before_ms = 0;
    ask_for_round(session, table);
    if (!reread_keys_read(keys, &table->doubts->notes.keys, err))
        return false;
    doubts_tidy(table->doubts);
    return true;
}

bool mender_takes_commit(struct session *session, struct table *table)
{
    struct progress *progress = &table->planned->progress;

    if (progress->owes_search && TAILQ_EMPTY(&table->segments)) {
        doubts_raise(session, table, "a foreign-key cascade during its load")->is_blind = true;
        progress->owes_search = false;
    }
    if (!table->doubts)
        return false;
    table->doubts->pages[table->doubts->page_count - 1].is_awaited |= table->news != NULL;
    ask_for_round(session, table);
    return true;
}

void mender_attach(struct session *session, struct table *table)
{
    if (table->doubts && !TAILQ_EMPTY(&table->segments))
        table->doubts->sink_has_no_rows = false;
    if (table->doubts && !doubts_take_shape(session, table->doubts))
        table_ask_reload(session, table, "its key was changed while rows waited to be read again",
                         RELOAD_AT_ONCE);
    /* The changes that its rows are ahead by must all be in its next commit. */
    if (!table->doubts && progress_is_ahead(&table->planned->progress))
        doubts_raise(session, table, NULL);
}

bool mender_prepare_reshaping(struct session *session, struct table *table, struct error *err)
{
    table_flush(session, table);

    struct doubts *doubts = table->doubts;

    if (doubts) {
        doubts_reduce_to_keys(session, doubts);
        writer_wait_for_lane(table->lane);
        doubts->sink_has_no_rows |= table->has_commit && !writer_is_uncommitted(table->lane);
    }
    return (doubts && doubts->sink_has_no_rows) ||
           error_set(err, ERROR_TABLE, "it was altered while rows waited to be read again");
}

bool mender_holds_loads(const struct table *table)
{
    return table->doubts && table->doubts->holds_loads;
}

bool mender_owes_commit(const struct table *table)
{
    for (size_t i = 0; table->doubts && i < table->doubts->page_count; i++) {
        if (table->doubts->pages[i].is_awaited)
            return true;
    }
    return false;
}

void mender_let_go(struct table *table)
{
    if (table->doubts)
        table->doubts->calls_round_off = true;
}

void mender_forget(struct session *session, struct table *table)
{
    if (table->doubts && session->phase != SESSION_CLOSED)
        cascades_forget(session->cascades, table);
    if (table->doubts)
        doubts_drop(table->doubts);
    position_free(&table->planned->progress.ahead);
    table->planned->progress.ahead = (struct position){0};
    table->planned->progress.owes_search = false;
    table->mended_in_phase = 0;
}
