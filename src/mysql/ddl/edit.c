#include "mysql/ddl/edit.h"

#include "base/alloc.h"

/* Other engines may show rows from elsewhere, lose them, or index them in ways of their own. */
static bool is_ordinary_engine(const char *engine)
{
    static char *engines[] = {"innodb", "myisam", "aria", "rocksdb", "tokudb"};

    return strings_have(&(struct strings){engines, COUNT_OF(engines)}, engine);
}

static bool choose_engine(struct edit *edit)
{
    const struct ddl_detail *detail = edit->detail;
    const char *old = edit->before->engine, *engine = detail->engine ? detail->engine : old;

    if (!engine)
        engine = edit->dialect->default_engine;
    if (!engine)
        return edit_fail(edit, "the server's default storage engine is not known");
    if (strcmp(engine, "innobase") == 0)
        engine = "innodb";
    else if (strcmp(engine, "heap") == 0)
        engine = "memory";
    edit->after->engine = xstrdup(engine);
    edit->after->is_compressed =
        edit_has_engine(edit, "innodb") &&
        (detail->row_format ? strcmp(detail->row_format, "compressed") == 0
                            : detail->has_block_size || edit->before->is_compressed);
    if (old ? edit_has_engine(edit, old) || (is_ordinary_engine(old) && is_ordinary_engine(engine))
            : is_ordinary_engine(engine) || edit_has_engine(edit, "memory"))
        return true;
    return edit_fail(edit, "only the source can tell what its new storage engine holds");
}

static bool names_default(const struct text_spec *text)
{
    return text->charset && strcmp(text->charset, "default") == 0;
}

static bool choose_collation(struct edit *edit, const struct table_name *table)
{
    const struct ddl_detail *detail = edit->detail;
    bool converts = detail->conversion.charset;
    bool has_option = detail->text.charset || detail->text.collation;
    const struct text_spec *text = converts ? &detail->conversion : &detail->text;
    const struct collation *inherited =
        names_default(text) ? NULL
                            : collations_find(&edit->dialect->collations, edit->before->collation);

    edit->collation = dialect_resolve(edit->dialect, &detail->session, text, inherited);
    if (!edit->collation && (edit->before->column_count == 0 || names_default(text))) {
        if (!dialect_database_collation(edit->dialect, table, detail->timestamp, &inherited,
                                        edit->err))
            return false;
        edit->collation = dialect_resolve(edit->dialect, &detail->session, text, inherited);
    }
    if (converts)
        edit->conversion = edit->collation;
    /* Servers differ in which of the two wins. */
    if (!edit->collation ||
        (converts && has_option &&
         dialect_resolve(edit->dialect, &detail->session, &detail->text, NULL) != edit->collation))
        return edit_fail(edit, "the table's collation is not known");
    edit->after->collation = xstrdup(edit->collation->name);
    return true;
}

static bool apply(struct edit *edit, const struct table_name *table)
{
    *edit->after = (struct table_definition){.database = xstrdup(edit->before->database),
                                             .name = xstrdup(edit->before->name)};
    if (edit->before->is_partial)
        return edit_fail(edit, "an older cdclake kept too little of its definition to follow DDL");
    return dialect_load(edit->dialect, edit->err) && choose_engine(edit) &&
           choose_collation(edit, table) && edit_columns(edit) && edit_indexes(edit) &&
           edit_foreign_keys(edit);
}

static bool finish(struct edit *edit, bool ok)
{
    if (!ok)
        definition_free(edit->after);
    free(edit->sources);
    dialect_hang_up(edit->dialect);
    return ok;
}

bool ddl_create(struct dialect *dialect, const struct ddl_step *step,
                const struct table_definition *like, struct table_definition *created,
                struct error *err)
{
    struct table_definition model = like && step->other.name ? *like : (struct table_definition){0};
    struct edit edit = {.dialect = dialect,
                        .detail = step->detail,
                        .before = &model,
                        .after = created,
                        .creates = true,
                        .err = err};

