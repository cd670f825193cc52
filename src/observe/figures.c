#include "observe/figures.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/units.h"
#include "observe/facts.h"

struct figure figure_take(struct buf *text)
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
    return figure_take(&text);
}

struct figure figure_count(uint64_t count)
{
    struct buf text = {0};

    units_append_count(&text, count);
    return figure_take(&text);
}

struct figure figure_duration(int64_t ms)
{
    struct buf text = {0};

    if (ms == TIME_UNKNOWN || ms == TIME_NEVER)
        buf_append_text(&text, ms == TIME_NEVER ? "never" : "unknown");
    else
        units_append_duration(&text, ms);
    return figure_take(&text);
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

void append_joined(struct buf *out, const struct strings *texts, const char *separator)
{
    for (size_t i = 0; i < texts->count; i++)
        buf_printf(out, "%s%s", i > 0 ? separator : "", texts->items[i]);
}

char *fix_server_variable(struct server_version version, const char *name, char *value)
{
    bool can_persist = !version.is_mariadb && version.number >= 80000;
    char *fix = xasprintf("SET %s %s = %s%s", can_persist ? "PERSIST" : "GLOBAL", name, value,
                          can_persist ? "" : ", and put the same in the server's configuration");

    free(value);
    return fix;
}
