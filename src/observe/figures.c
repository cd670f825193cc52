#include "observe/figures.h"

#include <stdio.h>

#include "base/units.h"
#include "observe/facts.h"

static struct figure take_figure(struct buf *text)
{
    struct figure figure;

    snprintf(figure.text, sizeof figure.text, "%s", buf_text(text));
    buf_free(text);
    return figure;
}

struct figure figure_bytes(uint64_t bytes)
{
    struct buf text = {0};

    units_append_bytes(&text, bytes);
    return take_figure(&text);
}

struct figure figure_count(uint64_t count)
{
    struct buf text = {0};

    units_append_count(&text, count);
    return take_figure(&text);
}

struct figure figure_duration(int64_t ms)
{
    struct buf text = {0};

    if (ms == TIME_UNKNOWN || ms == TIME_NEVER)
        buf_append_text(&text, ms == TIME_NEVER ? "never" : "unknown");
    else
        units_append_duration(&text, ms);
    return take_figure(&text);
}

void append_shell_word(struct buf *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+,-";

    if (word[0] && word[strspn(word, plain)] == '\0') {
        buf_append_text(out, word);
        return;
    }
    buf_append_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buf_append_text(out, "'\\'");
        buf_append(out, word, 1);
    }
    buf_append_byte(out, '\'');
}
