/* engine/merge/member.h - a sink that shows one shard of a merged table as a table of its own.
 *
 * It stages its changes and loads until it commits, so its half transaction or half reload never
 * holds up, or leaks into, another shard's commit. It differs from a lake's sink in three ways: a
 * commit reaches the lake a moment after it returns; the figures are those of the whole table; and
 * a scan gives every version of a row that is not committed, oldest first, even if it is removed.
 */
#ifndef CDCLAKE_ENGINE_MERGE_MEMBER_H
#define CDCLAKE_ENGINE_MERGE_MEMBER_H

#include "engine/merge/hub.h"

/* With `spans_shards`, the table's key is just that of the shard. On success the sink releases the
 * hub. */
MUST_CHECK bool member_open(struct hub *hub, const char *database, const char *table,
                            bool spans_shards, struct sink **sink, struct error *err);

#endif
