/* A transform's expressions as Flink SQL, with each source column's own SQL in its place. */
#include "base/alloc.h"
#include "expr/function.h"
#include "expr/tree.h"
#include "expr/type_name.h"
#include "observe/export/model.h"
#include "observe/job/sql.h"

#define USE_YAML "export with --format yaml, or make the pipeline a Flink SQL script"

struct renderer {
    struct handover *job;
    struct export_table *table;
    const struct schema *columns; /* Of the stage that is read. */
    const struct strings *values; /* One for each of them. */
    struct buf out;
};

char *export_type_name(const struct field *type)
{
    struct buf name = {0};

    /* Iceberg's holds microseconds, and Flink's does not. */
    if (type->detail.form == FORM_TIME && field_time_precision(type) > MILLIS_PRECISION)
        return xstrdup("TIME(3)");
    type_name_append(&name, type);
    return buf_take_text(&name);
}

char *export_cast(const char *value, const struct field *type)
{
    struct buf cast = {0};

    buf_printf(&cast, "CAST(%s AS ", value);
    type_name_append(&cast, type);
    buf_append_byte(&cast, ')');
    return buf_take_text(&cast);
}

char *export_metadata(struct export_table *table, const char *key)
{
    struct strings *declarations = &table->declarations;
    char *name = xasprintf("%s (metadata)", key);
    char *type = xasprintf("%s METADATA FROM '%s' VIRTUAL",
                           strcmp(key, "op_ts") == 0 ? "TIMESTAMP_LTZ(3)" : "STRING", key);
    char *quoted = job_sql_declare(declarations, name, type);
    size_t last = declarations->count - 1;

    if (strings_find(declarations, declarations->items[last]) < last)
        free(declarations->items[--declarations->count]);
    free(name);
    free(type);
    return quoted;
}

static bool is_one_of(const struct expr *call, const char *list)
{
    return export_is_listed(list, call->function->name);
}

/* The recipe has typed it before. */
static enum family family_of_expr(const struct renderer *renderer, const struct expr *expr)
{
    const struct recipe *recipe = renderer->table->recipe;
    struct expr_scope scope = {.columns = renderer->columns,
                               .metadata = &recipe->metadata,
                               .constants = &recipe->constants,
                               .dialect = recipe->rule->is_sql ? DIALECT_SQL : DIALECT_TRANSFORM};
    struct evaluator *evaluator = NULL;
    enum family family = evaluator_new(expr, &scope, NULL, &evaluator, &(struct error){0})
                             ? family_of(evaluator_type(evaluator))
                             : FAMILY_BINARY;

    evaluator_free(evaluator);
    return family;
}

static bool has_argument_of(const struct renderer *renderer, const struct expr *call,
                            enum family least, enum family most)
{
    for (size_t i = 0; i < call->arg_count; i++) {
        enum family family = family_of_expr(renderer, call->args[i]);

        if (call->args[i]->kind != EXPR_NULL && family >= least && family <= most)
            return true;
    }
    return false;
}

static bool has_only_strings_and_integers(const struct renderer *renderer, const struct expr *call)
{
    return !has_argument_of(renderer, call, FAMILY_BOOLEAN, FAMILY_BOOLEAN) &&
           !has_argument_of(renderer, call, FAMILY_DECIMAL, FAMILY_REAL) &&
           !has_argument_of(renderer, call, FAMILY_BINARY, FAMILY_INSTANT);
}

/* Whether a call in a pipeline's transform can be written so that Flink SQL gives the same. */
static bool is_portable(const struct renderer *renderer, const struct expr *call)
{
    if (is_one_of(call, ",CONCAT,||,") ||
        (call->function->syntax == SYNTAX_CAST && call->type.type.id == TYPE_STRING))
        return has_only_strings_and_integers(renderer, call);
    if (call->function->syntax == SYNTAX_CAST)
        return !has_argument_of(renderer, call, FAMILY_STRING, FAMILY_STRING);
    if (is_one_of(call, ",/,"))
        return !has_argument_of(renderer, call, FAMILY_DECIMAL, FAMILY_DECIMAL);
    return !is_one_of(call, ",LIKE,CHAR_LENGTH,CHARACTER_LENGTH,SUBSTR,SUBSTRING,TRIM,TO_TIMESTAMP,"
                            "TIMESTAMPADD,TIMESTAMPDIFF,TIMESTAMP_DIFF,DATE_ADD,DATE_FORMAT_TZ,");
}

