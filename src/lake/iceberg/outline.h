/* lake/iceberg/outline.h - as much of any table's metadata as it takes to say how its files lie. */
#ifndef CDCLAKE_LAKE_ICEBERG_OUTLINE_H
#define CDCLAKE_LAKE_ICEBERG_OUTLINE_H

#include "lake/json.h"

/* Rewrites a document of any format version as one that table_fill takes. Types that we lack become
 * others with the same form in manifests, and the members of a struct become columns. The result
 * must never be committed, nor used to read rows. */
void outline_simplify(json_t *document);
/* Keeps of the snapshots only the current one and its nearest ancestors, newest first, and
 * drops the logs and the properties. */
void outline_trim(json_t *document, size_t snapshot_count);

#endif
