/* engine/load/publish.h - puts to use what the loaders have read, once the stream has passed it. */
#ifndef CDCLAKE_ENGINE_LOAD_PUBLISH_H
#define CDCLAKE_ENGINE_LOAD_PUBLISH_H

#include "engine/session.h"

/* Needs the session's lock, at a transaction boundary. */
void publish_segments(struct session *session, struct table *table);

#endif
