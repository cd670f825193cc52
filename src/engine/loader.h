/* engine/loader.h - the threads that read the tables' unread segments into lake files.
 *
 * A loader reads its segment chunk after chunk, and gives half of what is left to any loader that
 * is idle, so the work evens out whatever the keys look like. Two watermarks keep it exact beside
 * the stream. Low: it reads only once SELECTs see all that the stream had passed when its files
 * were begun; for keys touched later, the sink keeps the stream's row. High: its files join a
 * commit only after the stream has passed the end of the binlog as it was after the last chunk.
 */
#ifndef CDCLAKE_ENGINE_LOADER_H
#define CDCLAKE_ENGINE_LOADER_H

#include "engine/session.h"

struct loaders;

struct loaders *loaders_start(struct session *session);
/* Needs the session's lock. */
bool loaders_are_reading(const struct loaders *loaders);
/* As stream_stop. */
bool loaders_stop(struct loaders *loaders, int64_t patience_ms);

#endif