static void render(struct renderer *renderer, const struct expr *expr);

static void render_between(struct renderer *renderer, const char *before, const struct expr *expr,
                           const char *after)
{
    buf_append_text(&renderer->out, before);
    render(renderer, expr);
    buf_append_text(&renderer->out, after);
}

/* The arguments from `first` on, and then the closing bracket. */
static void render_list(struct renderer *renderer, const struct expr *call, size_t first,
                        const char *separator)
{
    for (size_t i = first; i < call->arg_count; i++)
        render_between(renderer, i > first ? separator : "", call->args[i], "");
    buf_append_byte(&renderer->out, ')');
}

static void render_case(struct renderer *renderer, const struct expr *call, bool has_subject)
{
    buf_append_text(&renderer->out, "CASE");
    if (has_subject)
        render_between(renderer, " ", call->args[0], "");
    for (size_t i = has_subject; i + 1 < call->arg_count; i += 2) {
        render_between(renderer, " WHEN ", call->args[i], "");
        render_between(renderer, " THEN ", call->args[i + 1], "");
    }
    render_between(renderer, " ELSE ", call->args[call->arg_count - 1], " END");
}

static const char *unit_of(const struct expr *call)
{
    static const char *const units[] = {"SECOND", "MINUTE", "HOUR",    "DAY",
                                        "WEEK",   "MONTH",  "QUARTER", "YEAR"};

    return units[call->keyword];
}

static void render_operator(struct renderer *renderer, const struct expr *call)
{
    const char *name = call->function->name;
    struct buf *out = &renderer->out;
    char *spaced = xasprintf(" %s ", strcmp(name, "!=") == 0 ? "<>" : name);

    if (is_one_of(call, ",CASE,simple CASE,")) {
        render_case(renderer, call, *name == 's');
    } else if (is_one_of(call, ",NOT,unary -,")) {
        render_between(renderer, *name == 'N' ? "(NOT " : "(- ", call->args[0], ")");
    } else if (is_one_of(call, ",FLOOR TO,")) {
        render_between(renderer, "FLOOR(", call->args[0], " TO ");
        buf_printf(out, "%s)", unit_of(call));
    } else if (is_one_of(call, ",INTERVAL,")) {
        buf_printf(out, "TIMESTAMPADD(%s, ", unit_of(call));
        render_list(renderer, call, 0, ", ");
    } else if (is_one_of(call, ",IN,")) {
        render_between(renderer, "(", call->args[0], " IN (");
        render_list(renderer, call, 1, ", ");
        buf_append_byte(out, ')');
    } else {
        render_between(renderer, "(", call->args[0], spaced);
        out->len -= call->arg_count == 1;
        render_list(renderer, call, 1,
                    is_one_of(call, ",BETWEEN,") ? " AND "
                    : is_one_of(call, ",LIKE,")  ? " ESCAPE "
                                                 : spaced);
    }
    free(spaced);
}

/* Flink's own cast to DATE is a day late before 1970. */
static void render_cast(struct renderer *renderer, const struct expr *call)
{
    struct field type = call->type;
    bool floors =
        type.type.id == TYPE_DATE && family_of_expr(renderer, call->args[0]) == FAMILY_TIMESTAMP;

    if (type.type.id == TYPE_STRING && !renderer->table->recipe->rule->is_sql)
        type = plain_type(TYPE_STRING);
    render_between(renderer, floors ? "FLOOR(" : "", call->args[0], floors ? " TO DAY)" : "");
    buf_append_text(&renderer->out, " AS ");
    type_name_append(&renderer->out, &type);
    buf_append_byte(&renderer->out, ')');
}

