#include "support/source_table.h"

#include "base/alloc.h"
#include "engine/stored/dossier.h"
#include "engine/stored/progress.h"
#include "support/test.h"

void source_table_init(struct table_definition *table, const char *const *types)
{
    struct error err;

    *table = (struct table_definition){.database = xstrdup("db"), .name = xstrdup("t")};
    for (size_t i = 0; types[i]; i++) {
        struct source_column *column = ARRAY_PUSH(table->columns, table->column_count);

        column->name = xasprintf("c%zu", i);
        column->type = xstrdup(types[i]);
        column->nullable = i > 0;
        assert_ok(column_type_parse(types[i], &column->parsed, &err));
        if (column_type_has_labels(&column->parsed))
            assert_ok(column_type_labels(types[i], &column->labels, &err));
        if (strstr(types[i], "char") || strstr(types[i], "text")) {
            column->charset = xstrdup("utf8mb4");
            column->collation = xstrdup("utf8mb4_bin");
        }
    }
    table->key.name = xstrdup("PRIMARY");
    *ARRAY_PUSH(table->key.parts, table->key.part_count) = (struct index_part){.column = 0};
}

void bytes_append(struct buf *out, const char *notation)
{
    for (const char *at = notation; *at; at++) {
        if (*at == '\'') {
            size_t len = strcspn(++at, "'");

            buf_append(out, at, len);
            at += len;
        } else if (*at != ' ') {
            char pair[] = {at[0], at[1], '\0'};

            buf_append_byte(out, (uint8_t)strtoul(pair, NULL, 16));
            at++;
        }
    }
}

struct span bytes_set(struct buf *out, const char *notation)
{
    out->len = 0;
    buf_reserve(out, 0);
    bytes_append(out, notation);
    return buf_span(out);
}

char *definition_to_text(const struct table_definition *definition)
{
    return dossier_to_text(&(struct dossier){.definition = *definition});
}

bool definition_from_text(const char *text, struct table_definition *definition, struct error *err)
{
    struct dossier dossier;

    if (!dossier_from_text(text, &(struct progress){0}, &dossier, err))
        return false;
    definition_copy(definition, &dossier.definition);
    dossier_free(&dossier);
    return true;
}
