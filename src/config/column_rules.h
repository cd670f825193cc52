/* config/column_rules.h - reads settings of the form "tables:column,column;tables:column". */
#ifndef CDCLAKE_CONFIG_COLUMN_RULES_H
#define CDCLAKE_CONFIG_COLUMN_RULES_H

#include "config/pipeline.h"

enum rule_tables {
    RULE_TABLES_BY_PATTERN,
    RULE_TABLES_BY_NAME,
};

/* Free the rules after a failure too. */
MUST_CHECK bool column_rules_parse(const char *text, enum rule_tables tables,
                                   struct column_rules *rules, struct error *err);
void column_rules_free(struct column_rules *rules);

#endif
