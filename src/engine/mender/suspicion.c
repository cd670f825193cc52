#include "engine/mender/suspicion.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "engine/load/reload.h"
#include "engine/roster.h"
#include "engine/table.h"
#include "mysql/value_literal.h"

/* How well the rows that a delete has taken from a table can be told. */
enum trace {
    TRACE_NONE, /* It has taken none. */
    TRACE_IN_LAKE,
    TRACE_LOST,
};

struct spreading {
    const struct suspicion *suspicion;
    uint8_t *traces; /* For each relative. */
    const struct relative **due;
    size_t due_count;
};

struct table *suspicion_table(const struct session *session, const struct relative *relative)
{
    struct table *table =
        relative->is_synced ? roster_find(session, relative->database, relative->name) : NULL;

    return table && table->state == TABLE_LIVE ? table : NULL;
}

static struct table *due_table(const struct suspicion *suspicion, const struct relative *relative)
{
    struct table *table = suspicion_table(suspicion->session, relative);

    return table && (!suspicion->step || table_is_due(table, suspicion->step)) ? table : NULL;
}

static struct page *raise_doubt(const struct suspicion *suspicion, struct table *table)
{
    struct page *page = doubts_raise(suspicion->session, table, suspicion->reason);

    page->has_cascades = true;
    return page;
}

/* A table that is loading need not be exact yet, so it is searched just once, at the end. */
static void blind(const struct suspicion *suspicion, const struct relative *relative)
{
    struct table *table = due_table(suspicion, relative);

    if (table && table_is_loading(table))
        table->planned->progress.owes_search = true;
    else if (table)
        raise_doubt(suspicion, table)->is_blind = true;
}

/* Whether its lake rows and held changes have all the rows that it had just before the step. */
static bool has_old_rows(const struct suspicion *suspicion, const struct relative *relative)
{
    const struct table *table = due_table(suspicion, relative);
    const struct progress *progress = table ? &table->planned->progress : NULL;

    return table && !table_is_loading(table) &&
           !(progress_is_ahead(progress) && position_has(&progress->ahead, suspicion->step));
}

static void reach(struct spreading *spreading, const struct relative *relative, bool is_traced)
{
    enum trace trace =
        is_traced && has_old_rows(spreading->suspicion, relative) ? TRACE_IN_LAKE : TRACE_LOST;

    if (spreading->traces[relative->number] >= trace)
        return;
    spreading->traces[relative->number] = (uint8_t)trace;
    *ARRAY_PUSH(spreading->due, spreading->due_count) = relative;
}

static void pass_delete(struct spreading *spreading, const struct link *link)
{
    const struct suspicion *suspicion = spreading->suspicion;
    struct table *table = due_table(suspicion, link->child);
    bool is_traced =
        spreading->traces[link->parent->number] == TRACE_IN_LAKE && link->pairing.part_count > 0;

    if (!is_traced)
        blind(suspicion, link->child);
    else if (table)
        raise_doubt(suspicion, table)->awaits_parents = true;
    if (link->deletes)
        reach(spreading, link->child, is_traced);
}

/* From a table that may have lost rows to all its descendants. */
static void spread(const struct suspicion *suspicion, const struct relative *from, bool is_traced)
{
    struct spreading spreading = {.suspicion = suspicion};

    if (from->to_children.count == 0)
        return;
    spreading.traces = xcalloc(suspicion->family->count, 1);
    reach(&spreading, from, is_traced);
    for (size_t i = 0; i < spreading.due_count; i++) {
        const struct links *links = &spreading.due[i]->to_children;

        for (size_t j = 0; j < links->count; j++) {
            if (link_is_indirect(links->items[j]))
                pass_delete(&spreading, links->items[j]);
        }
    }
    free(spreading.traces);
    free((void *)spreading.due);
}

void suspect_table(const struct suspicion *suspicion, const struct relative *relative)
{
    blind(suspicion, relative);
    spread(suspicion, relative, false);
}

void suspect_link(const struct suspicion *suspicion, const struct link *link, bool may_move_keys)
{
    struct table *table = due_table(suspicion, link->child);

    if (table && link->moves_key && may_move_keys) {
        char *cause = xasprintf("%s may have changed its keys to values that the binlog lacks",
                                suspicion->reason);

        table_ask_reload_at(suspicion->session, table, cause, suspicion->step->end, RELOAD_PACED);
        free(cause);
    }
    blind(suspicion, link->child);
    if (link->deletes)
        spread(suspicion, link->child, false);
}

/* Gives false if a value is unclear. */
static bool append_hashes(const struct pairing *pairing, const struct batch *rows,
                          struct buf *hashes)
{
    struct hashed hashed = {0};
    bool is_clear = true;

    pairing_hash(pairing, KIN_PARENT, rows, &hashed);
    for (size_t row = 0; row < rows->count; row++) {
        is_clear &= hashed.clarities[row] != CLARITY_UNCLEAR;
        if (hashed.clarities[row] == CLARITY_CLEAR)
            buf_append_le(hashes, hashed.hashes[row], sizeof(uint64_t));
    }
    hashed_free(&hashed);
    return is_clear;
}

/* A value that the image lacks is left out of its condition, which then finds more rows. */
static void append_arrivals(const struct pairing *pairing, const struct batch *rows,
                            struct buf *out)
{
    for (size_t row = 0; row < rows->count; row++) {
        size_t start = out->len;

        for (size_t i = 0; i < pairing->part_count; i++) {
            const struct source_column *const *columns = pairing->parts[i].columns;
            size_t mark = out->len;

            buf_append_text(out, mark > start ? " AND " : "");
            sql_append_name(out, columns[KIN_CHILD]->name);
            buf_append_text(out, " = ");
            if (!value_literal_append(columns[KIN_CHILD], rows,
                                      schema_find(rows->schema, columns[KIN_PARENT]->name), row,
                                      out))
                out->len = mark;
        }
        if (out->len > start)
            buf_append_byte(out, '\0');
    }
}

void suspect_values(const struct suspicion *suspicion, const struct link *link,
                    const struct batch *before, const struct batch *after)
{
    struct table *table = due_table(suspicion, link->child);
    struct buf hashes = {0};
    bool is_clear = before && append_hashes(&link->pairing, before, &hashes) &&
                    (!after || append_hashes(&link->pairing, after, &hashes));

    if (table && (hashes.len > 0 || (after && link->moves_key))) {
        raise_doubt(suspicion, table);
        buf_append(&table->doubts->notes.suspects, hashes.data, hashes.len);
        if (after && link->moves_key)
            append_arrivals(&link->pairing, after, &table->doubts->notes.arrivals);
        doubts_tidy(table->doubts);
    }
    if (!is_clear)
        suspect_link(suspicion, link, false);
    else if (link->deletes && hashes.len > 0)
        spread(suspicion, link->child, true);
    buf_free(&hashes);
}
