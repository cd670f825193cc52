#include "engine/transform/transformer.h"

#include "base/alloc.h"
#include "engine/memory.h"
#include "engine/transform/fitting.h"
#include "engine/transform/mapped_load.h"
#include "engine/transform/memo.h"
#include "engine/transform/needs.h"
#include "engine/transform/pitfalls.h"
#include "engine/transform/relay.h"
#include "engine/transform/remains.h"
#include "engine/transform/source_scan.h"
#include "lake/format.h"

struct transformer {
    struct sink *inner;
    struct recipe_order order;
    char *fingerprint; /* NULL if the table's rule has been removed. */
    size_t memory_bytes;
    struct memo memo;
    char *definition; /* The engine's own text; NULL if we never committed. */
    bool is_outdated;

    struct recipe *recipe; /* Once it is started, unless it is outdated. */
    struct relay relay;
    struct remains *remains;
    struct error *failure;
};

static const struct lake_format transformer_format;

static struct sink_facts give_facts(const void *self)
{
    const struct transformer *transformer = self;
    struct sink_facts facts = sink_facts(transformer->inner);

    facts.committed.definition = transformer->definition;
    facts.existing_schema = facts.committed.progress ? &transformer->memo.source : NULL;
    facts.removed_schema = &transformer->relay.removed;
    return facts;
}

static struct schema *lake_of(struct recipe *recipe)
{
    return &recipe->stages[STAGE_LAKE].schema;
}

/* The caller frees the recipe in any case. */
static bool fit_to_stored(const struct transformer *transformer, const struct schema *source,
                          struct recipe **recipe, struct error *err)
{
    return recipe_new(&transformer->order, source, recipe, err) &&
           fit_to_table(*recipe, sink_facts(transformer->inner).existing_schema, err);
}

/* An outdated table is started only to store why it is blocked, or that it was dropped. */
static bool start(void *self, const struct schema *schema, struct size_estimate size,
                  struct error *err)
{
    struct transformer *transformer = self;
    struct sink *inner = transformer->inner;

    if (transformer->is_outdated)
        return sink_start(inner, sink_facts(inner).existing_schema, size, err);
    return fit_to_stored(transformer, schema, &transformer->recipe, err) &&
           sink_start(inner, lake_of(transformer->recipe), size, err) &&
           relay_set(&transformer->relay, transformer->recipe, inner, err);
}

static bool note_failure(struct transformer *transformer, const struct error *err)
{
    error_keep(&transformer->failure, err);
    return false;
}

static bool apply(void *self, const struct changes *changes, struct error *err)
{
    struct transformer *transformer = self;

    return (error_check_kept(transformer->failure, err) &&
            relay_apply(&transformer->relay, changes, err)) ||
           note_failure(transformer, err);
}

static bool commit(void *self, struct sink_state state, struct error *err)
{
    struct transformer *transformer = self;
    struct memo *memo = &transformer->memo;

    if (!error_check_kept(transformer->failure, err) ||
        (transformer->remains && !remains_add(transformer->remains, err)))
        return note_failure(transformer, err);
    remains_free(transformer->remains);
    transformer->remains = NULL;
    if (transformer->recipe) {
        free(memo->fingerprint);
        memo->fingerprint = transformer->fingerprint ? xstrdup(transformer->fingerprint) : NULL;
        memo_take_recipe(memo, transformer->recipe);
    }

    char *text = memo_add_to(memo, state.definition);
    bool ok = sink_commit(transformer->inner, (struct sink_state){state.progress, text}, err);

    free(text);
    if (ok) {
        text = xstrdup(state.definition);
        free(transformer->definition);
        transformer->definition = text;
    }
    return ok;
}

static void free_transformer(void *self)
{
    struct transformer *transformer = self;

    remains_free(transformer->remains);
    relay_free(&transformer->relay);
    recipe_free(transformer->recipe);
    memo_free(&transformer->memo);
    free((char *)transformer->order.database);
    free((char *)transformer->order.table);
    free(transformer->fingerprint);
    free(transformer->definition);
    free(transformer->failure);
    free(transformer);
}

static void *begin_carried_load(void *self)
{
    struct transformer *transformer = self;

    return mapped_load_new(transformer->recipe, sink_load_begin_carried(transformer->inner));
}

static void *begin_load(void *self)
{
    struct transformer *transformer = self;

    return transformer->remains
               ? begin_carried_load(self)
               : mapped_load_new(transformer->recipe, sink_load_begin(transformer->inner));
}

/* A rule that no longer suits its table must not stop the other tables. */
static bool plan_reshaping(const struct transformer *transformer, const struct schema *schema,
                           struct recipe **recipe, struct error *err)
{
    struct sink_facts facts = sink_facts(transformer->inner);
    struct recipe *stored = NULL;
    struct error ignored;

