#include "base/json_text.h"

#include "base/utf8.h"

json_t *json_of_text(const char *text)
{
    json_t *json = json_string(text);
    struct buf printable = {0};

    if (json || !text)
        return json;
    utf8_append_printable(&printable, span_of_text(text));
    json = json_string(buf_text(&printable));
    buf_free(&printable);
    return json;
}
