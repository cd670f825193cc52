/* What Flink CDC 3.6 makes of each type in the binlog, and how to get our value back from that. */
#include "base/alloc.h"
#include "observe/export/model.h"
#include "observe/job/sql.h"

#define REPAIR "if you come back, `cdclake verify --repair` mends such rows"
#define TO_UTF8 "convert the column to utf8mb4"

bool export_is_listed(const char *list, const char *word)
{
    char *padded = xasprintf(",%s,", word);
    bool is_found = strstr(list, padded) != NULL;

    free(padded);
    return is_found;
}

/* Java has no charset for the first kind, and Debezium takes another without a word. */
static void judge_charset(struct handover *job, const struct export_table *table,
                          const struct source_column *column)
{
    if (export_is_listed(",armscii8,dec8,geostd8,hp8,keybcs2,koi8u,swe7,", column->charset))
        remarks_add(&job->obstacles, table, column->name,
                    "Flink reads %s as another character set; " TO_UTF8, column->charset);
    else if (strncmp(column->charset, "utf", 3) != 0 &&
             !export_is_listed(",ascii,ucs2,", column->charset))
        remarks_add(&job->differences, table, column->name,
                    "Flink reads %s by Java's table, which gives U+FFFD or another character for "
                    "a few bytes; " TO_UTF8 " if it holds text that is not %s",
                    column->charset, column->charset);
}

static bool has_label_with(const struct source_column *column, const char *part)
{
    for (size_t i = 0; i < column->labels.count; i++) {
        if (strstr(column->labels.items[i], part))
            return true;
    }
    return false;
}

/* Debezium takes labels from SHOW CREATE TABLE, with its escapes, and with ? for 4-byte characters.
 * Only a lone backslash can be told from an escape. */
static bool loses_labels(const struct source_column *column)
{
    static const char *const parts[] = {"\n",   "\r",   "\\\\", "\\,", "\xf0",
                                        "\xf1", "\xf2", "\xf3", "\xf4"};
    bool loses = column->parsed.kind == COLUMN_SET && strings_have(&column->labels, "");

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        loses |= has_label_with(column, parts[i]);
    return loses;
}

/* What only Flink SQL has the means to undo, or NULL. */
static const char *pipeline_change(const struct source_column *column, const struct field *field)
{
    const struct column_type *type = &column->parsed;
    bool is_text = field->type.id == TYPE_STRING;

    if (type->kind == COLUMN_TIME && is_text)
        return "makes a TIME a time of day in milliseconds";
    if (type->kind == COLUMN_GEOMETRY)
        return "makes geometry JSON";
    if (type->kind == COLUMN_SET)
        return "makes a SET an array";
    if (type->kind == COLUMN_BIT && type->length > 8)
        return "reverses the bytes of a BIT";
    if (has_label_with(column, ",") || has_label_with(column, "\\"))
        return "escapes commas and backslashes in labels";
    if (is_text && column_type_is_date(type))
        return "cannot print dates as the server does";
    return is_text && type->kind == COLUMN_DECIMAL && type->is_zerofill ? "drops leading zeros"
                                                                        : NULL;
}

/* Debezium gives NULL for a zero date only where the column allows it, and else its default or
 * 1970. A zero TIMESTAMP is always 1970's first instant, which no other can be. */
bool export_mistakes_zero_dates(const struct handover *job, const struct export_table *table,
                                size_t index)
{
    const struct source_column *column = &table->shape->definition.columns[index];
    const struct field *field = &table->shape->decoded.fields[index];

    if (!column_type_is_date(&column->parsed))
        return false;
    if (field->type.id == TYPE_STRING)
        return true;
    return field->nullable &&
           (column->parsed.kind == COLUMN_TIMESTAMP ? job->format == JOB_YAML : !column->nullable);
}

