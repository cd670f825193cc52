#include "support/expr_table.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/utf8.h"
#include "expr/date_pattern.h"
#include "expr/numeral.h"
#include "expr/type_name.h"
#include "row/cast.h"
#include "row/value_text.h"
#include "support/test.h"

struct field expr_table_type(const char *name)
{
    struct sql_tokens tokens = {0};
    struct field type;
    struct error err;

    assert_ok(sql_tokens_read(&tokens, span_of_text(name), FIRST_PLACE, &err));
    assert_ok(type_name_parse(&tokens, &type, &err));
    assert_int_equal(sql_peek(&tokens, 0)->kind, SQL_END);
    sql_tokens_free(&tokens);
    return type;
}

void expr_table_load(struct expr_table *table)
{
    FILE *file = fopen(EXPR_TABLE_FOLDER "/table.txt", "re");
    char lines[32][256], *cells[COUNT_OF(lines)] = {0};
    struct error err;

    assert_non_null(file);
    *table = (struct expr_table){0};
    for (size_t i = 0; i < COUNT_OF(lines) && fgets(lines[i], sizeof lines[i], file); i++) {
        cells[i] = strtok(lines[i], "\n");

        char *name = strsep(&cells[i], "|");
        struct field field = expr_table_type(strsep(&cells[i], "|"));

        field.name = name;
        field.id = (int32_t)i + 1;
        schema_add_field(&table->schema, field);
    }
    fclose(file);
    batch_init(&table->rows, &table->schema);
    for (; cells[0]; table->rows.count++) {
        batch_reserve(&table->rows, 1);
        for (size_t i = 0; i < table->schema.field_count; i++) {
            const char *cell = strsep(&cells[i], "|");

            assert_ok(!cell || strcmp(cell, "NULL") == 0
                          ? cast_nulls(1, &table->rows, i, &err)
                          : cast_text(span_of_text(cell), 1, &table->rows, i, &err));
        }
    }
}

void expr_table_free(struct expr_table *table)
{
    batch_free(&table->rows);
    schema_free(&table->schema);
}

static void show_value(const struct field *field, const struct column *column, size_t row,
                       struct buf *out)
{
    enum type_id id = field->type.id;
    struct buf real = {0};

    if (column_is_null(column, row)) {
        buf_append_text(out, "NULL");
    } else if (id == TYPE_BOOLEAN) {
        buf_append_text(out, column_integer(column, row) ? "true" : "false");
    } else if (id == TYPE_STRING) {
        assert_true(utf8_is_valid(column_span(column, row)));
        buf_append_byte(out, '\'');
        buf_append(out, column_span(column, row).data, column_span(column, row).len);
        buf_append_byte(out, '\'');
    } else if (id == TYPE_BINARY) {
        buf_append_byte(out, 'x');
        buf_append_hex(out, column_span(column, row));
    } else if (id == TYPE_FLOAT || id == TYPE_DOUBLE) {
        java_real_write(column_real(column, row), id == TYPE_FLOAT, &real);
        buf_append(out, real.data, real.len);
    } else if (id == TYPE_DATE) {
        moment_write_date((int64_t)column_integer(column, row) * MICROS_PER_DAY, out);
    } else if (field_is_timestamp(field)) {
        moment_write_date((int64_t)column_integer(column, row), out);
        buf_append_byte(out, ' ');
        moment_write_time((int64_t)column_integer(column, row), MICROS_PRECISION, out);
    } else {
        value_text_append_number(column_integer(column, row), field->type.scale, out);
    }
    buf_free(&real);
}

bool expr_table_show(struct evaluator *evaluator, struct expr_input input, struct buf *out,
                     struct error *err)
{
    struct field field = *evaluator_type(evaluator);
    struct schema schema = {.fields = &field, .field_count = 1};
    struct batch result;

    batch_init(&result, &schema);
    batch_reserve(&result, input.columns->count);
    buf_reserve(&result.columns->bytes, 1);

    bool ok = evaluator_run(evaluator, input, &result, 0, err);

    for (size_t row = 0; ok && row < input.columns->count; row++) {
        buf_append_text(out, row > 0 ? " | " : "");
        show_value(&field, result.columns, row, out);
    }
    batch_free(&result);
    return ok;
}

static void show_each_row(const struct expr_table *table, struct evaluator *evaluator,
                          struct buf *out)
{
    struct batch one;
    struct error err;

    batch_init(&one, &table->schema);
    for (uint32_t row = 0; row < table->rows.count; row++) {
        batch_truncate(&one, 0);
        batch_gather(&one, &table->rows, &row, 1);
        buf_append_text(out, row > 0 ? " | " : ": ");
        if (!expr_table_show(evaluator, (struct expr_input){&one, NULL}, out, &err))
            buf_append_text(out, strstr(err.message, "NOT NULL") ? "BAD NULL" : "ERROR");
    }
    batch_free(&one);
}

char *expr_table_describe(const struct expr_table *table, enum expr_dialect dialect,
                          const char *text, const struct field *declared)
{
    struct expr_scope scope = {
        .columns = &table->schema, .dialect = dialect, .time_zone = EXPR_TABLE_ZONE};
    struct evaluator *evaluator = NULL;
    struct expr *expr;
    struct buf out = {0};
    struct error err;
    bool ok = expr_parse(text, FIRST_PLACE, &expr, &err) &&
              evaluator_new(expr, &scope, declared, &evaluator, &err);

    expr_free(expr);
    if (ok) {
        type_name_append(&out, evaluator_type(evaluator));
        show_each_row(table, evaluator, &out);
    } else {
        buf_printf(&out, "REFUSED: %s", err.message);
    }
    evaluator_free(evaluator);
    return buf_take_text(&out);
}
