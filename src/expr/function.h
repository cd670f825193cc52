/* expr/function.h - the table of operators and functions. */
#ifndef CDCLAKE_EXPR_FUNCTION_H
#define CDCLAKE_EXPR_FUNCTION_H

#include "expr/node.h"

enum time_unit {
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
};

enum trim_side {
    TRIM_LEADING = 1,
    TRIM_TRAILING = 2,
    TRIM_BOTH = 3
};

/* How a call is written. */
enum syntax {
    SYNTAX_CALL,
    SYNTAX_OPERATOR, /* It cannot be called by its name. */
    SYNTAX_BARE,     /* The parentheses may be left out. */
    SYNTAX_CAST,
    SYNTAX_EXTRACT,
    SYNTAX_FLOOR,
    SYNTAX_POSITION,
    SYNTAX_SUBSTRING,
    SYNTAX_TRIM,
    SYNTAX_UNIT_FIRST,
};

struct function {
    const char *name;
    /* A letter for each argument: b boolean, i integer, n number, s string, t date or timestamp,
     * ? anything. Those after [ are optional, and * repeats the last. */
    const char *takes;
    /* Types and finishes the node, or gives another in its place. Without it, `run` gives `gives`.
     */
    struct node *(*bind)(struct node *node);
    kernel *run;
    enum type_id gives;
    int variant;
    enum syntax syntax;
    bool is_volatile;
};

/* Each ends with a row that has no name. */
extern const struct function cast_functions[], comparison_functions[], logic_functions[],
    number_functions[], string_functions[], matching_functions[], time_functions[],
    time_text_functions[];

/* In any letter case; NULL if there is none. */
const struct function *function_find(const char *name);
/* Says why a name cannot be called, and what to write. */
void function_refuse(const char *name, struct text_place place, struct error *err);
MUST_CHECK bool function_check_count(const struct function *function, size_t count,
                                     struct text_place place, struct error *err);
/* Checks the types of the node's arguments, and binds it. */
struct node *function_bind(const struct function *function, struct node *node);
/* Binds a helper of `parent`. Passes on a NULL for `first`. */
struct node *function_apply(const struct node *parent, const char *name, struct node *first,
                            struct node *second);

#endif
