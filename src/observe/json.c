#include "observe/json.h"

#include <math.h>
#include <stdlib.h>

#include "observe/facts.h"

json_t *json_count_if(bool is_known, uint64_t count)
{
    return is_known ? json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX)) : NULL;
}

json_t *json_number_if(bool is_known, double number)
{
    if (is_known && fabs(number) < 0x1p53 && number == floor(number))
        return json_integer((json_int_t)number);
    return is_known ? json_real(number) : NULL;
}

json_t *json_of_duration(int64_t ms)
{
    return json_count_if(ms != TIME_UNKNOWN && ms != TIME_NEVER, (uint64_t)ms);
}

json_t *json_of_texts(const struct strings *texts)
{
    json_t *list = json_array();

    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(list, json_of_text(texts->items[i]));
    return list;
}

void buf_append_json(struct buf *out, json_t *report)
{
    char *text = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(15));

    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(report);
}
