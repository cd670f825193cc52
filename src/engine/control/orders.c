#include "engine/control/orders.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "engine/load/reload.h"
#include "engine/mender/mender.h"
#include "engine/merge/landing.h"
#include "engine/roster.h"
#include "engine/salvage.h"
#include "engine/table.h"

#define POLL_MS 100
#define IS_PAUSED "the pipeline is paused; resume it first"

struct order {
    struct request request;
    struct buf answer;
    bool has_failed;
    bool is_settled;
};

struct orders {
    struct session *session;
    struct requests *requests;
    struct order *open;
    size_t count;
    int64_t poll_at_ms;
};

struct orders *orders_new(struct session *session, struct requests *requests)
{
    struct orders *orders = xcalloc(1, sizeof *orders);

    orders->session = session;
    orders->requests = requests;
    requests_put_back(requests);
    return orders;
}

static void release(struct order *order)
{
    request_free(&order->request);
    buf_free(&order->answer);
}

void orders_free(struct orders *orders)
{
    for (size_t i = 0; i < orders->count; i++)
        release(&orders->open[i]);
    free(orders->open);
    free(orders);
}

static void settle(struct order *order, bool is_done, const char *answer)
{
    buf_append_text(&order->answer, answer);
    order->has_failed |= !is_done;
    order->is_settled = true;
}

/* NULL if it names none, or one that the session lacks. */
static struct table *named_table(const struct session *session, const struct request *request)
{
    return request->table ? roster_find(session, request->database, request->table) : NULL;
}

static bool covers(const struct session *session, const struct request *request,
                   const struct table *table)
{
    return !request->table || table == named_table(session, request);
}

static void set_controls(struct session *session, struct order *order)
{
    const struct request *request = &order->request;
    struct controls *controls = session->controls;

    if (request->kind == REQUEST_LIMIT)
        controls->rows_per_second = request->number;
    else
        controls->is_paused = request->kind == REQUEST_PAUSE;
    pthread_cond_broadcast(&session->changed);
    if (request->kind != REQUEST_LIMIT) {
        buf_append_text(&order->answer, controls->is_paused ? "paused" : "resumed");
    } else if (request->number > 0) {
        buf_append_text(&order->answer, "loads are limited to ");
        units_append_things(&order->answer, (uint64_t)request->number, "row");
        buf_append_text(&order->answer, " a second");
    } else {
        buf_append_text(&order->answer, "loads run at full speed");
    }
    log_info("%s", buf_text(&order->answer));
    order->is_settled = request->kind != REQUEST_PAUSE;
}

/* A table that is not live is reloaded anyway, or else blocked. */
static void begin_reread(struct session *session, struct table *table, struct order *order)
{
    struct error err;

    if (table->state == TABLE_LIVE &&
        !mender_take_request(session, table, buf_span(&order->request.keys), &err))
        settle(order, false, err.message);
}

static void begin_repair(struct session *session, struct order *order)
{
    const struct request *request = &order->request;
    struct table *table = named_table(session, request);

    if (session->controls->is_paused)
        settle(order, false, IS_PAUSED);
    else if (table && request->kind == REQUEST_REREAD)
        begin_reread(session, table, order);
    else if (table && !salvage_is_only_way(session, table))
        table_ask_reload(session, table, "a resync was asked for", RELOAD_AT_ONCE);
    else if (!table && request->table)
        roster_welcome(session, request->database, request->table, "", 0);
}

static void begin_commit(struct session *session, struct order *order)
{
    const struct request *request = &order->request;
    struct table *table = named_table(session, request);

    if (session->controls->is_paused) {
        settle(order, false, IS_PAUSED);
    } else if (table && table->state == TABLE_LIVE && table->has_commit) {
        table->needs_commit = true;
        table_checkpoint(session, table);
    }
}

static void begin(struct session *session, struct order *order)
{
    const struct request *request = &order->request;

    if (request->kind == REQUEST_RESYNC || request->kind == REQUEST_REREAD)
        begin_repair(session, order);
    else if (request->kind == REQUEST_COMMIT)
        begin_commit(session, order);
    else if (request->kind != REQUEST_COMPACT)
        set_controls(session, order);
    /* Upkeep, too, needs a table with nothing uncommitted. */
    for (size_t i = 0; (request->kind == REQUEST_PAUSE || request->kind == REQUEST_COMPACT) &&
                       i < session->table_count;
         i++) {
        struct table *table = session->tables[i];

        if (!covers(session, request, table))
            continue;
        table_checkpoint(session, table);
        if (request->kind == REQUEST_COMPACT && table->state == TABLE_LIVE)
            keeper_aim(table->ward, UPKEEP_TIDY);
    }
}

