#include "engine/evolve/alter.h"

#include <time.h>

#include "base/alloc.h"
#include "engine/evolve/evolution.h"
#include "engine/load/carry.h"
#include "engine/load/reload.h"
#include "engine/load/segment.h"
#include "engine/memory.h"
#include "engine/mender/mender.h"
#include "engine/table.h"
#include "engine/transform/transformer.h"
#include "lake/reshape.h"

struct change {
    struct session *session;
    struct table *table;
    const struct table_definition *after;
    const struct alteration *alteration;
    const struct shadow *swapped;
    struct evolution evolution;
    char *tag;
};

bool alter_check_allowed(struct session *session, const struct table *table, const char *change,
                         struct error *err)
{
    if (session->pipeline->schema_behavior != BEHAVIOR_EXCEPTION || !change[0])
        return true;
    error_format(err, ERROR_FAILED,
                 "%s has changed (%s), and schema.change.behavior is exception; set it to lenient "
                 "or evolve to go on",
                 table->planned->label, change);
    session->is_at_boundary = !session->has_failed;
    session_fail(session, err);
    return false;
}

/* The name follows from the snapshot, so a crash before the change leaves no second tag. */
bool alter_tag(const struct planned_table *planned, const char *occasion, char **tag,
               struct error *err)
{
    struct sink_facts facts = sink_facts(planned->sink);
    time_t seconds = facts.stats.committed_at_ms / 1000;
    char when[sizeof "20240131-235959"] = "";
    struct tm parts;

    if (facts.stats.data_files == 0)
        return true;
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", gmtime_r(&seconds, &parts));
    *tag = xasprintf(
        "before-%s-%s-%04x", occasion, when,
        (unsigned)(dossier_hash(facts.committed.progress ? facts.committed.progress : "") >> 48));
    return sink_tag(planned->sink, *tag, TAG_KEEP_MS, err);
}

/* Leaves the sink to us, with all before the statement committed, or else to be read again. */
static bool settle(struct session *session, struct table *table, struct error *err)
{
    table->needs_commit |= !table->has_commit;
    table_checkpoint(session, table);
    if (table->doubts && !mender_prepare_reshaping(session, table, err))
        return false;
    if (table->state != TABLE_LIVE)
        return error_set(err, ERROR_TABLE, "its changes did not fit the lake table");
    return table_detach(session, table, err);
}

static size_t find_heir(const struct alteration *alteration, size_t column)
{
    size_t heir = 0;

    while (heir < alteration->column_count && alteration->columns[heir].origin != column)
        heir++;
    return heir;
}

static bool sorts_alike(const struct source_column *a, const struct source_column *b)
{
    bool is_by_value = a->parsed.kind == COLUMN_INTEGER || a->parsed.kind == COLUMN_DECIMAL ||
                       a->parsed.kind == COLUMN_VARCHAR;

    return a->parsed.kind == b->parsed.kind && (is_by_value || strcmp(a->type, b->type) == 0) &&
           !b->nullable && source_column_same_collation(a, b);
}

static bool leads_order(const struct source_index *index, const struct source_index *order)
{
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];

        if (i == order->part_count || part->column != order->parts[i].column ||
            part->descending != order->parts[i].descending ||
            part->is_prefix != order->parts[i].is_prefix)
            return false;
    }
    return index->part_count > 0;
}

/* Whether the ranges that are still to be loaded mean the same after the change. */
static bool follow_order(const struct change *change, struct source_index *order)
{
    const struct table_definition *before = &change->table->planned->dossier.definition,
                                  *after = change->after;
    const struct source_index *index = &after->key;

    for (size_t i = 0; i < order->part_count; i++) {
        size_t heir = find_heir(change->alteration, order->parts[i].column);

        if (heir == after->column_count ||
            change->alteration->columns[heir].values != VALUES_KEPT ||
            !sorts_alike(&before->columns[order->parts[i].column], &after->columns[heir]))
            return false;
        order->parts[i].column = heir;
    }
    for (size_t i = 0; i < after->key.part_count; i++) {
        if (!source_index_has(order, after->key.parts[i].column))
            return false;
    }
    for (size_t i = 0; i < after->index_count && !leads_order(index, order); i++)
        index = &after->indexes[i];
    free(order->name);
    order->name = xstrdup(index->name);
    return leads_order(index, order);
}

