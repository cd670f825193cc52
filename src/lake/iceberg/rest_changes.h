/* lake/iceberg/rest_changes.h - a commit as a REST catalog wants it: the updates that lead from one
 * metadata document to the next, and what must still hold of the first. */
#ifndef CDCLAKE_LAKE_ICEBERG_REST_CHANGES_H
#define CDCLAKE_LAKE_ICEBERG_REST_CHANGES_H

#include "lake/json.h"

/* `before` is NULL for a new table. The caller releases the request. A change that the protocol
 * cannot express is an ERROR_TABLE. */
MUST_CHECK bool rest_changes_between(json_t *before, json_t *after, json_t **request,
                                     struct error *err);

enum rest_fate {
    REST_TAKEN,
    REST_BEATEN,  /* It has not taken effect, and never can. */
    REST_OPEN,    /* It has not taken effect so far. */
    REST_UNKNOWN, /* The history that would tell has expired. */
};

/* What has become of a request, by the table's whole metadata as it is now. */
enum rest_fate rest_changes_fate(const json_t *request, const json_t *after, const json_t *now);

#endif