static bool has_commit_waiting(const struct session *session, const struct table *table)
{
    return table->lane && table->state == TABLE_LIVE &&
           (writer_has_commit_waiting(table->lane) || writer_has_failed(table->lane) ||
            landing_is_behind(session->plan->lake, session->pipeline, table->planned->label));
}

static void check_commits(struct session *session, struct order *order)
{
    order->is_settled = true;
    for (size_t i = 0; i < session->table_count; i++)
        order->is_settled &= !has_commit_waiting(session, session->tables[i]);
}

static void check_compaction(struct session *session, struct order *order)
{
    struct buf *answer = &order->answer;

    order->is_settled = true;
    for (size_t i = 0; order->is_settled && i < session->table_count; i++) {
        const struct table *table = session->tables[i];

        if (table->state == TABLE_LIVE && covers(session, &order->request, table))
            order->is_settled = keeper_has_reached_aim(table->ward, answer, &order->has_failed);
    }
    if (!order->is_settled)
        answer->len = 0;
    else if (answer->len == 0)
        buf_append_text(answer, "nothing to do");
    else
        answer->len -= strlen("; ");
}

static void check_repair(struct session *session, struct order *order)
{
    const struct request *request = &order->request;
    const struct table *table = named_table(session, request);
    const struct progress *progress = table ? &table->planned->progress : NULL;

    if (!table || table->state == TABLE_GONE) {
        settle(order, false, "the source has no such table, or this pipeline does not sync it");
    } else if (progress->blocked_reason) {
        if (request->kind != REQUEST_RESYNC || !salvage_ask(session, table, request->id))
            settle(order, false, progress->blocked_reason);
    } else if (table->state == TABLE_LIVE && TAILQ_EMPTY(&table->segments) &&
               !mender_owes_commit(table) && !has_commit_waiting(session, table)) {
        settle(order, true, request->kind == REQUEST_REREAD ? "read again" : "reloaded ");
        if (request->kind == REQUEST_RESYNC)
            units_append_things(&order->answer, progress->tally.rows_loaded, "row");
    }
}

static void check(struct session *session, struct order *order)
{
    enum request_kind kind = order->request.kind;

    if (kind == REQUEST_PAUSE || kind == REQUEST_COMMIT)
        check_commits(session, order);
    else if (kind == REQUEST_COMPACT)
        check_compaction(session, order);
    else
        check_repair(session, order);
}

void orders_answer_settled(struct orders *orders)
{
    struct session *session = orders->session;

    for (size_t i = orders->count; i-- > 0;) {
        struct order *order = &orders->open[i];

        if (!order->is_settled && !session->has_failed)
            check(session, order);
        if (!order->is_settled)
            continue;
        pthread_mutex_unlock(&session->lock);
        requests_answer(orders->requests, order->request.id, !order->has_failed,
                        buf_text(&order->answer));
        pthread_mutex_lock(&session->lock);
        release(order);
        *order = orders->open[--orders->count];
    }
}

/* A run for a few tables leaves the others' orders to the next. */
static bool is_ours(const struct session *session, const struct request *request)
{
    return !request->table ||
           !pipeline_selects(session->pipeline, request->database, request->table) ||
           plan_selects(session->plan, session->pipeline, request->database, request->table);
}

void orders_serve(struct orders *orders)
{
    struct session *session = orders->session;

    if (clock_steady_ms() < orders->poll_at_ms)
        return;
    orders->poll_at_ms = clock_steady_ms() + POLL_MS;
    for (bool is_taken = true; is_taken;) {
        struct request request = {0};

        pthread_mutex_unlock(&session->lock);
        is_taken = requests_take(orders->requests, &request);
        pthread_mutex_lock(&session->lock);
        if (!is_taken || session->has_failed || !is_ours(session, &request)) {
            request_free(&request);
            continue;
        }
        *ARRAY_PUSH(orders->open, orders->count) = (struct order){.request = request};
        begin(session, &orders->open[orders->count - 1]);
    }
    orders_answer_settled(orders);
}
