/* engine/load/loader.h - the threads that work through the tables' unread segments.
 *
 * Two watermarks keep what they read from the source exact beside the stream. Low: they read only
 * once SELECTs see all that the stream had passed when their files were begun; for keys touched
 * later, the sink keeps the stream's row. High: what they read is used only after the stream has
 * passed the end of the binlog as it was afterwards.
 */
#ifndef CDCLAKE_ENGINE_LOAD_LOADER_H
#define CDCLAKE_ENGINE_LOAD_LOADER_H

#include "engine/session.h"

struct loaders;

struct loaders *loaders_start(struct session *session);
/* Needs the session's lock. */
bool loaders_are_reading(const struct loaders *loaders);
/* As stream_stop. */
bool loaders_stop(struct loaders *loaders, int64_t patience_ms);

#endif
