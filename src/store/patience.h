/* store/patience.h - how long a failing server of the lake is waited for once we are told to stop.
 *
 * A last commit is worth a few tries, but not the wait for the end of an outage: all that it held
 * is read again by the next run.
 */
#ifndef CDCLAKE_STORE_PATIENCE_H
#define CDCLAKE_STORE_PATIENCE_H

#include "base/macros.h"

/* Before any thread starts. The function is called from any thread. */
void patience_watch(bool (*is_told_to_stop)(void));
bool patience_is_short(void);

/* Whether to give up a request that has failed since this steady time, */
bool patience_ends_retries(int64_t began_ms);
/* or of which nothing has been heard since. */
bool patience_ends_silence(int64_t heard_ms);
/* Sleeps for a random time that doubles with the attempts that have failed. */
void patience_back_off(unsigned failures);

#endif
