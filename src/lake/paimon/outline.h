/* lake/paimon/outline.h - what can be told of any table from its newest schema file, also of one
 * that we can neither read nor write.
 */
#ifndef CDCLAKE_LAKE_PAIMON_OUTLINE_H
#define CDCLAKE_LAKE_PAIMON_OUTLINE_H

#include "lake/paimon/folders.h"
#include "lake/paimon/options.h"
#include "row/schema.h"

struct paimon_outline {
    bool exists;
    bool has_key;
    struct strings partition_keys;
    struct schema partition; /* Without the columns whose types we lack. */
    struct properties properties;
    struct paimon_options options;
};

/* The caller frees the outline even if this fails. */
MUST_CHECK bool paimon_outline_read(struct paimon_root root, struct paimon_outline *outline,
                                    struct error *err);
void paimon_outline_free(struct paimon_outline *outline);

#endif
