#include "engine/transform/relay.h"

#include "base/alloc.h"
#include "engine/transform/mapper.h"
#include "engine/transform/needs.h"
#include "row/keys.h"

/* One side of the changes: the after or the before images. */
struct side {
    struct mapper *mapper;
    struct stamp *stamps;
    struct mapped mapped;
    size_t row;        /* The next that went in, */
    uint32_t made_row; /* and the next that came out. */
};

struct passage {
    const struct changes *changes;
    struct side sides[2]; /* By enum change_step. */
};

/* Removing a row that the lake never had does no harm if no other row can have its key, and then
 * a key is all that a before image needs. A filter on the clock could not tell, anyway. */
static bool must_filter_removals(const struct recipe *recipe, const struct schema *finders)
{
    struct needs filter;
    bool copies_all = true;

    for (size_t i = 0; i < finders->field_count; i++)
        copies_all &= recipe_holds_whole(
            recipe, schema_find_id(recipe_schema(recipe, STAGE_LAKE), finders->fields[i].id));
    needs_init(&filter, recipe);
    needs_add_filter(&filter);

    bool must = recipe->rule->is_soft_delete || needs_metadata(&filter) ||
                !recipe_key_is_unique(recipe) || (!copies_all && !filter.volatile_function);

    needs_free(&filter);
    return must;
}

static void list_pivotal(struct relay *relay, struct needs *needs)
{
    const struct recipe *recipe = relay->recipe;
    const struct schema *source = recipe_schema(recipe, STAGE_SOURCE);

    needs_add_filter(needs);
    for (size_t i = 0; i < recipe_schema(recipe, STAGE_LAKE)->field_count; i++) {
        if (recipe_origin(recipe, STAGE_LAKE, i) == NO_FIELD)
            needs_add(needs, STAGE_LAKE, i);
    }
    for (size_t i = 0; i < source->field_count; i++) {
        if (needs->fields[STAGE_SOURCE][i])
            strings_add(&relay->pivotal, source->fields[i].name);
    }
}

bool relay_set(struct relay *relay, const struct recipe *recipe, struct sink *sink,
               struct error *err)
{
    const struct schema *finders = sink_facts(sink).removed_schema;
    struct needs removal, pivotal;

    relay_free(relay);
    *relay = (struct relay){
        .recipe = recipe, .sink = sink, .filters_removals = must_filter_removals(recipe, finders)};
    needs_init(&removal, recipe);
    needs_add_fields(&removal, finders);

    const char *unsteady = needs_beyond_row(&removal);
    bool ok = !unsteady || error_set(err, ERROR_CONFIG,
                                     "its transform on line %zu makes a key or partition column of "
                                     "%s, so a row could not be found again when it changes; use "
                                     "the table's own columns",
                                     recipe->rule->line, unsteady);

    if (recipe->rule->is_soft_delete)
        needs_add_fields(&removal, recipe_schema(recipe, STAGE_LAKE));
    if (relay->filters_removals)
        needs_add_filter(&removal);
    schema_of_key(&relay->removed, recipe_schema(recipe, STAGE_SOURCE));
    needs_list_sources(&removal, &relay->removed);
    needs_free(&removal);

    needs_init(&pivotal, recipe);
    needs_add_fields(&pivotal, finders);
    list_pivotal(relay, &pivotal);
    needs_free(&pivotal);
    return ok;
}

void relay_free(struct relay *relay)
{
    schema_free(&relay->removed);
    strings_free(&relay->pivotal);
}

/* An update that changes the source's key is a delete and an insert, as in Flink CDC. */
static void stamp_rows(struct passage *passage)
{
    const struct changes *changes = passage->changes;
    const struct change_event *events = (const struct change_event *)changes->events.data;
    size_t event_count = changes->events.len / sizeof *events;
    struct stamp *added = xcalloc(changes->added.count + 1, sizeof *added);
    struct stamp *removed = xcalloc(changes->removed.count + 1, sizeof *removed);
    struct change_event event = {.is_update = true};
    struct keys before, after;

    keys_init(&before, changes->removed.schema);
    keys_init(&after, changes->removed.schema);
    keys_encode(&before, &changes->removed, 0, changes->removed.count);
    keys_encode(&after, &changes->added, 0, changes->added.count);
    for (size_t step = 0, add = 0, removal = 0, next = 0; step < changes->steps.len; step++) {
        while (next < event_count && events[next].first_step <= step)
            event = events[next++];
        if (changes->steps.data[step] == CHANGE_ADD) {
            added[add++] = (struct stamp){STAMP_INSERT, event.seconds};
        } else if (event.is_update && step + 1 < changes->steps.len &&
                   changes->steps.data[step + 1] == CHANGE_ADD &&
                   span_equal(keys_at(&before, removal), keys_at(&after, add))) {
            removed[removal++] = (struct stamp){STAMP_BEFORE_UPDATE, event.seconds};
            added[add++] = (struct stamp){STAMP_AFTER_UPDATE, event.seconds};
            step++;
        } else {
            removed[removal++] = (struct stamp){STAMP_DELETE, event.seconds};
        }
    }
    keys_free(&before);
    keys_free(&after);
    passage->sides[CHANGE_ADD].stamps = added;
    passage->sides[CHANGE_REMOVE].stamps = removed;
}