    *created = (struct table_definition){0};
    if (step->other.name && !like)
        return edit_fail(&edit, "it is a copy of a table whose definition is not known");
    model.database = step->table.database;
    model.name = step->table.name;
    model.foreign_key_count = 0;
    return finish(&edit, apply(&edit, &step->table));
}

/* Whether an expression sees in `now` just what it saw in `old`, given that the values are kept. */
static bool is_same_operand(const struct source_column *old, const struct source_column *now)
{
    const struct column_type *x = &old->parsed, *y = &now->parsed;

    if (x->kind == COLUMN_INTEGER && y->kind == COLUMN_INTEGER && !x->is_zerofill &&
        !y->is_zerofill)
        return x->is_unsigned == y->is_unsigned;
    return source_column_same_collation(old, now) &&
           ((x->kind == COLUMN_VARCHAR && y->kind == COLUMN_VARCHAR) ||
            source_column_same_type(old, now));
}

/* The server computes a generated column again, from the new values of its operands. */
static bool generates_same(const struct edit *edit, const struct lineage *lineages, size_t at)
{
    const struct source_column *now = &edit->after->columns[at];
    const struct source_column *old = &edit->before->columns[lineages[at].origin];

    if (old->generation == GENERATED_NEVER || old->expression.count == 0 ||
        !source_column_same_type(old, now) || old->expression.count != now->expression.count)
        return false;
    for (size_t i = 0; i < now->expression.count; i++) {
        size_t was = definition_find(edit->before, old->expression.items[i]);
        size_t is = definition_find(edit->after, now->expression.items[i]);

        if (was == edit->before->column_count) {
            if (strcmp(old->expression.items[i], now->expression.items[i]) != 0)
                return false;
        } else if (is == edit->after->column_count || lineages[is].origin != was ||
                   lineages[is].values != VALUES_KEPT ||
                   !is_same_operand(&edit->before->columns[was], &edit->after->columns[is])) {
            return false;
        }
    }
    return true;
}

static bool trace_columns(struct edit *edit, struct alteration *alteration)
{
    const struct table_definition *after = edit->after;
    struct lineage *lineages = xcalloc(after->column_count, sizeof *lineages);

    alteration->columns = lineages;
    alteration->column_count = after->column_count;
    for (size_t i = 0; i < after->column_count; i++) {
        lineages[i] = (struct lineage){.origin = edit->sources[i].origin, .values = VALUES_UNKNOWN};
        if (lineages[i].origin != ORIGIN_NONE)
            lineages[i].values = edit_keeps_values(edit, i) ? VALUES_KEPT : VALUES_UNKNOWN;
        else if (!edit_initial_values(edit, i, &lineages[i]))
            return false;
    }
    /* A generated column can only use the generated ones before it. */
    for (size_t i = 0; i < after->column_count; i++) {
        if (after->columns[i].generation != GENERATED_NEVER && lineages[i].values == VALUES_KEPT &&
            !generates_same(edit, lineages, i))
            lineages[i].values = VALUES_UNKNOWN;
    }
    return true;
}

bool ddl_alter(struct dialect *dialect, const struct ddl_step *step,
               const struct table_definition *before, struct table_definition *after,
               struct alteration *alteration, struct error *err)
{
    struct edit edit = {
        .dialect = dialect, .detail = step->detail, .before = before, .after = after, .err = err};

    *alteration = (struct alteration){.rows_changed_by = step->detail->rows_changed_by};
    if (!apply(&edit, &step->table) || !trace_columns(&edit, alteration)) {
        alteration_free(alteration);
        return finish(&edit, false);
    }
    if (step->detail->repairs && !edit_has_engine(&edit, "innodb"))
        alteration->rows_changed_by = "REPAIR";
    alteration->could_be_instant = !alteration->rows_changed_by && edit_could_be_instant(&edit);
    return finish(&edit, true);
}

void alteration_free(struct alteration *alteration)
{
    for (size_t i = 0; i < alteration->column_count; i++)
        buf_free(&alteration->columns[i].constant);
    free(alteration->columns);
    *alteration = (struct alteration){0};
}
