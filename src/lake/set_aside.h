/* lake/set_aside.h - frees the name of a table that is too damaged to be replaced by a commit. */
#ifndef CDCLAKE_LAKE_SET_ASIDE_H
#define CDCLAKE_LAKE_SET_ASIDE_H

#include "lake/sink.h"
#include "store/store.h"

/* The table must have no open sink. Reads none of its files and deletes none; `where` gets the
 * folder that then holds them. */
MUST_CHECK bool lake_set_aside(struct lake *lake, const char *database, const char *table,
                               struct buf *where, struct error *err);

/* The formats' own. */
MUST_CHECK bool iceberg_set_aside(void *self, const char *database, const char *name,
                                  struct buf *where, struct error *err);
MUST_CHECK bool paimon_set_aside(void *self, const char *database, const char *name,
                                 struct buf *where, struct error *err);
/* Moves these folders of a table, in order, into a new hidden one, where no upkeep looks. */
MUST_CHECK bool set_aside_folders(struct store *store, const char *location,
                                  const struct strings *names, struct buf *where,
                                  struct error *err);

#endif
