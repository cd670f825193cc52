/* engine/verify/trial.h - one table's comparison, through its rounds. */
#ifndef CDCLAKE_ENGINE_VERIFY_TRIAL_H
#define CDCLAKE_ENGINE_VERIFY_TRIAL_H

#include "engine/shape.h"
#include "engine/transform/recipe.h"
#include "engine/verify/verifier.h"
#include "lake/scan.h"
#include "mysql/foreign_keys.h"
#include "row/keys.h"

/* So many tables share one reading of the binlog, and one wait for the engine. */
#define MAX_OPEN_TRIALS 32

#define CATCH_UP_REMEDY "; let `cdclake run` catch up, and verify again"

/* One lake snapshot, and one reading of the source after it. Starts as {0}. */
struct round {
    struct progress progress;
    struct shape *shape;
    struct recipe *recipe;     /* NULL without a transform. With one, there are no fills. */
    struct schema compared;    /* The lake's fields that have a column. */
    struct fill *fills;        /* For each of them, from shape->decoded. */
    bool *may_cascade;         /* For each of them: whether a cascade can change it. */
    struct source_index order; /* The key, so that no update moves a row between chunks. */
    struct scan *scan;
    struct ledger *ledger;
    size_t width;        /* The hashes of a row. */
    struct position low; /* The source was read after this, */
    struct place high;   /* and before this. */
    bool has_history;    /* The source has the binlog from the lake's position on. */
    struct foreign_keys *foreign_keys;
    struct cascade *cascades;
    size_t cascade_count;
    char *blind_spot;   /* Why any row may have changed unseen, if it may. */
    char *cascade_from; /* A table whose change may have cascaded, if there is one. */
};

struct trial {
    struct verifier *verifier;
    struct verified_table *result;
    const char *database;
    const char *name;
    struct round round;
    bool has_other_key; /* Than the source, which then cannot be asked for a suspect. */

    /* After a sweep, rounds read only these keys. */
    bool is_focused;
    struct schema key_schema;
    struct keys suspects;           /* Sorted. */
    uint64_t beyond[VERDICT_COUNT]; /* The sweep's counts of those that memory had no room for. */

    bool was_dropped; /* In the lake's commit that it read last. */
    bool is_due;
    bool is_worth_waiting; /* Until the engine has failed to catch up in time. */
    bool wants_commit;     /* Before its next round, and after this place. */
    struct place wanted;
    int rounds;
    int sweeps;
    int failures;
};

static inline bool round_keeps_deleted(const struct round *round)
{
    return round->recipe && round->recipe->rule->is_soft_delete;
}

/* Takes the lake's newest snapshot and reads both sides into a ledger. A table that is dropped
 * gets none. ERROR_TRANSIENT means that another try may succeed, after a commit if it wants one. */
MUST_CHECK bool trial_read(struct trial *trial, struct error *err);
/* Replaces the result's differences, and the suspects. */
MUST_CHECK bool trial_judge(struct trial *trial, struct error *err);
/* Whether the source can still send the binlog from the round's position on. */
MUST_CHECK bool trial_check_history(struct trial *trial, struct error *err);
/* Keeps the first reason. Takes over the text. */
void trial_note_blind_spot(struct trial *trial, char *cause);
void trial_end_round(struct trial *trial);
/* So that the next round is a sweep. */
void trial_forget_suspects(struct trial *trial);

/* The two ways in which trial_read fills the ledger. */
MUST_CHECK bool trial_sweep(struct trial *trial, struct error *err);
MUST_CHECK bool trial_read_suspects(struct trial *trial, struct error *err);

/* Adds the binlog's changes to the ledgers that do not balance. */
MUST_CHECK bool trials_replay(struct trial *const *trials, size_t count, struct error *err);

#endif