static void judge_date(struct handover *job, const struct export_table *table, size_t index)
{
    const struct source_column *column = &table->shape->definition.columns[index];
    bool is_text = table->shape->decoded.fields[index].type.id == TYPE_STRING;
    const char *outcome = is_text ? "NULL or 1970, not as its text" : "a real date, not as NULL";
    const char *remedy = is_text                                   ? "store real dates"
                         : column->parsed.kind == COLUMN_TIMESTAMP ? USE_SQL
                                                                   : "let the column allow NULL";

    if (strings_have(&table->zero_dated, column->name))
        remarks_add(&job->obstacles, table, column->name,
                    "it holds zero dates, and Flink would write one as %s; %s", outcome, remedy);
    else if (export_mistakes_zero_dates(job, table, index) &&
             (job->allows_zero_dates || table->has_had_zero_dates))
        remarks_add(&job->differences, table, column->name,
                    "Flink would write a zero date, of which it has none today, as %s; %s", outcome,
                    remedy);
}

static bool is_boolean(const struct export_table *table, size_t index)
{
    return table->shape->decoded.fields[index].type.id == TYPE_BOOLEAN;
}

void export_judge_column(struct handover *job, const struct export_table *table, size_t index)
{
    const struct source_column *column = &table->shape->definition.columns[index];
    const struct column_type *type = &column->parsed;
    bool is_yaml = job->format == JOB_YAML;
    const char *change =
        is_yaml ? pipeline_change(column, &table->shape->decoded.fields[index]) : NULL;

    if (loses_labels(column))
        remarks_add(&job->obstacles, table, column->name,
                    "Flink changes a label that has a line break, a 4-byte character or a "
                    "backslash before a backslash or comma, and a SET's empty one; rename it");
    else if (change)
        remarks_add(&job->obstacles, table, column->name, "a YAML pipeline %s; " USE_SQL, change);
    else if (type->kind == COLUMN_BIT && type->length == 1 && !is_boolean(table, index))
        remarks_add(&job->obstacles, table, column->name,
                    "Flink reads BIT(1) only as a boolean, and the lake has bytes; " LEAVE_OUT);
    else if (type->kind == COLUMN_JSON)
        remarks_add(&job->differences, table, column->name,
                    "Flink spells a few things in JSON otherwise: doubles below 0.001 or from 10 "
                    "million on, control characters, and SQL times and binaries; " REPAIR);
    else if (column_type_is_date(type))
        judge_date(job, table, index);
    else if (is_yaml && type->kind == COLUMN_YEAR)
        remarks_add(&job->differences, table, column->name,
                    "a YAML pipeline writes the zero year as 1900; " USE_SQL " if it occurs");
    else if (is_yaml && type->kind == COLUMN_INTEGER && is_boolean(table, index))
        remarks_add(&job->differences, table, column->name,
                    "a YAML pipeline takes only 1 for true; " USE_SQL " if other values occur");
    else if (column->charset && !column_type_has_labels(type))
        judge_charset(job, table, column);
}

static unsigned numeric_rank(enum type_id id)
{
    static const unsigned ranks[TYPE_BINARY + 1] = {
        [TYPE_INT] = 1, [TYPE_LONG] = 2, [TYPE_DECIMAL] = 3, [TYPE_FLOAT] = 4, [TYPE_DOUBLE] = 5};

    return ranks[id];
}

/* Whether Flink's CAST gives what the engine's own conversion does. */
static bool casts_alike(enum type_id from, enum type_id to)
{
    if (to == TYPE_STRING)
        return from == TYPE_INT || from == TYPE_LONG || from == TYPE_DATE || from == TYPE_TIMESTAMP;
    return from == to || (numeric_rank(from) > 0 && numeric_rank(from) < numeric_rank(to));
}

