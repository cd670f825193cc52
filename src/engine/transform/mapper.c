#include "engine/transform/mapper.h"

#include "base/alloc.h"
#include "engine/transform/needs.h"
#include "expr/evaluator.h"
#include "row/cast.h"
#include "row/view.h"

/* Makes one column of a stage. */
struct worker {
    enum stage_name stage;
    size_t field;
    struct evaluator *evaluator;
    struct schema schema; /* Just that field, which it borrows. */
    struct batch made;
};

/* Makes what some needs hold, stage by stage. */
struct line {
    struct needs needs;
    struct worker *workers;
    size_t worker_count;
};

struct mapper {
    const struct recipe *recipe;
    struct batch views[STAGE_COUNT];
    struct batch result; /* A view, too. */
    struct batch metadata;
    struct buf no_nulls; /* Zeros. */
    struct line projection;

    struct evaluator *filter;
    struct line testing;
    struct buf passes;
    struct buf numbers; /* Of the rows that pass. */
    struct schema inputs;
    struct batch passed;
};

static bool staff_line(struct line *line, struct error *err)
{
    const struct recipe *recipe = line->needs.recipe;
    size_t most = 0;

    for (enum stage_name stage = STAGE_DECLARED; stage < STAGE_COUNT; stage++)
        most += recipe_schema(recipe, stage)->field_count;
    line->workers = xcalloc(most, sizeof *line->workers);
    for (enum stage_name stage = STAGE_DECLARED; stage < STAGE_COUNT; stage++) {
        const struct stage *made = &recipe->stages[stage];

        for (size_t i = 0; i < made->schema.field_count; i++) {
            if (!line->needs.fields[stage][i])
                continue;

            struct worker *worker = &line->workers[line->worker_count++];

            *worker =
                (struct worker){.stage = stage,
                                .field = i,
                                .schema = {.fields = &made->schema.fields[i], .field_count = 1}};
            if (made->terms[i].kind > TERM_COPY &&
                !recipe_evaluator(recipe, stage, i, &worker->evaluator, err))
                return false;
        }
    }
    return true;
}

static void free_line(struct line *line)
{
    for (size_t i = 0; i < line->worker_count; i++) {
        evaluator_free(line->workers[i].evaluator);
        batch_free(&line->workers[i].made);
    }
    free(line->workers);
    needs_free(&line->needs);
}

bool mapper_new(const struct recipe *recipe, const struct schema *fields, bool filters,
                struct mapper **mapper, struct error *err)
{
    struct mapper *made = xcalloc(1, sizeof *made);

    made->recipe = recipe;
    for (enum stage_name stage = STAGE_SOURCE; stage < STAGE_COUNT; stage++)
        view_init(&made->views[stage], recipe_schema(recipe, stage));
    view_init(&made->result, fields);
    batch_init(&made->metadata, &recipe->metadata);
    needs_init(&made->projection.needs, recipe);
    needs_add_fields(&made->projection.needs, fields);

    bool ok = staff_line(&made->projection, err);

    if (ok && filters && recipe->filter) {
        needs_init(&made->testing.needs, recipe);
        needs_add_filter(&made->testing.needs);
        needs_list_sources(&made->projection.needs, &made->inputs);
        batch_init(&made->passed, &made->inputs);
        ok = staff_line(&made->testing, err) && recipe_filter_evaluator(recipe, &made->filter, err);
    }
    *mapper = ok ? made : NULL;
    if (!ok)
        mapper_free(made);
    return ok;
}

void mapper_free(struct mapper *mapper)
{
    if (!mapper)
        return;
    for (size_t i = 0; i < STAGE_COUNT; i++)
        view_release(&mapper->views[i]);
    view_release(&mapper->result);
    batch_free(&mapper->metadata);
    buf_free(&mapper->no_nulls);
    free_line(&mapper->projection);
    evaluator_free(mapper->filter);
    free_line(&mapper->testing);
    buf_free(&mapper->passes);
    buf_free(&mapper->numbers);
    batch_free(&mapper->passed);
    schema_free(&mapper->inputs);
    free(mapper);
}

bool mapper_reads_stamps(const struct mapper *mapper)
{
    return needs_metadata(&mapper->projection.needs) || needs_metadata(&mapper->testing.needs);
}

/* With no numbers, the rows are the first `count`. */
static void fill_metadata(struct batch *metadata, const struct stamp *stamps,
                          const uint32_t *numbers, size_t count)
{
    static const char names[][3] = {"+I", "-U", "+U", "-D"};
    struct column *events = &metadata->columns[METADATA_EVENT];

    batch_truncate(metadata, 0);
    batch_reserve(metadata, count);
    for (size_t i = 0; i < count; i++) {
        struct stamp stamp = stamps ? stamps[numbers ? numbers[i] : i] : (struct stamp){0};

        ((int64_t *)metadata->columns[METADATA_TIME].values)[i] = stamp.seconds * INT64_C(1000);
        buf_append(&events->bytes, names[stamp.type], 2);
        column_end_value(events, i);
    }
    metadata->count = count;
}

