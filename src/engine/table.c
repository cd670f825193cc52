#include "engine/table.h"

#include "base/alloc.h"
#include "engine/evolve/shadows.h"
#include "engine/load/kept_values.h"
#include "engine/load/reload.h"
#include "engine/load/segment.h"
#include "engine/memory.h"
#include "engine/mender/doubts.h"
#include "engine/mender/mender.h"
#include "engine/transform/transformer.h"

static bool check_pivotal_columns(const struct planned_table *planned, struct error *err)
{
    const struct strings *names = transformer_pivotal_columns(planned->sink);

    for (size_t i = 0; names && i < names->count; i++) {
        if (schema_find(&planned->shape->decoded, names->items[i]) ==
            planned->shape->decoded.field_count)
            return error_set(err, ERROR_TABLE,
                             "its transform needs column %s, which the source no longer has; "
                             "change the transform",
                             names->items[i]);
    }
    return true;
}

static bool shape_before_images(struct table *table, struct error *err)
{
    const struct shape *shape = table->planned->shape;
    const struct schema *removed = sink_facts(table->planned->sink).removed_schema;

    table->removed_schema = removed;
    table->removed_fills = xcalloc(removed->field_count, sizeof *table->removed_fills);
    for (size_t i = 0; i < removed->field_count; i++) {
        size_t column = schema_find_id(&shape->decoded, removed->fields[i].id);

        if (column == shape->decoded.field_count && transformer_is_in(table->planned->sink))
            continue; /* It is not pivotal, so NULL will do. */
        if (column == shape->decoded.field_count)
            return error_set(err, ERROR_TABLE,
                             "its lake table is partitioned by %s, which the source no longer has; "
                             "change sink.partition.key and move the lake table away",
                             removed->fields[i].name);
        table->removed_fills[i] =
            (struct fill){.kind = FILL_FIELD, .field = table->removed_decoded.field_count};
        schema_add_field(&table->removed_decoded, shape->decoded.fields[column]);
    }
    for (size_t i = 0; i < removed->key_count; i++)
        schema_add_key(&table->removed_decoded, removed->key[i]);
    return true;
}

static void renew_decoder(struct session *session, struct table *table)
{
    struct planned_table *planned = table->planned;

    decoder_free(table->decoder);
    table->decoder = decoder_new(&planned->dossier.definition, &planned->shape->decoded,
                                 session->plan->charsets);
}

bool table_attach(struct session *session, struct table *table, bool is_reshaped, struct error *err)
{
    struct planned_table *planned = table->planned;
    struct progress *progress = &planned->progress;

    shape_take_ids(planned->shape);
    if (!check_pivotal_columns(planned, err) || !shape_before_images(table, err))
        return false;
    renew_decoder(session, table);
    table->lane = writer_add_lane(session->writer, planned->sink, planned->label);
    if (is_reshaped)
        writer_expect_commit(table->lane);
    table->ward = keeper_add(session->keeper, table->lane, planned->sink, planned->label);
    table->state = TABLE_LIVE;
    atomic_fetch_add(&session->roster_version, 1);
    for (size_t i = 0; i < progress->range_count; i++)
        segment_add_rows(session, table, NULL, progress->ranges[i]);
    progress->range_count = 0;
    mender_attach(session, table);
    return true;
}

struct shape *table_copy_shape(const struct session *session, const struct table *table)
{
    const struct planned_table *planned = table->planned;
    struct shape *shape;
    struct error ignored;

    if (!shape_new(&planned->dossier.definition, &session->pipeline->source, &planned->shape->lake,
                   &shape, &ignored))
        abort(); /* Its own shape was made of the same. */
    return shape;
}

static struct changes *take_changes(struct session *session, struct table *table)
{
    struct changes *changes = table->changes;

    session->changes_bytes -= table->changes_bytes;
    table->changes = NULL;
    table->changes_bytes = 0;
    return changes;
}

void table_drop_changes(struct session *session, struct table *table)
{
    changes_free(take_changes(session, table));
}

