/* base/damage.h - the error for a lake file that is certainly not what was written.
 *
 * What we merely cannot read, such as a newer format, must not get this error: a resync sets a
 * damaged table aside.
 */
#ifndef CDCLAKE_BASE_DAMAGE_H
#define CDCLAKE_BASE_DAMAGE_H

#include "base/error.h"

static inline bool damage_result(struct error *err)
{
    err->is_damage = true;
    return false;
}

/* As error_set, and adds the remedy. */
#define error_damaged_as(err, kind, format, ...)                                                   \
    (error_format(err, kind,                                                                       \
                  format "; restore it from a backup, or run `cdclake resync` on the table",       \
                  ##__VA_ARGS__),                                                                  \
     damage_result(err))
#define error_damaged(err, ...) error_damaged_as(err, ERROR_TABLE, __VA_ARGS__)

/* Says in which lake table the damage lies, if the error is damage and does not say so yet. */
void damage_locate(struct error *err, const char *database, const char *table);
bool damage_lies_in(const struct error *err, const char *database, const char *table);

#endif
