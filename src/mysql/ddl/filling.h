/* mysql/ddl/filling.h - turns an added column's default into the constant that old rows get. */
#ifndef CDCLAKE_MYSQL_DDL_FILLING_H
#define CDCLAKE_MYSQL_DDL_FILLING_H

#include "mysql/ddl/edit.h"

struct filling {
    struct edit *edit;
    const struct source_column *column;
    struct literal literal; /* Borrows its text. */
    struct span text;
    struct buf *out;
    bool has_failed; /* The source could not be asked; the edit has the error. */
};

static inline enum old_values constant_if(bool is_known)
{
    return is_known ? VALUES_CONSTANT : VALUES_UNKNOWN;
}

static inline bool is_bytes(const struct filling *filling)
{
    return filling->literal.kind == LITERAL_BYTES || filling->literal.kind == LITERAL_BITS;
}

/* Those that give a bool tell whether `out` now holds the constant. This one frees the query. */
bool fill_by_asking(struct filling *filling, struct buf *sql);
bool fill_now(struct filling *filling);
enum old_values fill_moment(struct filling *filling);

#endif