    if (!recipe_new(&transformer->order, schema, recipe, err)) {
        err->kind = ERROR_TABLE;
        return false;
    }
    if (transformer->recipe)
        fit_after(*recipe, transformer->recipe);
    else if (facts.committed.progress && !transformer->is_outdated &&
             fit_to_stored(transformer, &transformer->memo.source, &stored, &ignored))
        fit_after(*recipe, stored);
    else
        fit_over_table(*recipe, facts.existing_schema);
    recipe_free(stored);
    return true;
}

static bool can_evolve(const void *self, const struct schema *schema)
{
    const struct transformer *transformer = self;
    struct recipe *recipe = NULL;
    bool can = plan_reshaping(transformer, schema, &recipe, &(struct error){0}) &&
               fit_keeps_rows(recipe, transformer->recipe) &&
               sink_can_evolve(transformer->inner, lake_of(recipe));

    recipe_free(recipe);
    return can;
}

/* Takes over the recipe, which the inner sink now borrows from. */
static bool adopt(struct transformer *transformer, struct recipe *recipe, struct error *err)
{
    recipe_free(transformer->recipe);
    transformer->recipe = recipe;
    transformer->is_outdated = false;
    if (relay_set(&transformer->relay, recipe, transformer->inner, err))
        return true;
    err->kind = ERROR_TABLE;
    return note_failure(transformer, err);
}

static bool evolve(void *self, struct schema *schema, struct error *err)
{
    struct transformer *transformer = self;
    struct recipe *recipe = NULL;

    memo_number_fields(&transformer->memo, schema);
    if (plan_reshaping(transformer, schema, &recipe, err) &&
        sink_evolve(transformer->inner, lake_of(recipe), err))
        return adopt(transformer, recipe, err);
    recipe_free(recipe);
    return false;
}

static bool replace(void *self, struct schema *schema, struct size_estimate size, struct error *err)
{
    struct transformer *transformer = self;
    struct sink *inner = transformer->inner;
    /* A shard's commit may not have made any file yet. */
    bool keeps_rows =
        transformer->order.rule->is_soft_delete && sink_facts(inner).committed.progress;
    struct remains *remains = NULL;
    struct recipe *recipe = NULL;

    memo_number_fields(&transformer->memo, schema);
    if (plan_reshaping(transformer, schema, &recipe, err) &&
        (!keeps_rows || remains_new(inner, recipe, transformer->memory_bytes, &remains, err)) &&
        sink_replace(inner, lake_of(recipe), size, err)) {
        remains_free(transformer->remains);
        transformer->remains = remains;
        return adopt(transformer, recipe, err);
    }
    remains_free(remains);
    recipe_free(recipe);
    return false;
}

/* Before the sink is started, only a reload scans it, for whatever it has of dropped columns. */
static bool open_scan(void *self, const struct schema *fields, size_t memory_bytes, void **scan,
                      struct error *err)
{
    const struct transformer *transformer = self;
    const struct recipe *recipe = transformer->recipe;
    struct memo memo = {0};

    if (!recipe)
        return source_scan_open(transformer->inner, sink_facts(transformer->inner).existing_schema,
                                &transformer->memo.holders, fields, memory_bytes, scan, err);
    memo_take_recipe(&memo, recipe);

    bool ok = !recipe->filter && !recipe->rule->is_soft_delete;

    for (size_t i = 0; ok && i < fields->field_count; i++)
        ok = properties_get(&memo.holders, fields->fields[i].name) != NULL;
    ok = ok ? source_scan_open(transformer->inner, recipe_schema(recipe, STAGE_LAKE), &memo.holders,
                               fields, memory_bytes, scan, err)
            : error_set(err, ERROR_TABLE, "its transform does not leave the source's rows whole");
    memo_free(&memo);
    return ok;
}

static const struct lake_format transformer_format = {
    .sink = &(const struct sink_functions){.facts = give_facts,
                                           .start = start,
                                           .apply = apply,
                                           .commit = commit,
                                           .free = free_transformer},
    .load = &(const struct load_functions){.begin = begin_load,
                                           .begin_carried = begin_carried_load,
                                           .write = mapped_load_write,
                                           .is_full = mapped_load_is_full,
                                           .finish = mapped_load_finish,
                                           .add = mapped_load_add,
                                           .free = mapped_load_free},
    .reshape = &(const struct reshape_functions){.can_evolve = can_evolve,
                                                 .evolve = evolve,
                                                 .replace = replace},
    .scan = &(const struct scan_functions){
        .open = open_scan, .next = source_scan_next, .free = source_scan_free}};

