/* Splices the known expressions into each other. Whatever binds must give the same rows in a long
 * batch as one at a time, valid UTF-8, and no NULL that its type denies. */
#include <stdio.h>

#include "base/alloc.h"
#include "expr/node.h"
#include "support/expr_table.h"
#include "support/test.h"

#define ROUNDS 12000
#define COPIES (SLICE_ROWS / 4)

static void read_texts(struct strings *texts)
{
    FILE *file = fopen(EXPR_TABLE_FOLDER "/cases.txt", "re");
    char line[1024];

    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        if (*line != ' ' && *line != '#')
            strings_add(texts, line);
    }
    fclose(file);
    if (!texts->items)
        test_fail(__FILE__, __LINE__, "there are no cases");
}

static void append_mutant(const struct strings *texts, const struct schema *schema, uint64_t *seed,
                          int depth, struct buf *out)
{
    const char *text = texts->items[test_random_below(seed, texts->count)];
    struct sql_tokens tokens = {0};
    struct error err;

    assert_ok(sql_tokens_read(&tokens, span_of_text(text), FIRST_PLACE, &err));
    for (size_t i = 0; i + 1 < tokens.count; i++) {
        const struct sql_token *token = &tokens.items[i];
        bool is_operand = token->kind == SQL_STRING || token->kind == SQL_NUMBER ||
                          schema_find(schema, token->text) < schema->field_count;
        uint64_t choice = test_random_below(seed, is_operand ? 10 : 100);

        if (is_operand && choice < 2 && depth > 0) {
            buf_append_byte(out, '(');
            append_mutant(texts, schema, seed, depth - 1, out);
            buf_append_byte(out, ')');
        } else if (is_operand && choice < 4) {
            uint64_t column = test_random_below(seed, schema->field_count + 1);

            buf_append_text(out,
                            column < schema->field_count ? schema->fields[column].name : "NULL");
        } else {
            size_t len = token->end - token->start;
            uint8_t *copy = memcpy(buf_reserve(out, len), text + token->start, len);

            out->len += len;
            if (choice == 4 && test_random_below(seed, 3) == 0) {
                size_t damaged = test_random_below(seed, len);

                copy[damaged] = (uint8_t)(1 + test_random_below(seed, 140));
            }
        }
        buf_append_byte(out, ' ');
    }
    sql_tokens_free(&tokens);
}

static void check_in_bulk(const struct batch *rows, enum expr_dialect dialect, const char *text,
                          const char *each)
{
    struct expr_scope scope = {
        .columns = rows->schema, .dialect = dialect, .time_zone = EXPR_TABLE_ZONE};
    struct buf shown = {0}, expected = {0};
    struct evaluator *evaluator;
    struct expr *expr;
    struct error err;

    assert_ok(expr_parse(text, FIRST_PLACE, &expr, &err));
    assert_ok(evaluator_new(expr, &scope, NULL, &evaluator, &err));

    bool ok = expr_table_show(evaluator, (struct expr_input){rows, NULL}, &shown, &err);

    for (size_t i = 0; i < COPIES; i++)
        buf_printf(&expected, "%s%s", i > 0 ? " | " : "", each);
    if (ok ? !expr_volatile_function(expr) && !span_equal(buf_span(&shown), buf_span(&expected))
           : !strstr(each, "ERROR"))
        test_fail(__FILE__, __LINE__, "%s gives other rows than %s", text, each);
    evaluator_free(evaluator);
    expr_free(expr);
    buf_free(&shown);
    buf_free(&expected);
}

static void mutants_are_refused_or_computed(void **state)
{
    struct strings texts = {0};
    struct expr_table table;
    struct batch copies;
    struct buf text = {0};
    size_t computed = 0;
    uint64_t seed = 8;

    (void)state;
    read_texts(&texts);
    expr_table_load(&table);
    batch_init(&copies, &table.schema);
    for (size_t i = 0; i < COPIES * table.rows.count; i++)
        batch_gather(&copies, &table.rows, &(uint32_t){(uint32_t)(i % table.rows.count)}, 1);
    for (int round = 0; round < ROUNDS; round++) {
        enum expr_dialect dialect = round % 2 ? DIALECT_SQL : DIALECT_TRANSFORM;

        text.len = 0;
        append_mutant(&texts, &table.schema, &seed, 3, &text);

        /* Padding to a fuzzed length would only take long. */
        if (strstr(buf_text(&text), "PAD") && !strstr(buf_text(&text), ", 6 ,"))
            continue;

        char *result = expr_table_describe(&table, dialect, buf_text(&text), NULL);

        if (strstr(result, "BAD NULL"))
            test_fail(__FILE__, __LINE__, "%s gives %s", buf_text(&text), result);
        if (strncmp(result, "REFUSED", strlen("REFUSED")) == 0)
            assert_contains(result, "line ");
        else if (computed++ % 4 == 0)
            check_in_bulk(&copies, dialect, buf_text(&text), strstr(result, ": ") + 2);
        free(result);
    }
    assert_true(computed > ROUNDS / 4);
    buf_free(&text);
    batch_free(&copies);
    expr_table_free(&table);
    strings_free(&texts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mutants_are_refused_or_computed)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