static void render_function(struct renderer *renderer, const struct expr *call)
{
    enum syntax syntax = call->function->syntax;
    struct buf *out = &renderer->out;

    buf_append_text(out, call->function->name);
    if (syntax == SYNTAX_BARE)
        return;
    buf_append_byte(out, '(');
    if (syntax == SYNTAX_EXTRACT || syntax == SYNTAX_UNIT_FIRST)
        buf_printf(out, syntax == SYNTAX_EXTRACT ? "%s FROM " : "%s, ", unit_of(call));
    if (syntax == SYNTAX_TRIM)
        buf_printf(out, "%s %s",
                   call->keyword == TRIM_BOTH      ? "BOTH"
                   : call->keyword == TRIM_LEADING ? "LEADING"
                                                   : "TRAILING",
                   call->arg_count == 1 ? "' ' FROM " : "");
    if (syntax == SYNTAX_CAST)
        render_cast(renderer, call);
    else
        render_list(renderer, call, 0,
                    syntax == SYNTAX_TRIM       ? " FROM "
                    : syntax == SYNTAX_POSITION ? " IN "
                                                : ", ");
}

static void append_metadata(struct renderer *renderer, const char *key)
{
    char *name = export_metadata(renderer->table, key);

    buf_append_text(&renderer->out, name);
    free(name);
}

/* That is how a script's op_ts column is kept. */
static bool is_event_time(const struct renderer *renderer, const struct expr *call)
{
    const char *column = call->arg_count == 2 ? expr_column(call->args[0]) : NULL;

    return column && is_one_of(call, ",TO_TIMESTAMP_LTZ,") && strcmp(column, "op_ts") == 0 &&
           schema_find(renderer->columns, column) == renderer->columns->field_count &&
           call->args[1]->kind == EXPR_NUMBER && strcmp(call->args[1]->text, "3") == 0;
}

/* In a pipeline's transform, NULL is the text "null" to CONCAT, and settles a comparison. */
static void render_call(struct renderer *renderer, const struct expr *call)
{
    bool is_transform = !renderer->table->recipe->rule->is_sql;
    bool is_settled = is_transform && is_one_of(call, ",=,<>,!=,<,<=,>,>=,BETWEEN,IN,");

    if (is_transform && !is_portable(renderer, call))
        remarks_add(
            &renderer->job->obstacles, renderer->table, NULL,
            "Flink SQL would give other results for its transform's %s on line %u; " USE_YAML,
            call->function->name, call->place.line);
    if (is_event_time(renderer, call)) {
        append_metadata(renderer, "op_ts");
    } else if (is_transform && is_one_of(call, ",CONCAT,||,")) {
        for (size_t i = 0; i < call->arg_count; i++)
            render_between(renderer, i == 0 ? "(COALESCE(CAST(" : " || COALESCE(CAST(",
                           call->args[i], " AS STRING), 'null')");
        buf_append_byte(&renderer->out, ')');
    } else if (call->function->syntax == SYNTAX_OPERATOR) {
        buf_append_text(&renderer->out, is_settled ? "(" : "");
        render_operator(renderer, call);
        if (is_settled)
            buf_append_text(&renderer->out,
                            is_one_of(call, ",<>,!=,") ? " IS NOT FALSE)" : " IS TRUE)");
    } else {
        render_function(renderer, call);
    }
}

static void render_column(struct renderer *renderer, const char *name)
{
    static const char *const keys[][2] = {{"__schema_name__", "database_name"},
                                          {"__table_name__", "table_name"},
                                          {"__data_event_type__", "row_kind"}};
    size_t field = schema_find(renderer->columns, name);

    if (field < renderer->columns->field_count) {
        const struct field *type = &renderer->columns->fields[field];
        /* Flink would pad what it compares with a CHAR. */
        bool is_padded = type->type.id == TYPE_STRING && type->detail.form == FORM_PADDED;

        buf_printf(&renderer->out, is_padded ? "CAST(%s AS STRING)" : "%s",
                   renderer->values->items[field]);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(name, keys[i][0]) == 0) {
            append_metadata(renderer, keys[i][1]);
            return;
        }
    }
    if (strcmp(name, "__namespace_name__") != 0)
        remarks_add(&renderer->job->obstacles, renderer->table, NULL,
                    "Flink SQL has %s only as a timestamp; " USE_YAML, name);
    buf_append_text(&renderer->out, "''");
}

