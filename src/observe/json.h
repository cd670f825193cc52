/* observe/json.h - what the JSON forms of all reports share. NULL stands for what is not known. */
#ifndef CDCLAKE_OBSERVE_JSON_H
#define CDCLAKE_OBSERVE_JSON_H

#include "base/buf.h"
#include "base/json_text.h"
#include "base/strings.h"

json_t *json_count_if(bool is_known, uint64_t count);
/* A whole number is printed as one. NULL also for what is not finite. */
json_t *json_number_if(bool is_known, double number);
/* In milliseconds; NULL for TIME_UNKNOWN and TIME_NEVER. */
json_t *json_of_duration(int64_t ms);
json_t *json_of_texts(const struct strings *texts);
/* Indented, and with a final newline. Takes over the report. */
void buf_append_json(struct buf *out, json_t *report);

#endif