/* A row that an update takes out of the filter counts as deleted. */
static void stamp_leavers(struct passage *passage)
{
    const struct buf *steps = &passage->changes->steps;
    struct stamp *removed = passage->sides[CHANGE_REMOVE].stamps;

    for (size_t step = 0, add = 0; step < steps->len; step++) {
        if (steps->data[step] == CHANGE_ADD) {
            add++;
            continue;
        }
        if (removed->type == STAMP_BEFORE_UPDATE &&
            !mapped_has(&passage->sides[CHANGE_ADD].mapped, add))
            removed->type = STAMP_DELETE;
        removed++;
    }
}

static bool apply_hard(const struct relay *relay, struct passage *passage, struct error *err)
{
    const struct buf *steps = &passage->changes->steps;
    struct changes *empty = changes_new(recipe_schema(relay->recipe, STAGE_LAKE),
                                        sink_facts(relay->sink).removed_schema);
    const struct batch *added = passage->sides[CHANGE_ADD].mapped.rows;
    const struct batch *removed = passage->sides[CHANGE_REMOVE].mapped.rows;

    for (size_t i = 0; i < steps->len; i++) {
        struct side *side = &passage->sides[steps->data[i]];

        if (mapped_has(&side->mapped, side->row++))
            buf_append_byte(&empty->steps, steps->data[i]);
    }

    struct changes made = {.added = added->count > 0 ? *added : empty->added,
                           .removed = removed->count > 0 ? *removed : empty->removed,
                           .steps = empty->steps};
    bool ok = made.steps.len == 0 || sink_apply(relay->sink, &made, err);

    changes_free(empty);
    return ok;
}

/* Rows that follow each other on one side are copied together. */
struct run {
    struct batch *to;
    const struct batch *from;
    struct buf rows;
};

static void end_run(struct run *run)
{
    if (run->from)
        batch_gather(run->to, run->from, (const uint32_t *)run->rows.data,
                     run->rows.len / sizeof(uint32_t));
    run->rows.len = 0;
}

static void extend_run(struct run *run, const struct batch *from, uint32_t row)
{
    if (run->from != from)
        end_run(run);
    run->from = from;
    buf_append(&run->rows, &row, sizeof row);
}

static bool apply_soft(const struct relay *relay, struct passage *passage, struct error *err)
{
    const struct buf *steps = &passage->changes->steps;
    struct changes *made = changes_new(recipe_schema(relay->recipe, STAGE_LAKE),
                                       sink_facts(relay->sink).removed_schema);
    struct run runs[] = {
        [CHANGE_ADD] = {.to = &made->added}, [CHANGE_REMOVE] = {.to = &made->removed}};

    for (size_t i = 0; i < steps->len; i++) {
        struct side *side = &passage->sides[steps->data[i]];
        size_t row = side->row++;
        uint8_t step = side->stamps[row].type == STAMP_BEFORE_UPDATE ? CHANGE_REMOVE : CHANGE_ADD;

        if (mapped_has(&side->mapped, row)) {
            buf_append_byte(&made->steps, step);
            extend_run(&runs[step], side->mapped.rows, side->made_row++);
        }
    }
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        end_run(&runs[i]);
        buf_free(&runs[i].rows);
    }

    bool ok = made->steps.len == 0 || sink_apply(relay->sink, made, err);

    changes_free(made);
    return ok;
}

/* The mappers go with each call, so that an idle table holds no memory. */
bool relay_apply(const struct relay *relay, const struct changes *changes, struct error *err)
{
    const struct recipe *recipe = relay->recipe;
    const struct schema *lake = recipe_schema(recipe, STAGE_LAKE);
    bool is_soft = recipe->rule->is_soft_delete;
    struct passage passage = {.changes = changes};
    struct side *after = &passage.sides[CHANGE_ADD], *before = &passage.sides[CHANGE_REMOVE];
    bool ok = mapper_new(recipe, lake, true, &after->mapper, err) &&
              mapper_new(recipe, is_soft ? lake : sink_facts(relay->sink).removed_schema,
                         relay->filters_removals, &before->mapper, err);

    if (ok && (is_soft || mapper_reads_stamps(after->mapper)))
        stamp_rows(&passage);
    ok = ok && mapper_run(after->mapper, &changes->added, after->stamps, &after->mapped, err);
    if (ok && is_soft)
        stamp_leavers(&passage);
    ok = ok &&
         mapper_run(before->mapper, &changes->removed, before->stamps, &before->mapped, err) &&
         (is_soft ? apply_soft : apply_hard)(relay, &passage, err);
    for (size_t i = 0; i < COUNT_OF(passage.sides); i++) {
        mapper_free(passage.sides[i].mapper);
        free(passage.sides[i].stamps);
    }
    return ok;
}