static void render(struct renderer *renderer, const struct expr *expr)
{
    enum family family = family_of(&expr->type);
    struct buf *out = &renderer->out;

    if (expr->kind == EXPR_CALL) {
        render_call(renderer, expr);
    } else if (expr->kind == EXPR_COLUMN) {
        render_column(renderer, expr->text);
    } else if (expr->kind == EXPR_NULL) {
        buf_append_text(out, "NULL");
    } else if (expr->kind == EXPR_STRING) {
        job_sql_append_text(out, expr->text);
    } else if (expr->kind == EXPR_NUMBER || family == FAMILY_BOOLEAN) {
        buf_append_text(out, expr->text);
    } else {
        buf_append_text(out, family == FAMILY_DATE   ? "DATE "
                             : family == FAMILY_TIME ? "TIME "
                                                     : "TIMESTAMP ");
        job_sql_append_text(out, expr->text);
    }
}

/* Flink SQL has one zone for the whole job. */
static void check_zone(const struct renderer *renderer, const struct field *from,
                       const struct field *to)
{
    const struct recipe *recipe = renderer->table->recipe;
    const char *zone = recipe->rule->source_time_zone;

    if (zone && (from->type.id == TYPE_TIMESTAMPTZ) != (to->type.id == TYPE_TIMESTAMPTZ) &&
        strcmp(zone, recipe->time_zone) != 0 && strcmp(zone, renderer->job->time_zone) != 0)
        remarks_add(&renderer->job->obstacles, renderer->table, from->name,
                    "it is read on the clock of %s, and the job has that of %s; SET "
                    "'table.local-time-zone' to the first in the script",
                    zone, renderer->job->time_zone);
}

static char *render_term(struct renderer *renderer, enum stage_name stage, size_t index)
{
    const struct stage *made = &renderer->table->recipe->stages[stage];
    const struct term *term = &made->terms[index];
    struct field type = made->schema.fields[index];

    if (term->kind == TERM_COPY)
        return export_convert(renderer->job, renderer->table, renderer->values->items[term->from],
                              &renderer->columns->fields[term->from], &type);
    if (term->kind == TERM_CONVERT && stage == STAGE_DECLARED)
        check_zone(renderer, &renderer->columns->fields[term->from], &type);
    /* The engine neither pads nor cuts. */
    if (term->kind != TERM_NULL && type_width(type.type) == 0)
        type.detail = (struct type_detail){0};
    renderer->out.len = 0;
    if (term->kind == TERM_COMPUTE)
        render(renderer, term->expr);
    else
        buf_append_text(&renderer->out,
                        term->kind == TERM_NULL ? "NULL" : renderer->values->items[term->from]);

    char *cast = export_cast(buf_text(&renderer->out), &type);
    char *value =
        export_convert(renderer->job, renderer->table, cast, &type, &made->schema.fields[index]);

    free(cast);
    return value;
}

void export_render_recipe(struct handover *job, struct export_table *table,
                          const struct needs *needs, struct strings *values)
{
    const struct recipe *recipe = table->recipe;
    struct renderer renderer = {.job = job, .table = table, .values = values};

    if (recipe->rule->is_soft_delete)
        remarks_add(&job->obstacles, table, NULL,
                    "Flink SQL has no SOFT_DELETE; export with --format yaml");
    for (enum stage_name stage = STAGE_DECLARED; stage < STAGE_COUNT; stage++) {
        struct strings next = {0};

        renderer.columns = recipe_schema(recipe, stage - 1);
        for (size_t i = 0; i < recipe_schema(recipe, stage)->field_count; i++)
            strings_adopt(&next,
                          needs->fields[stage][i] ? render_term(&renderer, stage, i) : xstrdup(""));
        if (stage == STAGE_PROJECTED && recipe->filter) {
            renderer.out.len = 0;
            render(&renderer, recipe->filter);
            table->filter = xstrdup(buf_text(&renderer.out));
        }
        strings_free(values);
        *values = next;
    }
    buf_free(&renderer.out);
}
