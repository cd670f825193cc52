/* base/shared.h - objects that no longer change, and go when the last holder lets go. */
#ifndef CDCLAKE_BASE_SHARED_H
#define CDCLAKE_BASE_SHARED_H

#include "base/macros.h"

/* Zeroed, with one holder. `empty` frees what the object points to. */
void *shared_new(size_t size, void (*empty)(void *object));
/* Both are safe from any thread, and accept NULL. */
void *shared_keep(void *object);
void shared_release(void *object);

#endif
