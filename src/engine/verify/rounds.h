/* engine/verify/rounds.h - leads trials from their first reading to their result. */
#ifndef CDCLAKE_ENGINE_VERIFY_ROUNDS_H
#define CDCLAKE_ENGINE_VERIFY_ROUNDS_H

#include "engine/verify/trial.h"

/* What is wrong with one table goes into its result; these fail only if none can go on. */

/* Leaves the trial with a ledger that has to be judged, due for another try, or finished. */
MUST_CHECK bool rounds_begin(struct trial *trial, struct error *err);
/* Finishes them all. */
MUST_CHECK bool rounds_finish(struct trial *const *trials, size_t count, struct error *err);
/* For trials that are finished: has their suspects mended, and finishes them again. */
MUST_CHECK bool trials_repair(struct trial *const *trials, size_t count, struct error *err);

static inline bool trial_is_open(const struct trial *trial)
{
    return trial->round.ledger || trial->is_due;
}

#endif
