/* base/damage.h - the error for a lake file that is certainly not what was written.
 *
 * Its remedy marks it, since a blocked table keeps only the text. What we merely cannot read, such
 * as a newer format, must not get this error: a resync sets a damaged table aside.
 */
#ifndef CDCLAKE_BASE_DAMAGE_H
#define CDCLAKE_BASE_DAMAGE_H

#include <string.h>

#include "base/error.h"

#define DAMAGE_REMEDY "; restore it from a backup, or run `cdclake resync` on the table"

#define error_damaged(err, format, ...)                                                            \
    error_set(err, ERROR_TABLE, format DAMAGE_REMEDY, ##__VA_ARGS__)

static inline bool tells_of_damage(const char *message)
{
    return message && strstr(message, DAMAGE_REMEDY);
}

#endif
