/* lake/companion.h - what the wrappers of one lake's sinks share. */
#ifndef CDCLAKE_LAKE_COMPANION_H
#define CDCLAKE_LAKE_COMPANION_H

#include "lake/sink.h"

const struct lake_options *lake_options_of(const struct lake *lake);
/* An object of `size` bytes, zeroed and given to `set_up` on the first call. lake_free passes it to
 * `empty` while the lake still works. Safe from any thread. */
void *lake_companion(struct lake *lake, size_t size, void (*set_up)(void *object),
                     void (*empty)(void *object));

#endif
