/* engine/stored/progress.h - how far one table has come: all that resuming needs besides its
 * definition.
 *
 * Its JSON form goes into every lake commit, so every later release must be able to read it.
 */
#ifndef CDCLAKE_ENGINE_STORED_PROGRESS_H
#define CDCLAKE_ENGINE_STORED_PROGRESS_H

#include "mysql/chunk.h"
#include "mysql/position.h"

struct tally {
    uint64_t rows_loaded;
    uint64_t chunks;
    uint64_t largest_chunk;
    uint64_t changes;
    uint64_t zero_dates;
};

/* Starts as {0}. */
struct repairs {
    uint64_t reloads;
    uint64_t reread_keys;
    char *reread_reason; /* Of the last re-read, like the time. */
    int64_t reread_at_ms;
};

/* What a shadow table holds. */
struct shadow_sum {
    int64_t rows;
    uint64_t digest;
};

#define RELOAD_RECREATED "it was dropped and created again"

/* Starts as {0}. */
struct progress {
    char *pipeline;
    char *blocked_reason;
    char *reload_reason; /* A reload is due or under way; the lake has the last exact rows. */
    bool is_dropped;     /* The source table is gone. */
    bool was_adopted;
    struct position position;
    /* If it has a place: the rows are those of a boundary between the two positions. */
    struct position ahead;
    bool owes_search; /* Cascades that could not be traced have come during its load. */
    /* For a start in the past: the definition was read here, so it has all earlier DDL in it. */
    struct place defined_at;
    struct source_index order;  /* That of the ranges. */
    struct chunk_range *ranges; /* Still to be loaded. */
    size_t range_count;
    uint64_t rows_expected;
    struct tally tally;
    struct repairs repairs;
    uint64_t dossier_hash;          /* Of the text that belongs to this commit; 0 if unknown. */
    struct shadow_sum *shadow_sums; /* One for each of the dossier's shadows. */
    size_t shadow_count;
};

static inline bool progress_is_ahead(const struct progress *progress)
{
    return progress->ahead.place.server[0] != '\0';
}

void tally_add(struct tally *sum, const struct tally *part);

/* "loading", "streaming", "reloading", "dropped" or "blocked". */
const char *progress_phase(const struct progress *progress);
/* The caller frees it. */
char *progress_to_text(const struct progress *progress);
MUST_CHECK bool progress_from_text(const char *text, struct progress *progress, struct error *err);
/* For stored text, which may be NULL. True if in doubt. */
bool progress_is_loading(const char *text);
void progress_drop_ranges(struct progress *progress);
void progress_free(struct progress *progress);

#endif