static bool read_stored(struct transformer *transformer, struct error *err)
{
    struct sink_facts facts = sink_facts(transformer->inner);
    const char *definition = facts.committed.definition;
    struct memo *memo = &transformer->memo;

    if (!facts.committed.progress)
        return true;
    if (!memo_is_in(definition)) {
        memo_of_table(memo, facts.existing_schema);
        transformer->definition = xstrdup(definition ? definition : "");
    } else if (!memo_read(definition, memo, &transformer->definition, err)) {
        return false;
    }
    transformer->is_outdated = !memo->fingerprint || !transformer->fingerprint ||
                               strcmp(memo->fingerprint, transformer->fingerprint) != 0;
    return true;
}

bool transformer_wrap(struct sink *inner, const struct pipeline *pipeline, const char *database,
                      const char *table, struct sink **sink, struct error *err)
{
    static const struct transform_rule removed_rule;
    const struct transform_rule *rule = transforms_find(&pipeline->transforms, database, table);

    if (rule && !transform_changes_rows(rule))
        rule = NULL;
    if (!rule && !memo_is_in(sink_facts(inner).committed.definition)) {
        *sink = inner;
        return true;
    }

    const char *zone = pipeline->transforms.time_zone;
    struct transformer *transformer = xmalloc(sizeof *transformer);
    struct sink *wrapped = sink_wrap(&transformer_format, transformer, inner);

    *transformer = (struct transformer){.inner = inner,
                                        .order = {.rule = rule ? rule : &removed_rule,
                                                  .time_zone = zone ? zone : "systemDefault",
                                                  .database = xstrdup(database),
                                                  .table = xstrdup(table)}};
    if (rule) {
        transformer->fingerprint = memo_fingerprint(&transformer->order);
        transformer->memory_bytes = memory_for_each_loader(pipeline);
    }
    if (!read_stored(transformer, err)) {
        sink_free(wrapped);
        return false;
    }
    *sink = wrapped;
    return true;
}

static const struct transformer *transformer_of(const struct sink *sink)
{
    return sink_unwrap(sink, &transformer_format);
}

bool transformer_is_in(const struct sink *sink)
{
    return transformer_of(sink) != NULL;
}

bool transformer_is_outdated(const struct sink *sink)
{
    return transformer_is_in(sink) && transformer_of(sink)->is_outdated;
}

bool transformer_recipe(const struct sink *sink, const struct schema *source,
                        struct recipe **recipe, struct error *err)
{
    return recipe_new(&transformer_of(sink)->order, source, recipe, err);
}

bool transformer_check(const struct sink *sink, const struct schema *source, struct error *err)
{
    struct recipe *recipe = NULL;
    bool ok = !transformer_is_in(sink) || transformer_recipe(sink, source, &recipe, err);

    recipe_free(recipe);
    return ok;
}

void transformer_add_pitfalls(const struct sink *sink, const struct table_definition *definition,
                              struct strings *pitfalls)
{
    const struct transformer *transformer = transformer_of(sink);
    struct recipe *edited = NULL;

    if (transformer && transformer->recipe)
        pitfalls_add(transformer->recipe, definition, pitfalls);
    else if (transformer && transformer->is_outdated &&
             recipe_new(&transformer->order, &transformer->memo.source, &edited,
                        &(struct error){0}))
        pitfalls_add(edited, definition, pitfalls);
    recipe_free(edited);
}

bool transformer_holds_commits(const struct sink *sink)
{
    return transformer_is_in(sink) && transformer_of(sink)->remains;
}

const struct strings *transformer_pivotal_columns(const struct sink *sink)
{
    return transformer_is_in(sink) ? &transformer_of(sink)->relay.pivotal : NULL;
}

bool transformer_ignores(const struct sink *sink, const struct schema *next,
                         const struct fill *fills)
{
    const struct transformer *transformer = transformer_of(sink);
    struct recipe *recipe = NULL;
    struct needs needs;
    bool ignores = true;

    if (!transformer || !plan_reshaping(transformer, next, &recipe, &(struct error){0}))
        return false;
    needs_init(&needs, recipe);
    needs_add_filter(&needs);
    for (size_t i = 0; i < lake_of(recipe)->field_count; i++)
        needs_add(&needs, STAGE_LAKE, i);
    for (size_t i = 0; i < next->field_count; i++) {
        size_t was =
            schema_find_id(recipe_schema(transformer->recipe, STAGE_SOURCE), next->fields[i].id);

        ignores &= !needs.fields[STAGE_SOURCE][i] ||
                   (next->fields[i].id == FIELD_ID_NEW
                        ? fills[i].kind == FILL_NULL
                        : fills[i].kind == FILL_FIELD && fills[i].field == was);
    }
    needs_free(&needs);
    recipe_free(recipe);
    return ignores;
}

bool transformer_reveal(const struct sink *sink, struct recipe **recipe, struct sink **inner,
                        struct error *err)
{
    const struct transformer *transformer = transformer_of(sink);

    *inner = transformer->inner;
    return fit_to_stored(transformer, &transformer->memo.source, recipe, err);
}
