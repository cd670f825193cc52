#include "engine/metrics/meter.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "base/utf8.h"
#include "engine/roster.h"
#include "engine/table.h"

#define SAMPLE_MS 200
#define LOG_LOAD_MS 10000
#define LOG_STREAM_MS 60000
#define BAR_WIDTH 20
#define TABLE_BARS 8

struct totals {
    uint64_t rows;
    uint64_t rows_left;
    uint64_t changes;
    size_t tables_loading;
};

static uint64_t rows_left(const struct table *table, uint64_t rows)
{
    return load_rows_left(rows, table->planned->progress.rows_expected);
}

static struct totals add_up(const struct session *session)
{
    struct totals totals = {0};

    for (size_t i = 0; i < session->table_count; i++) {
        const struct table *table = session->tables[i];
        struct tally tally = table_live_tally(table);

        totals.rows += tally.rows_loaded;
        totals.changes += tally.changes;
        if (table_is_loading(table)) {
            totals.tables_loading++;
            totals.rows_left += rows_left(table, tally.rows_loaded);
        }
    }
    return totals;
}

static void append_percent(struct buf *out, uint64_t done, uint64_t total, bool with_bar)
{
    double share = total > 0 ? (double)done / (double)total : 0;

    if (with_bar) {
        buf_append_byte(out, '[');
        for (int i = 0; i < BAR_WIDTH; i++)
            buf_append_byte(out, i < (int)(share * BAR_WIDTH) ? '#' : '.');
        buf_append_text(out, "] ");
    }
    buf_printf(out, with_bar ? "%2d%% " : "%d%%, ", (int)(share * 100));
}

static void append_share(struct buf *out, uint64_t rows, uint64_t left, bool with_bar)
{
    append_percent(out, rows, rows + left, with_bar);
    units_append_things(out, rows, "row");
}

void meter_append_upkeep(struct buf *out, struct keeper_progress progress, bool with_bar)
{
    append_percent(out, progress.bytes_done, progress.bytes_total, with_bar);
    units_append_bytes(out, progress.bytes_done);
    buf_append_text(out, " of ");
    units_append_bytes(out, progress.bytes_total);
    buf_append_text(out, " begun");
}

static void append_load(struct buf *out, const struct meter *meter, const struct totals *totals)
{
    append_share(out, totals->rows, totals->rows_left, meter->on_terminal);
    buf_append_text(out, ", ");
    units_append_count(out, (uint64_t)meter->rows.per_second);
    buf_append_text(out, " rows/s");
    if (meter->rows.per_second >= 1) {
        buf_append_text(out, ", ");
        units_append_duration(out,
                              (int64_t)((double)totals->rows_left * 1000 / meter->rows.per_second));
        buf_append_text(out, " left");
    }
}

static void append_stream(struct buf *out, const struct meter *meter, const struct session *session)
{
    size_t blocked = roster_count(session, TABLE_BLOCKED);
    size_t tasks = keeper_progress(session->keeper).running;

    if (session->lag_ms < 0) {
        buf_append_text(out, session->controls->is_paused ? "paused" : "binlog: connecting");
    } else {
        buf_append_text(out, "binlog: ");
        units_append_things(out, meter->changes.count, "change");
        buf_append_text(out, ", ");
        units_append_count(out, (uint64_t)meter->changes.per_second);
        buf_append_text(out, "/s, lag ");
        units_append_duration(out, session->lag_ms);
    }
    if (tasks > 0)
        buf_printf(out, ", %zu compaction%s running", tasks, tasks == 1 ? "" : "s");
    if (blocked > 0)
        buf_printf(out, ", %zu of %zu tables blocked", blocked, session->table_count);
}

static void draw(const struct meter *meter, const struct session *session,
                 const struct totals *totals)
{
    struct buf out = {0};
    size_t bars = 0;

    for (size_t i = 0; i < session->table_count && bars < TABLE_BARS; i++) {
        const struct table *table = session->tables[i];
        uint64_t rows = table_live_tally(table).rows_loaded;

        if (!table_is_loading(table) || rows == 0)
            continue;
        append_share(&out, rows, rows_left(table, rows), true);
        buf_append_text(&out, "  ");
        utf8_append_printable(&out, span_of_text(table->planned->label));
        buf_append_byte(&out, '\n');
        bars++;
    }
    if (totals->tables_loading > 0) {
        append_load(&out, meter, totals);
        buf_append_text(&out, "  (all)\n");
    }
    append_stream(&out, meter, session);
    buf_append_byte(&out, '\n');
    log_set_footer(buf_text(&out));
    buf_free(&out);
}

static void log_if_due(struct meter *meter, const struct session *session,
                       const struct totals *totals)
{
    bool is_loading = totals->tables_loading > 0;
    struct buf line = {0};

    if (meter->sampled_at_ms - meter->logged_at_ms < (is_loading ? LOG_LOAD_MS : LOG_STREAM_MS) ||
        (!is_loading && totals->changes == meter->logged_changes))
        return;
    if (is_loading) {
        buf_printf(&line, "loading %zu of %zu tables: ", totals->tables_loading,
                   session->table_count);
        append_load(&line, meter, totals);
        buf_append_text(&line, "; ");
    }
    append_stream(&line, meter, session);
    log_progress("%s", buf_text(&line));
    buf_free(&line);
    meter->logged_at_ms = meter->sampled_at_ms;
    meter->logged_changes = totals->changes;
}

void meter_start(struct meter *meter, const struct session *session)
{
    struct totals totals = add_up(session);

    *meter = (struct meter){.on_terminal = log_is_on_terminal(),
                            .sampled_at_ms = clock_steady_ms(),
                            .logged_at_ms = clock_steady_ms(),
                            .logged_changes = totals.changes,
                            .rows.count = totals.rows,
                            .changes.count = totals.changes};
}

void meter_update(struct meter *meter, const struct session *session)
{
    int64_t elapsed_ms = clock_steady_ms() - meter->sampled_at_ms;

    if (elapsed_ms < SAMPLE_MS)
        return;

    struct totals totals = add_up(session);

    meter->sampled_at_ms += elapsed_ms;
    rate_update(&meter->rows, totals.rows, elapsed_ms);
    rate_update(&meter->changes, totals.changes, elapsed_ms);
    if (meter->on_terminal)
        draw(meter, session, &totals);
    else
        log_if_due(meter, session, &totals);
}

void meter_stop(const struct meter *meter)
{
    if (meter->on_terminal)
        log_set_footer("");
}
