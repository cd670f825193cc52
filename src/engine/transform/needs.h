/* engine/transform/needs.h - what it takes to make some of a recipe's fields. */
#ifndef CDCLAKE_ENGINE_TRANSFORM_NEEDS_H
#define CDCLAKE_ENGINE_TRANSFORM_NEEDS_H

#include "engine/transform/recipe.h"

/* It only grows. */
struct needs {
    const struct recipe *recipe;
    bool *fields[STAGE_COUNT];
    bool reads_time; /* These two are the metadata. */
    bool reads_event;
    const char *volatile_function; /* One such as NOW, or NULL. */
};

void needs_init(struct needs *needs, const struct recipe *recipe);
/* Accepts zeroed needs. */
void needs_free(struct needs *needs);

void needs_add(struct needs *needs, enum stage_name stage, size_t field);
/* Adds the lake's fields that have the ids of these. */
void needs_add_fields(struct needs *needs, const struct schema *fields);
/* Does nothing if there is no filter. */
void needs_add_filter(struct needs *needs);

static inline bool needs_metadata(const struct needs *needs)
{
    return needs->reads_time || needs->reads_event;
}

/* The name of something it reads that the source's row does not tell, or NULL. */
const char *needs_beyond_row(const struct needs *needs);
/* Adds the source's fields that it reads, unless the schema has them already. */
void needs_list_sources(const struct needs *needs, struct schema *fields);

#endif
