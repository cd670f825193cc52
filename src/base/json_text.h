/* base/json_text.h - any bytes as a JSON string. */
#ifndef CDCLAKE_BASE_JSON_TEXT_H
#define CDCLAKE_BASE_JSON_TEXT_H

#include <jansson.h>

/* Text that is not UTF-8, such as a path or a message that was cut short, is made printable first.
 * NULL gives NULL. */
json_t *json_of_text(const char *text);

#endif
