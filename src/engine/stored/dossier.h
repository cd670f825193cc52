/* engine/stored/dossier.h - what a commit stores about a table besides its progress, and seldom
 * changes.
 *
 * Its JSON form goes into the lake, so every later release must be able to read it.
 */
#ifndef CDCLAKE_ENGINE_STORED_DOSSIER_H
#define CDCLAKE_ENGINE_STORED_DOSSIER_H

#include "engine/stored/history.h"
#include "mysql/ddl.h"

#define MAX_SHADOWS 4

enum shadow_tool {
    TOOL_UNKNOWN, /* Just a copy so far. */
    TOOL_PT_OSC,
    TOOL_GH_OST,
};

/* A table in the same database that began as an empty copy, and may take this one's place. */
struct shadow {
    char *name;
    enum shadow_tool tool;
    int64_t created_at_ms;
    bool is_followed; /* If not, the rest is empty, and a swap with it reloads. */
    struct table_definition definition;
    struct alteration alteration; /* From the table to its shadow. */
    /* These two are stored with the progress. */
    int64_t rows;
    uint64_t digest;
};

/* Starts as {0}. */
struct dossier {
    struct table_definition definition;
    struct history history;
    struct shadow *shadows;
    size_t shadow_count;
};

struct progress;

/* The caller frees it. */
char *dossier_to_text(const struct dossier *dossier);
/* What progress.dossier_hash holds for such a text. */
uint64_t dossier_hash(const char *text);
/* `progress` is that of the same commit. On failure there is nothing to free. */
MUST_CHECK bool dossier_from_text(const char *text, const struct progress *progress,
                                  struct dossier *dossier, struct error *err);
/* False if the lake table was rolled back to before the dossier's last change: Iceberg keeps the
 * text outside its snapshots. */
bool dossier_belongs_to(const struct dossier *dossier, const char *text,
                        const struct progress *progress);
/* Keeps only what is known of a shadow that is not followed. */
void shadow_unfollow(struct shadow *shadow);
void shadow_free(struct shadow *shadow);
void dossier_free(struct dossier *dossier);

#endif
