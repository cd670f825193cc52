/* engine/stream/stream.h - the thread that follows the binlog for all tables, and reconnects. */
#ifndef CDCLAKE_ENGINE_STREAM_STREAM_H
#define CDCLAKE_ENGINE_STREAM_STREAM_H

#include "engine/session.h"

struct stream;

/* Starts at the session's position. */
struct stream *stream_start(struct session *session);
/* Once the session is closed. Gives false, and frees nothing, if the thread is still stuck in a
 * connection attempt after `patience_ms`. */
bool stream_stop(struct stream *stream, int64_t patience_ms);

#endif