char *export_convert(struct handover *job, const struct export_table *table, const char *value,
                     const struct field *from, const struct field *to)
{
    char *from_name = export_type_name(from), *to_name = export_type_name(to);
    /* Flink takes only CHAR for CHAR and BINARY for BINARY, and its cast to them pads. */
    bool is_padded = to->detail.form == FORM_PADDED;
    bool is_needless = strcmp(from_name, to_name) == 0 ||
                       (from->type.id == to->type.id && type_width(to->type) == 0 && !is_padded);

    if (!is_needless && is_padded)
        remarks_add(&job->differences, table, to->name,
                    "Flink pads shorter values to the length of the lake's %s; give the column "
                    "that type at the source, or a varying one in the lake",
                    to_name);
    if (!is_needless && !casts_alike(from->type.id, to->type.id))
        remarks_add(&job->obstacles, table, to->name,
                    "Flink would turn %s into the lake's %s in another way; give the column one "
                    "type in the source and the lake, or " LEAVE_OUT,
                    from_name, to_name);
    free(from_name);
    free(to_name);
    return is_needless ? xstrdup(value) : export_cast(value, to);
}

/* Frees the value. */
static char *wrap(const char *before, char *value, const char *after)
{
    char *wrapped = xasprintf("%s%s%s", before, value, after);

    free(value);
    return wrapped;
}

static char *mend(const struct source_column *column, const struct field *field, char *value)
{
    const struct column_type *type = &column->parsed;
    bool is_text = field->type.id == TYPE_STRING;
    char *mended = NULL;

    if (has_label_with(column, ","))
        value = wrap("REPLACE(", value, ", '\\,', ',')");
    if (has_label_with(column, "\\"))
        value = wrap("REPLACE(", value, ", '\\\\', '\\')");
    if (type->kind == COLUMN_YEAR)
        mended = xasprintf("IF(%s = 1900, 0, %s)", value, value);
    else if (type->kind == COLUMN_INTEGER && field->type.id == TYPE_BOOLEAN)
        mended = xasprintf("(%s <> 0)", value);
    else if (type->kind == COLUMN_TIMESTAMP && !is_text && field->nullable)
        mended = xasprintf("NULLIF(%s, TO_TIMESTAMP_LTZ(0, 3))", value);
    else if (column_type_is_date(type) && is_text)
        mended = xasprintf("CAST(%s AS STRING)", value);
    else if (type->kind == COLUMN_DECIMAL && type->is_zerofill && is_text)
        mended = xasprintf("LPAD(%s, %u, '0')", value,
                           MAX(type->length - type->scale, 1) + type->scale + (type->scale > 0));
    if (!mended)
        return value;
    free(value);
    return mended;
}

/* The connector reads in UTC, so a TIMESTAMP on its wall clock prints as the engine's does. */
static char *declared_type(const struct column_type *type, const struct field *field)
{
    if (type->kind == COLUMN_INTEGER && field->type.id == TYPE_BOOLEAN)
        return xstrdup("TINYINT");
    if (column_type_is_date(type) && field->type.id == TYPE_STRING)
        return type->kind == COLUMN_DATE ? xstrdup("DATE")
                                         : xasprintf("TIMESTAMP(%u)", type->length);
    return export_type_name(field);
}

char *export_read_column(struct export_table *table, size_t index, const struct strings *names)
{
    const struct source_column *column = &table->shape->definition.columns[index];
    const struct field *field = &table->shape->decoded.fields[index];
    const struct column_type *type = &column->parsed;
    struct strings *declarations = &table->declarations;

    if (type->kind == COLUMN_TIME && field->type.id == TYPE_STRING)
        return job_sql_declare_restored(declarations, column->name, RESTORING_TIME, type->length,
                                        names);
    if (type->kind == COLUMN_GEOMETRY)
        return job_sql_declare_restored(declarations, column->name, RESTORING_GEOMETRY, 0, names);
    if (type->kind == COLUMN_BIT && type->length > 8) {
        char *bytes =
            job_sql_declare_restored(declarations, column->name, RESTORING_BITS, 0, names);
        char *value = export_cast(bytes, field);

        free(bytes);
        return value;
    }

    char *declared = declared_type(type, field);
    char *value = job_sql_declare(declarations, column->name, declared);

    free(declared);
    return mend(column, field, value);
}
