#include "engine/adopt/adoption.h"

#include "base/alloc.h"
#include "base/log.h"
#include "engine/adopt/foreign_table.h"
#include "engine/adopt/suitability.h"
#include "engine/evolve/alter.h"
#include "engine/table.h"
#include "engine/transform/transformer.h"

static bool tag_and_record(struct planned_table *planned, struct error *err)
{
    char *tag = NULL;

    if (!alter_tag(planned, "adoption", &tag, err)) {
        free(tag);
        return false;
    }

    char *text = planned_table_describe_adoption(planned);

    log_info("%s: adopting its lake table %s", planned->label, text);
    history_free(&planned->dossier.history);
    history_add(&planned->dossier.history, HAPPENING_ADOPTION, text, tag);
    planned->progress.was_adopted = true;
    free(text);
    free(tag);
    return true;
}

bool adoption_begin_replay(struct session *session, struct table *table, struct error *err)
{
    table->holds_commits = true;
    return tag_and_record(table->planned, err) && table_attach(session, table, true, err);
}

void adoption_end_replay(const struct session *session, struct table *table)
{
    if (!table_is_being_adopted(table) || table->planned->adoption.way != ADOPT_POSITION ||
        !table->holds_commits ||
        place_compare(&session->position.place, &session->plan->server.end) < 0)
        return;
    table->holds_commits = false;
    table->needs_commit = true;
    free(table->news);
    table->news = xstrdup("adopted");
}

/* A transform keeps the lake's types only if it was started on them. */
static bool start_transform(const struct session *session, struct planned_table *planned,
                            const struct schema *source, struct error *err)
{
    bool ok = !transformer_is_in(planned->sink) ||
              planned_table_start(planned, &session->pipeline->source, source, err);

    shape_free(planned->shape);
    planned->shape = NULL;
    return ok;
}

bool adoption_begin_reload(struct session *session, struct table *table, struct schema *lake,
                           struct error *err)
{
    struct planned_table *planned = table->planned;
    struct foreign_table foreign = {0};

    planned->adoption.way = ADOPT_RELOAD;
    if (!planned->progress.reload_reason)
        planned->progress.reload_reason = xstrdup("it is being adopted");

    bool ok = foreign_table_open_unchanged(session->plan->lake, session->pipeline, planned,
                                           &foreign, err) &&
              suitability_check(session->pipeline, planned, &foreign, lake, err) &&
              start_transform(session, planned, lake, err) && tag_and_record(planned, err);

    foreign_table_free(&foreign);
    return ok;
}