static bool lend_column(const struct mapper *mapper, const struct batch *from, size_t field,
                        const struct field *as, struct column *column)
{
    *column = from->columns[field];
    if (!cast_is_needless(&from->schema->fields[field], as) ||
        (!as->nullable && column->nulls && memchr(column->nulls, 1, from->count)))
        return false;
    if (!as->nullable)
        column->nulls = NULL;
    else if (!column->nulls)
        column->nulls = mapper->no_nulls.data;
    return true;
}

static bool work(struct mapper *mapper, struct worker *worker, const struct batch *metadata,
                 struct error *err)
{
    const struct term *term = &mapper->recipe->stages[worker->stage].terms[worker->field];
    const struct batch *from = &mapper->views[worker->stage - 1];
    struct column *column = &mapper->views[worker->stage].columns[worker->field];
    struct batch *made = &worker->made;

    if (term->kind == TERM_COPY &&
        lend_column(mapper, from, term->from, worker->schema.fields, column))
        return true;
    if (!made->columns)
        batch_init(made, &worker->schema);
    batch_truncate(made, 0);
    batch_reserve(made, from->count);

    bool ok = worker->evaluator         ? evaluator_run(worker->evaluator,
                                                        (struct expr_input){from, metadata}, made, 0, err)
              : term->kind == TERM_COPY ? cast_column(from, term->from, made, 0, err)
                                        : cast_nulls(from->count, made, 0, err);

    if (!ok)
        error_prefix(err, "its transform cannot make column %s", worker->schema.fields->name);
    *column = made->columns[0];
    return ok;
}

static const struct batch *metadata_for(const struct mapper *mapper, const struct line *line)
{
    return needs_metadata(&line->needs) ? &mapper->metadata : NULL;
}

static bool run_line(struct mapper *mapper, struct line *line, const struct batch *rows,
                     const struct stamp *stamps, const uint32_t *numbers, struct error *err)
{
    view_show(&mapper->views[STAGE_SOURCE], rows);
    for (size_t i = 0; i < STAGE_COUNT; i++)
        mapper->views[i].count = mapper->views[i].capacity = rows->count;
    if (needs_metadata(&line->needs))
        fill_metadata(&mapper->metadata, stamps, numbers, rows->count);
    for (size_t i = 0; i < line->worker_count; i++) {
        if (!work(mapper, &line->workers[i], metadata_for(mapper, line), err))
            return false;
    }
    return true;
}

/* Leaves the numbers of the rows that pass, and gives how many they are. */
static bool test_rows(struct mapper *mapper, const struct batch *rows, const struct stamp *stamps,
                      size_t *count, struct error *err)
{
    uint8_t *passes = buf_reserve(&mapper->passes, rows->count);
    uint32_t *numbers = (uint32_t *)buf_reserve(&mapper->numbers, rows->count * sizeof *numbers);
    struct expr_input input = {&mapper->views[STAGE_EXTENDED],
                               metadata_for(mapper, &mapper->testing)};

    if (!run_line(mapper, &mapper->testing, rows, stamps, NULL, err))
        return false;
    if (!evaluator_test(mapper->filter, input, passes, err)) {
        error_prefix(err, "its transform cannot test a row");
        return false;
    }
    *count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        numbers[*count] = (uint32_t)i;
        *count += passes[i];
    }
    return true;
}

bool mapper_run(struct mapper *mapper, const struct batch *rows, const struct stamp *stamps,
                struct mapped *mapped, struct error *err)
{
    struct buf *zeros = &mapper->no_nulls;
    const uint32_t *numbers = NULL;
    size_t count = rows->count;

    *mapped = (struct mapped){.rows = &mapper->result};
    mapper->result.count = 0;
    if (zeros->len < count) {
        memset(buf_reserve(zeros, count - zeros->len), 0, count - zeros->len);
        zeros->len = count;
    }
    if (mapper->filter && count > 0 && !test_rows(mapper, rows, stamps, &count, err))
        return false;
    if (count < rows->count) {
        mapped->passes = mapper->passes.data;
        numbers = (const uint32_t *)mapper->numbers.data;
        batch_truncate(&mapper->passed, 0);
        batch_gather(&mapper->passed, rows, numbers, count);
        rows = &mapper->passed;
    }
    if (count == 0)
        return true;
    if (!run_line(mapper, &mapper->projection, rows, stamps, numbers, err))
        return false;
    view_show(&mapper->result, &mapper->views[STAGE_LAKE]);
    return true;
}
