#include "observe/flink/offset_line.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/alloc.h"

#define MARK "Binlog offset "
#define MOST_LOGGED_TABLES 3
#define MOST_DIGITS 18

static bool skip(const char **at, const char *text)
{
    bool is_there = strncmp(*at, text, strlen(text)) == 0;

    *at += is_there ? strlen(text) : 0;
    return is_there;
}

static bool take_number(const char **at, int64_t *number)
{
    size_t digits = strspn(*at, "0123456789");

    *number = strtoll(*at, NULL, 10);
    *at += digits;
    return digits > 0 && digits <= MOST_DIGITS;
}

static bool fits(const char *text, const char *shape)
{
    while (*shape && (*shape == '0' ? isdigit((uint8_t)*text) : *shape == *text)) {
        shape++;
        text++;
    }
    return !*shape;
}

static int second_of_hour(const char *at, const char *end)
{
    for (; at < end; at++) {
        if (fits(at, "00:00:00"))
            return (int)(strtol(at + 3, NULL, 10) % 60 * 60 + (at[6] - '0') * 10L + at[7] - '0');
    }
    return -1;
}

static bool take_tables(const char **at, struct offset_line *line)
{
    if (!skip(at, "for tables ["))
        return true;

    const char *end = strstr(*at, "] on checkpoint ");

    if (!end)
        return false;
    while (*at < end && line->tables.count < MOST_LOGGED_TABLES) {
        const char *comma = memmem(*at, (size_t)(end - *at), ", ", 2);

        strings_adopt(&line->tables, xstrndup(*at, (size_t)((comma ? comma : end) - *at)));
        *at = comma ? comma + 2 : end;
    }
    line->names_all_tables = line->tables.count > 0 && line->tables.count < MOST_LOGGED_TABLES;
    *at = end + 2;
    return true;
}

/* A GTID set holds commas, and may hold line breaks. NULL if the line ends first. */
static const char *end_of_value(const char *at)
{
    for (; *at; at++) {
        if (*at == '}' || (at[0] == ',' && at[1] == ' ' &&
                           at[2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz_")] == '='))
            return at;
    }
    return NULL;
}

/* The map is as Java prints one, in no fixed order. */
static bool take_offset(const char *at, struct offset_line *line)
{
    struct position *position = &line->position;
    struct span file = {0};
    int64_t offset = -1;

    for (const char *end; (end = end_of_value(at)); at = end + 2) {
        if (skip(&at, "file=")) {
            file = (struct span){(const uint8_t *)at, (size_t)(end - at)};
        } else if (skip(&at, "pos=")) {
            if (!take_number(&at, &offset) || at != end)
                return false;
        } else if (skip(&at, "gtids=")) {
            char *text = xstrndup(at, (size_t)(end - at));

            gtid_set_free(&position->gtids);
            position->has_gtids =
                gtid_set_parse(&position->gtids, text) && position->gtids.count > 0;
            free(text);
        }
        if (*end == '}')
            break;
    }
    if (file.len == 0 || file.len >= sizeof position->place.file || offset < 0 ||
        span_equal(file, span_of_text("null")))
        return false;
    place_set_file(&position->place, file, (uint64_t)MAX(offset, FIRST_EVENT_OFFSET));
    return true;
}

bool offset_line_parse(struct span text, struct offset_line *line)
{
    const uint8_t *mark = text.len > 0 ? memmem(text.data, text.len, MARK, strlen(MARK)) : NULL;

    *line = (struct offset_line){0};
    if (!mark || memchr(text.data, '\0', text.len))
        return false;

    char *copy = xstrndup((const char *)text.data, text.len);
    const char *at = copy + (mark - text.data);

    line->hash = XXH64(text.data, text.len, 0);
    line->second_of_hour = second_of_hour(copy, at);

    bool ok = skip(&at, MARK) && take_tables(&at, line) && skip(&at, "on checkpoint ") &&
              take_number(&at, &line->checkpoint) && skip(&at, ": {") && take_offset(at, line);

    free(copy);
    if (!ok)
        offset_line_free(line);
    return ok;
}

void offset_line_free(struct offset_line *line)
{
    strings_free(&line->tables);
    position_free(&line->position);
    *line = (struct offset_line){0};
}

void offset_scanner_feed(struct offset_scanner *scanner, struct span bytes)
{
    struct buf *pending = &scanner->pending;

    while (bytes.len > 0) {
        const uint8_t *end = memchr(bytes.data, '\n', bytes.len);
        size_t len = end ? (size_t)(end - bytes.data) : bytes.len;
        struct offset_line line;

        buf_append(pending, bytes.data, MIN(len, OFFSET_LINE_MAX_BYTES - pending->len));
        if (!end)
            return;
        if (offset_line_parse(buf_span(pending), &line))
            scanner->take(scanner->context, &line);
        pending->len = 0;
        bytes = (struct span){end + 1, bytes.len - len - 1};
    }
}