static bool leaves_shape_alone(const struct change *change)
{
    const struct table_definition *before = &change->table->planned->dossier.definition;

    return !change->swapped && evolution_keeps_rows(before, change->after, change->alteration) &&
           definition_same_key(before, change->after);
}

static bool prepare_carry(const struct change *change, const struct shape *shape, bool rebuilds,
                          struct carry **carry, struct error *err)
{
    const struct pipeline *pipeline = change->session->pipeline;
    const struct planned_table *planned = change->table->planned;
    struct schema digested = {0};

    if (!rebuilds && !change->swapped)
        return true;
    if (!carry_new(planned->sink, &planned->shape->lake, &shape->lake, change->evolution.fills,
                   memory_for_each_loader(pipeline), carry, err))
        return false;
    if (rebuilds)
        carry_write(*carry);

    bool ok = !change->swapped || (definition_map(&change->swapped->definition, &pipeline->source,
                                                  NULL, &digested, err) &&
                                   carry_prove(*carry, change->swapped, &digested, err));

    schema_free(&digested);
    return ok;
}

static bool reshape(struct change *change, struct error *err)
{
    struct session *session = change->session;
    struct table *table = change->table;
    struct planned_table *planned = table->planned;
    struct shape *shape = NULL;
    struct carry *carry = NULL;
    bool ok = shape_new(change->after, &session->pipeline->source, &change->evolution.lake, &shape,
                        err) &&
              settle(session, table, err) &&
              (!change->evolution.is_destructive || alter_tag(planned, "alter", &change->tag, err));
    bool changes_values =
        ok && change->evolution.changes_values &&
        !transformer_ignores(planned->sink, &shape->lake, change->evolution.fills);
    bool rebuilds = ok && (changes_values || !sink_can_evolve(planned->sink, &shape->lake));

    ok = ok && prepare_carry(change, shape, rebuilds, &carry, err) &&
         (rebuilds ? sink_replace(planned->sink, &shape->lake, planned->size, err)
                   : sink_evolve(planned->sink, &shape->lake, err));
    if (ok) {
        struct shape *old = planned->shape;

        planned->shape = shape;
        shape = old;
        table->holds_commits = carry != NULL;
    }
    if (ok && carry)
        segment_add_carry(session, table, carry);
    else
        carry_free(carry);
    shape_free(shape);
    return ok;
}

/* An ERROR_TABLE says why the table has to be reloaded. */
static bool follow_live(struct change *change, bool *is_reshaped, struct error *err)
{
    struct table *table = change->table;
    struct progress *progress = &table->planned->progress;
    const char *rows_changed_by = change->alteration->rows_changed_by;
    bool is_loading = table_is_loading(table);
    struct source_index order = {0};

    if (rows_changed_by)
        return error_set(err, ERROR_TABLE, "%s changed its rows, which the binlog does not show",
                         rows_changed_by);
    if (change->evolution.unknown_column)
        return error_set(err, ERROR_TABLE,
                         "only the source knows what a schema change left in column %s",
                         change->evolution.unknown_column);
    if (change->after->key.part_count == 0)
        return error_set(err, ERROR_TABLE, "its key was dropped");
    if (change->swapped && table->doubts)
        return error_set(err, ERROR_TABLE, "it was swapped while rows waited to be read again");
    *is_reshaped = !leaves_shape_alone(change);
    if (is_loading)
        source_index_copy(&order, &progress->order);

    bool ok = !(*is_reshaped && table->holds_commits) &&
              !(is_loading && (change->swapped || !follow_order(change, &order)));

    ok = ok ? !*is_reshaped || reshape(change, err)
            : error_set(err, ERROR_TABLE, "it was altered while it was being loaded");
    source_index_free(ok ? &progress->order : &order);
    if (ok)
        progress->order = order;
    return ok;
}