bool table_detach(struct session *session, struct table *table, struct error *err)
{
    struct lane *lane = table->lane;

    table_drop_changes(session, table);
    decoder_free(table->decoder);
    schema_free(&table->removed_decoded);
    free(table->removed_fills);
    kept_values_free(table->kept);
    table->decoder = NULL;
    table->removed_fills = NULL;
    table->kept = NULL;
    table->lane = NULL;
    if (!lane)
        return true;
    keeper_remove(session->keeper, table->ward);
    table->ward = NULL;
    return writer_remove_lane(lane, err);
}

void table_note_dossier(struct session *session, struct table *table)
{
    free(table->dossier_text);
    table->dossier_text = NULL;
    table->needs_commit = table->needs_saving = true;
    shadows_drop_readers(table);
    atomic_fetch_add(&session->roster_version, 1);
}

void table_set_definition(struct session *session, struct table *table,
                          struct table_definition *definition)
{
    definition_free(&table->planned->dossier.definition);
    table->planned->dossier.definition = *definition;
    *definition = (struct table_definition){0};
    if (table->state == TABLE_LIVE && table->lane) {
        renew_decoder(session, table);
        mender_attach(session, table);
    }
    table_note_dossier(session, table);
}

/* A value that does not fit the lake is found only here, too late for an exact commit. */
void table_flush(struct session *session, struct table *table)
{
    size_t bytes = table->changes_bytes;
    struct changes *decoded = take_changes(session, table);
    struct error err;

    if (!decoded)
        return;

    const struct shape *shape = table->planned->shape;
    struct changes *changes = changes_new(&shape->lake, table->removed_schema);

    table->undo.is_lost = true;
    changes->steps = decoded->steps;
    changes->events = decoded->events;
    decoded->steps = decoded->events = (struct buf){0};
    if (projection_move(shape->fills, &decoded->added, &changes->added, &err) &&
        projection_move(table->removed_fills, &decoded->removed, &changes->removed, &err)) {
        changes_free(decoded);
        if (table->doubts)
            doubts_hold(table->doubts, changes, bytes);
        else
            writer_apply(table->lane, changes, bytes);
        return;
    }
    changes_free(decoded);
    changes_free(changes);
    table->holds_commits = true;
    table_ask_reload(session, table, err.message, RELOAD_PACED);
}

/* The largest first, since they make the largest files. */
static void make_room(struct session *session)
{
    while (session->changes_bytes > memory_for_changes(session->pipeline) / 2) {
        struct table *largest = session->tables[0];

        for (size_t i = 1; i < session->table_count; i++) {
            if (session->tables[i]->changes_bytes > largest->changes_bytes)
                largest = session->tables[i];
        }
        table_flush(session, largest);
    }
}

bool table_add_rows(struct session *session, struct table *table, const struct rows_event *event,
                    uint32_t seconds, struct error *err)
{
    struct planned_table *planned = table->planned;
    struct tally *tally = &planned->progress.tally;

    if (!table->changes)
        table->changes = changes_new(&planned->shape->decoded, &table->removed_decoded);

    struct changes *changes = table->changes;

    if (table->undo.step_number != session->step_number)
        table->undo = (struct undo_mark){.step_number = session->step_number,
                                         .added = changes->added.count,
                                         .removed = changes->removed.count,
                                         .steps = changes->steps.len,
                                         .tally = *tally};
    if (transformer_is_in(planned->sink))
        changes_begin_event(changes, seconds, event->kind == ROWS_UPDATE);
    if (!decoder_add_event(table->decoder, event, changes, &tally->changes, err))
        return decoder_lacked_values(table->decoder) &&
               mender_take_partial_rows(session, table, event, err);
    tally->zero_dates += decoder_take_zero_dates(table->decoder);
    table->needs_commit = table->needs_saving = true;

    size_t bytes = changes_cost(changes);

    session->changes_bytes += bytes - table->changes_bytes;
    table->changes_bytes = bytes;
    if (session->changes_bytes >= memory_for_changes(session->pipeline))
        make_room(session);
    return true;
}
