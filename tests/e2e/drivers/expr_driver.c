/* Prints what each expression on standard input gives. Usage: expr_driver sql|transform. */
#include <stdio.h>
#include <stdlib.h>

#include "support/expr_table.h"

int main(int argc, char **argv)
{
    struct expr_table table;
    char line[4096];

    if (argc != 2)
        return 2;
    expr_table_load(&table);
    while (fgets(line, sizeof line, stdin)) {
        char *result = expr_table_describe(
            &table, strcmp(argv[1], "sql") == 0 ? DIALECT_SQL : DIALECT_TRANSFORM, line, NULL);

        puts(result);
        free(result);
    }
    expr_table_free(&table);
    return 0;
}
