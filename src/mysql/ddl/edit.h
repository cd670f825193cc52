/* mysql/ddl/edit.h - applies a parsed statement to a definition, in the order that the server does.
 *
 * CREATE TABLE is an edit of a table that has nothing, or of the one after LIKE.
 */
#ifndef CDCLAKE_MYSQL_DDL_EDIT_H
#define CDCLAKE_MYSQL_DDL_EDIT_H

#include "mysql/ddl/syntax.h"

/* Where a column of the result comes from. It has at least one of the two. */
struct provenance {
    size_t origin;
    const struct column_spec *spec;
};

struct edit {
    struct dialect *dialect;
    const struct ddl_detail *detail;
    const struct table_definition *before;
    struct table_definition *after;
    bool creates;
    struct provenance *sources;         /* One for each column of `after`. */
    const struct collation *collation;  /* The table's new default. */
    const struct collation *conversion; /* That all text is converted to, or NULL. */
    struct error *err;
};

/* For a statement that the server took, and that does not fit the definition or our rules. */
#define edit_fail(edit, ...) error_set((edit)->err, ERROR_TABLE, __VA_ARGS__)

static inline bool edit_has_engine(const struct edit *edit, const char *engine)
{
    return strcmp(edit->after->engine, engine) == 0;
}

/* Whether the statement gives the column a whole new definition. */
static inline bool provenance_is_redefined(const struct provenance *source)
{
    return source->spec && !source->spec->only_renames;
}

bool edit_drops(const struct edit *edit, enum drop_kind kind, const char *name);
/* The column of the result that a key on this old column is on, or column_count. */
size_t edit_follow_column(const struct edit *edit, size_t old_column);

MUST_CHECK bool edit_columns(struct edit *edit);
/* The caller frees the column even if these fail. */
MUST_CHECK bool column_define(struct edit *edit, const struct column_spec *spec,
                              struct source_column *column);
/* Applies CONVERT TO CHARACTER SET to a column that the statement does not define. */
MUST_CHECK bool column_convert(struct edit *edit, struct source_column *column);
/* Whether the old labels are the first of the new ones. */
bool column_extends_labels(const struct source_column *old, const struct source_column *now);
/* The most bytes that one of its characters takes. */
unsigned column_character_bytes(const struct dialect *dialect, const struct source_column *column);

MUST_CHECK bool edit_indexes(struct edit *edit);
MUST_CHECK bool edit_foreign_keys(struct edit *edit);
bool edit_had_foreign_key(const struct edit *edit, const char *name);
/* Whether IF NOT EXISTS makes the server pass over a foreign key. */
bool edit_skips_foreign_key(const struct edit *edit, const struct index_spec *spec);

/* Whether the column of the result has the values of its origin, if it is not generated. */
bool edit_keeps_values(const struct edit *edit, size_t column);
/* Works out what old rows hold in an added column. */
MUST_CHECK bool edit_initial_values(struct edit *edit, size_t column, struct lineage *lineage);
bool edit_could_be_instant(const struct edit *edit);

#endif
