/* engine/transform/mapper.h - follows a recipe on batches of rows, on one thread at a time.
 *
 * Columns that pass unchanged are not copied, unless the filter drops some rows.
 */
#ifndef CDCLAKE_ENGINE_TRANSFORM_MAPPER_H
#define CDCLAKE_ENGINE_TRANSFORM_MAPPER_H

#include "engine/transform/recipe.h"
#include "row/batch.h"

struct mapper;

enum stamp_type {
    STAMP_INSERT,
    STAMP_BEFORE_UPDATE,
    STAMP_AFTER_UPDATE,
    STAMP_DELETE,
};

/* What the metadata columns say of a row. {0} is for one that was read from the source. */
struct stamp {
    enum stamp_type type;
    uint32_t seconds;
};

/* It lasts until the mapper's next run, and while the rows that went in stay as they are. */
struct mapped {
    const struct batch *rows;
    const uint8_t *passes; /* One byte for each row that went in; NULL if all have passed. */
};

/* `fields` are some of the lake's. Borrows them and the recipe. */
MUST_CHECK bool mapper_new(const struct recipe *recipe, const struct schema *fields, bool filters,
                           struct mapper **mapper, struct error *err);
void mapper_free(struct mapper *mapper); /* Accepts NULL. */
bool mapper_reads_stamps(const struct mapper *mapper);

/* The rows hold the source's fields that it needs, under their ids. With no stamps, all are {0}. */
MUST_CHECK bool mapper_run(struct mapper *mapper, const struct batch *rows,
                           const struct stamp *stamps, struct mapped *mapped, struct error *err);

static inline bool mapped_has(const struct mapped *mapped, size_t row)
{
    return !mapped->passes || mapped->passes[row];
}

#endif
