/* engine/merge/state_mark.h - one more member at the front of a stored JSON object.
 *
 * Readers of progress and dossiers pass over members that they do not know.
 */
#ifndef CDCLAKE_ENGINE_MERGE_STATE_MARK_H
#define CDCLAKE_ENGINE_MERGE_STATE_MARK_H

#include <jansson.h>
#include <stdbool.h>

/* The key needs no escapes. NULL stands for the empty object. The caller frees the text. */
char *state_mark_add(const char *object, const char *key, const json_t *value);
/* These two accept a NULL object. */
bool state_mark_is_in(const char *object, const char *key);
/* The value, which the caller releases, or NULL. */
json_t *state_mark_read(const char *object, const char *key);
/* For an object whose value can be read: the text that it was added to. The caller frees it. */
char *state_mark_remove(const char *object, const char *key);

#endif
