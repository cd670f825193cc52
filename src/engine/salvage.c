#include "engine/salvage.h"

#include "base/alloc.h"
#include "base/damage.h"
#include "base/log.h"
#include "lake/set_aside.h"

void salvage_free(struct salvage *salvage)
{
    free(salvage->fatal);
    destination_free(&salvage->pending);
    free(salvage->tried_requests);
}

void salvage_locate(const struct pipeline *pipeline, const struct planned_table *table,
                    struct error *err)
{
    struct destination to;
    struct error ignored;

    if (routing_resolve(&pipeline->routing, table->database, table->name, &to, &ignored))
        damage_locate(err, to.database, to.table);
    destination_free(&to);
}

static bool was_fatal(const struct salvage *salvage, const char *reason)
{
    for (size_t i = 0; reason && i < salvage->fatal_count; i++) {
        if (strcmp(salvage->fatal[i].message, reason) == 0)
            return true;
    }
    return false;
}

bool salvage_can_help(const struct salvage *salvage, const struct error *err)
{
    return err->is_damage && (salvage->pending.table || !was_fatal(salvage, err->message));
}

void salvage_note_failure(struct salvage *salvage, const struct error *err)
{
    if (err->is_damage && !was_fatal(salvage, err->message))
        *ARRAY_PUSH(salvage->fatal, salvage->fatal_count) = *err;
}

static void block_if_hit(struct planned_table *table, const struct pipeline *pipeline,
                         const struct error *damage)
{
    struct destination to;
    struct error ignored;

    if (routing_resolve(&pipeline->routing, table->database, table->name, &to, &ignored) &&
        damage_lies_in(damage, to.database, to.table))
        planned_table_block(table, damage);
    destination_free(&to);
}

void salvage_block_tables(const struct salvage *salvage, const struct pipeline *pipeline,
                          struct plan *plan)
{
    for (size_t i = 0; i < salvage->fatal_count; i++) {
        for (size_t j = 0; j < plan->table_count; j++) {
            if (plan->tables[j].sink && !plan->tables[j].progress.blocked_reason)
                block_if_hit(&plan->tables[j], pipeline, &salvage->fatal[i]);
        }
    }
}

void salvage_carry_out(struct salvage *salvage, const struct pipeline *pipeline)
{
    struct destination *at = &salvage->pending;
    struct lake_options options = {.config = &pipeline->sink, .spill_folder = pipeline->state_dir};
    struct lake *lake = NULL;
    struct buf where = {0};
    struct error err;

    if (!at->table)
        return;
    if (lake_open(&options, &lake, &err) &&
        lake_set_aside(lake, at->database, at->table, &where, &err)) {
        log_warning("lake table %s.%s starts anew; the files of the damaged one are kept in %s",
                    at->database, at->table, buf_text(&where));
        salvage->fatal_count = 0;
    } else {
        log_warning("cannot set lake table %s.%s aside: %s", at->database, at->table, err.message);
    }
    lake_free(lake);
    buf_free(&where);
    destination_free(at);
    *at = (struct destination){0};
}

bool salvage_is_only_way(const struct session *session, const struct table *table)
{
    return was_fatal(session->controls->salvage, table->planned->progress.blocked_reason);
}

bool salvage_ask(struct session *session, const struct table *table, int64_t request_id)
{
    struct salvage *salvage = session->controls->salvage;
    const struct planned_table *planned = table->planned;
    struct destination to;
    struct error why;

    if (!planned->is_blocked_by_damage)
        return false;
    if (salvage->pending.table)
        return true;
    for (size_t i = 0; i < salvage->tried_count; i++) {
        if (salvage->tried_requests[i] == request_id)
            return false;
    }
    if (!routing_resolve(&session->pipeline->routing, planned->database, planned->name, &to,
                         &why)) {
        destination_free(&to);
        return false;
    }
    salvage->pending = to;
    *ARRAY_PUSH(salvage->tried_requests, salvage->tried_count) = request_id;
    error_format(&why, ERROR_TRANSIENT, "the resync of %s needs a new lake table", planned->label);
    session_restart(session, &why);
    return true;
}
