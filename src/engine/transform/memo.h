/* engine/transform/memo.h - what a transformed table stores besides the engine's dossier.
 *
 * Its JSON form goes into the lake, so every later release must be able to read it.
 */
#ifndef CDCLAKE_ENGINE_TRANSFORM_MEMO_H
#define CDCLAKE_ENGINE_TRANSFORM_MEMO_H

#include "engine/transform/recipe.h"

/* Starts as {0}. */
struct memo {
    char *fingerprint;    /* Of the rule that made the rows; NULL if there was none. */
    struct schema source; /* The table as the engine knows it, with field ids of its own. */
    int32_t last_field_id;
    struct properties holders; /* For each source field that the lake has whole: its name there. */
};

/* It ignores layout, comments, partitioning and table options. The caller frees it. */
char *memo_fingerprint(const struct recipe_order *order);

bool memo_is_in(const char *definition);
/* Gives the rest of the text, which the caller frees, like the memo even after a failure. */
MUST_CHECK bool memo_read(const char *definition, struct memo *memo, char **rest,
                          struct error *err);
/* For a table that was written with no transform. */
void memo_of_table(struct memo *memo, const struct schema *table);
/* Replaces the source and the holders. */
void memo_take_recipe(struct memo *memo, const struct recipe *recipe);
/* Gives the new fields of the source's next schema ids that it never had. */
void memo_number_fields(struct memo *memo, struct schema *schema);
/* The caller frees it. */
char *memo_add_to(const struct memo *memo, const char *definition);
void memo_free(struct memo *memo);

#endif
