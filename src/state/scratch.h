/* state/scratch.h - a SQLite database for what outgrows memory and need not outlast the process. */
#ifndef CDCLAKE_STATE_SCRATCH_H
#define CDCLAKE_STATE_SCRATCH_H

#include <sqlite3.h>

#include "base/error.h"

/* One transaction that never ends, in a file that has no name, for one thread at a time. Gives
 * SQLite's result code. The caller closes the database, after a failure too. */
int scratch_open(const char *folder, const char *tables, sqlite3 **database);
/* A full or failing disk is an outage. `held` says what it holds. */
MUST_CHECK bool scratch_check(int code, const char *held, const char *folder, struct error *err);

#endif
