/* observe/review/flink_keys.h - the keys that Flink CDC 3.6's factories declare.
 *
 * Keys come with their section, as in "source.port". */
#ifndef CDCLAKE_OBSERVE_REVIEW_FLINK_KEYS_H
#define CDCLAKE_OBSERVE_REVIEW_FLINK_KEYS_H

#include "base/macros.h"

/* Bits of a set. */
enum job_form {
    FORM_SCRIPT = 1,
    FORM_ICEBERG_PIPELINE = 2,
    FORM_PAIMON_PIPELINE = 4,
    FORM_PIPELINE = FORM_ICEBERG_PIPELINE | FORM_PAIMON_PIPELINE,
    FORM_ANY = FORM_SCRIPT | FORM_PIPELINE,
};

/* Whether any of the forms takes it. */
bool review_key_is_known(const char *key, unsigned forms);
/* What to do instead, for a key that Flink CDC lacks; NULL if it can only go. */
const char *review_key_remedy(const char *key);
/* For a key of the option table: whether one who writes it must mean cdclake. */
bool review_key_is_ours(const char *key);

#endif