static void record(struct change *change)
{
    struct table *table = change->table;
    const char *description = buf_text(&change->evolution.description);
    const struct shadow *swapped = change->swapped;
    char *text = swapped ? xasprintf("swapped with %s%s%s", swapped->name,
                                     description[0] ? ": " : "", description)
                         : xstrdup(description);

    if (text[0]) {
        history_add(&table->planned->dossier.history,
                    swapped ? HAPPENING_ONLINE_CHANGE : HAPPENING_SCHEMA_CHANGE, text, change->tag);
        free(table->news);
        table->news = xstrdup(text);
    }
    free(text);
}

static void reload_after(struct session *session, struct table *table, struct error *err,
                         const struct place *place, enum reload_urgency urgency)
{
    if (err->kind == ERROR_TABLE || err->kind == ERROR_TRANSIENT)
        table_ask_reload_at(session, table, err->message, place, urgency);
    else
        table_fail(session, table, err);
}

void alter_table(struct session *session, struct table *table, struct table_definition *after,
                 const struct alteration *alteration, const struct shadow *swapped,
                 const struct place *place)
{
    struct planned_table *planned = table->planned;
    struct change change = {.session = session,
                            .table = table,
                            .after = after,
                            .alteration = alteration,
                            .swapped = swapped};
    bool is_reshaped = false;
    struct error err;

    evolution_plan(session->pipeline, &planned->dossier.definition,
                   table->state == TABLE_LIVE ? &planned->shape->lake : &planned->next_schema,
                   after, alteration, &change.evolution);
    if (alter_check_allowed(session, table, buf_text(&change.evolution.description), &err)) {
        if (table->state == TABLE_LIVE && !follow_live(&change, &is_reshaped, &err))
            reload_after(session, table, &err, place,
                         alteration->rows_changed_by ? RELOAD_PACED : RELOAD_AT_ONCE);
        if (table->state != TABLE_LIVE) {
            schema_free(&planned->next_schema);
            schema_copy(&planned->next_schema, &change.evolution.lake);
        }
        record(&change);
        table_set_definition(session, table, after);
        table->needs_commit_at_once |= is_reshaped;
        if (table->state == TABLE_LIVE && is_reshaped && !table_attach(session, table, true, &err))
            table_fail(session, table, &err);
    }
    definition_free(after);
    evolution_free(&change.evolution);
    free(change.tag);
}

void alter_truncate(struct session *session, struct table *table, const struct place *place)
{
    struct planned_table *planned = table->planned;
    char *tag = NULL;
    struct error err;

    if (!alter_check_allowed(session, table, "truncated", &err) || table->state != TABLE_LIVE ||
        !pipeline_follows(session->pipeline, CHANGES_TRUNCATE))
        return;
    if (table->holds_commits) {
        table_ask_reload_at(session, table, "it was truncated while it was being loaded", place,
                            RELOAD_AT_ONCE);
    } else if (settle(session, table, &err) && alter_tag(planned, "truncate", &tag, &err) &&
               sink_replace(planned->sink, &planned->shape->lake, planned->size, &err) &&
               table_attach(session, table, true, &err)) {
        mender_forget(session, table);
        if (table_is_loading(table))
            reload_finish(table);
        segments_remove_all(session, table);
        history_add(&planned->dossier.history, HAPPENING_TRUNCATE, "truncated", tag);
        table_note_dossier(session, table);
        table->needs_commit_at_once = true;
    } else {
        reload_after(session, table, &err, place, RELOAD_PACED);
    }
    free(tag);
}
