/* What a YAML job's transform can run: less than ours. */
#include "expr/function.h"
#include "expr/tree.h"
#include "observe/export/model.h"

/* The operators and functions of Flink CDC 3.6's transform. */
static void check_known(struct handover *job, const struct export_table *table,
                        const struct expr *expr)
{
    static const char known[] =
        ",=,<>,!=,<,<=,>,>=,+,-,*,/,%,||,unary -,AND,OR,NOT,IS NULL,IS TRUE,IS FALSE,BETWEEN,LIKE,"
        "IN,CASE,simple CASE,CAST,ABS,CEIL,CEILING,FLOOR,ROUND,UUID,CHAR_LENGTH,UPPER,LOWER,TRIM,"
        "REGEXP_REPLACE,SUBSTR,SUBSTRING,CONCAT,COALESCE,IF,LOCALTIME,LOCALTIMESTAMP,CURRENT_TIME,"
        "CURRENT_DATE,CURRENT_TIMESTAMP,NOW,DATE_FORMAT,DATE_FORMAT_TZ,DATE_ADD,TIMESTAMPADD,"
        "TIMESTAMPDIFF,TIMESTAMP_DIFF,TO_DATE,TO_TIMESTAMP,TO_TIMESTAMP_LTZ,FROM_UNIXTIME,"
        "UNIX_TIMESTAMP,";

    if (expr->kind != EXPR_CALL)
        return;
    if (!export_is_listed(known, expr->function->name) ||
        (expr->function->syntax == SYNTAX_CAST && !export_transform_casts_to(&expr->type)))
        remarks_add(&job->obstacles, table, NULL,
                    "Flink CDC 3.6 lacks the %s of its transform on line %u; " USE_SQL,
                    expr->function->name, expr->place.line);
    for (size_t i = 0; i < expr->arg_count; i++)
        check_known(job, table, expr->args[i]);
}

bool export_transform_casts_to(const struct field *type)
{
    enum family family = family_of(type);

    return family <= FAMILY_STRING || family == FAMILY_TIMESTAMP;
}

void export_check_recipe(struct handover *job, const struct export_table *table)
{
    const struct recipe *recipe = table->recipe;

    for (size_t i = 0; i < recipe->expr_count; i++)
        check_known(job, table, recipe->exprs[i]);
    if (recipe->filter)
        check_known(job, table, recipe->filter);
}
