/* store/move.h - moves a folder within one store. */
#ifndef CDCLAKE_STORE_MOVE_H
#define CDCLAKE_STORE_MOVE_H

#include "store/store.h"

/* `from` need not exist, and `to` must not. In S3 it copies a folder's objects one by one. */
MUST_CHECK bool store_move_folder(struct store *store, const char *from, const char *to,
                                  struct error *err);

#endif
