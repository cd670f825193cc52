#include "mysql/gtid_set.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/bytes.h"

/* The encoding that has tags marks both ends of its first word with this. */
#define TAGGED_FORMAT UINT64_C(1)

static int compare_origins(const struct gtid_range *a, const struct gtid_range *b)
{
    return memcmp(&a->origin, &b->origin, sizeof a->origin);
}

/* The first range that is of a later origin, or of the same one and reaches `number`. */
static size_t find(const struct gtid_set *set, const struct gtid_range *like, uint64_t number)
{
    size_t low = 0;

    for (size_t high = set->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_origins(&set->ranges[middle], like);

        if (order < 0 || (order == 0 && set->ranges[middle].last < number))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct gtid_range gtid_of_mariadb(uint32_t domain, uint32_t server_id, uint64_t sequence)
{
    struct gtid_range range = {.first = MIN(sequence, 1), .last = sequence, .server_id = server_id};

    range.origin.is_domain = true;
    store_be(range.origin.id, domain, sizeof domain);
    return range;
}

void gtid_set_add(struct gtid_set *set, const struct gtid_range *range)
{
    struct gtid_range merged = *range;
    size_t start = find(set, range, range->first - (range->first > 0));
    size_t end = start;

    for (; end < set->count; end++) {
        const struct gtid_range *next = &set->ranges[end];

        if (compare_origins(next, range) != 0 || next->first - (next->first > 0) > merged.last)
            break;
        merged.first = MIN(merged.first, next->first);
        if (next->last > merged.last) {
            merged.last = next->last;
            merged.server_id = next->server_id;
        }
    }

    size_t after = set->count - end;

    if (end == start)
        set->ranges = xrealloc(set->ranges, (set->count + 1) * sizeof merged);
    if (end != start + 1)
        memmove(set->ranges + start + 1, set->ranges + end, after * sizeof merged);
    set->ranges[start] = merged;
    set->count = start + 1 + after;
}

void gtid_set_add_all(struct gtid_set *set, const struct gtid_set *other)
{
    for (size_t i = 0; i < other->count; i++)
        gtid_set_add(set, &other->ranges[i]);
}

void gtid_set_intersect(struct gtid_set *set, const struct gtid_set *other)
{
    struct gtid_set shared = {0};

    for (size_t i = 0; i < set->count; i++) {
        const struct gtid_range *ours = &set->ranges[i];

        for (size_t j = find(other, ours, ours->first); j < other->count; j++) {
            const struct gtid_range *theirs = &other->ranges[j];
            struct gtid_range overlap = theirs->last < ours->last ? *theirs : *ours;

            if (compare_origins(ours, theirs) != 0 || theirs->first > ours->last)
                break;
            overlap.first = MAX(ours->first, theirs->first);
            gtid_set_add(&shared, &overlap);
        }
    }
    gtid_set_free(set);
    *set = shared;
}

bool gtid_set_has(const struct gtid_set *set, const struct gtid_range *range)
{
    size_t i = find(set, range, range->last);

    return i < set->count && compare_origins(&set->ranges[i], range) == 0 &&
           set->ranges[i].first <= range->first;
}

bool gtid_set_has_all(const struct gtid_set *set, const struct gtid_set *other)
{
    for (size_t i = 0; i < other->count; i++) {
        if (!gtid_set_has(set, &other->ranges[i]))
            return false;
    }
    return true;
}

void gtid_set_free(struct gtid_set *set)
{
    free(set->ranges);
    *set = (struct gtid_set){0};
}

static bool skip_symbol(const char **at, char symbol)
{
    *at += strspn(*at, " \t\r\n");
    if (**at != symbol)
        return false;
    *at += 1 + strspn(*at + 1, " \t\r\n");
    return true;
}

static bool parse_number(const char **at, uint64_t limit, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**at))
        return false;
    errno = 0;
    *number = strtoull(*at, &end, 10);
    *at = end;
    return errno == 0 && *number <= limit;
}

static bool parse_uuid(const char **at, uint8_t uuid[UUID_BYTES])
{
    const char *text = *at;

    for (size_t i = 0; i < UUID_BYTES; i++, text += 2) {
        if (i >= 4 && i <= 10 && i % 2 == 0 && *text++ != '-')
            return false;
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        uuid[i] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    *at = text;
    return true;
}

static bool is_tag_character(int character)
{
    return isalnum(character) || character == '_';
}

static bool set_tag(struct gtid_origin *origin, struct span tag)
{
    memset(origin->tag, 0, sizeof origin->tag);
    if (tag.len > GTID_TAG_MAX || (tag.len > 0 && isdigit(tag.data[0])))
        return false;
    for (size_t i = 0; i < tag.len; i++) {
        if (!is_tag_character(tag.data[i]))
            return false;
        origin->tag[i] = (char)tolower(tag.data[i]);
    }
    return true;
}

/* What follows a UUID: ":1-5:7:tag:1". */
static bool parse_intervals(struct gtid_set *set, struct gtid_range *range, const char **at)
{
    while (skip_symbol(at, ':')) {
        uint64_t owner;

        if (!isdigit((unsigned char)**at)) {
            struct span tag = {(const uint8_t *)*at, 0};

            while (is_tag_character(tag.data[tag.len]))
                tag.len++;
            *at += tag.len;
            if (tag.len == 0 || !set_tag(&range->origin, tag))
                return false;
            continue;
        }
        if (!parse_number(at, INT64_MAX, &range->first))
            return false;
        range->last = range->first;
        if (skip_symbol(at, '-') && !parse_number(at, INT64_MAX, &range->last))
            return false;
        if (range->first == 0 || range->last < range->first ||
            (skip_symbol(at, '#') && !parse_number(at, UINT64_MAX, &owner)))
            return false;
        gtid_set_add(set, range);
    }
    return true;
}

static bool parse_mariadb(struct gtid_set *set, const char **at)
{
    uint64_t domain, server_id, sequence;

    if (!parse_number(at, UINT32_MAX, &domain) || !skip_symbol(at, '-') ||
        !parse_number(at, UINT32_MAX, &server_id) || !skip_symbol(at, '-') ||
        !parse_number(at, UINT64_MAX, &sequence))
        return false;

    struct gtid_range range = gtid_of_mariadb((uint32_t)domain, (uint32_t)server_id, sequence);

    gtid_set_add(set, &range);
    return true;
}

bool gtid_set_parse(struct gtid_set *set, const char *text)
{
    for (;;) {
        struct gtid_range range = {0};

        while (skip_symbol(&text, ','))
            continue;
        if (*text == '\0')
            return true;
        if (parse_uuid(&text, range.origin.id) ? !parse_intervals(set, &range, &text)
                                               : !parse_mariadb(set, &text))
            return false;
        if (!skip_symbol(&text, ','))
            return *text == '\0';
    }
}

bool gtid_set_decode(struct gtid_set *set, struct span bytes)
{
    struct cursor cursor = cursor_of(bytes);
    uint64_t origins = cursor_le(&cursor, 8);
    bool tagged = origins >> 56 == TAGGED_FORMAT;

    for (origins = tagged ? origins << 8 >> 16 : origins; origins > 0; origins--) {
        struct gtid_range range = {0};
        struct span uuid = cursor_take(&cursor, UUID_BYTES);
        struct span tag = cursor_take(&cursor, tagged ? cursor_le(&cursor, 1) / 2 : 0);

        if (cursor.overrun || !set_tag(&range.origin, tag))
            return false;
        memcpy(range.origin.id, uuid.data, UUID_BYTES);
        for (uint64_t intervals = cursor_le(&cursor, 8); intervals > 0; intervals--) {
            range.first = cursor_le(&cursor, 8);
            range.last = cursor_le(&cursor, 8) - 1;
            if (range.first == 0 || range.last < range.first || range.last > INT64_MAX)
                return false;
            gtid_set_add(set, &range);
        }
    }
    return !cursor.overrun;
}

void gtid_set_append_text(const struct gtid_set *set, struct buf *out)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct gtid_range *range = &set->ranges[i];
        const char *comma = i > 0 ? "," : "";

        if (range->origin.is_domain) {
            buf_printf(out, "%s%" PRIu64 "-%" PRIu32 "-%" PRIu64, comma,
                       load_be(range->origin.id, 4), range->server_id, range->last);
            continue;
        }
        if (i == 0 || compare_origins(range, range - 1) != 0) {
            buf_append_text(out, comma);
            buf_append_uuid(out, range->origin.id);
            if (range->origin.tag[0])
                buf_printf(out, ":%s", range->origin.tag);
        }
        buf_printf(out, ":%" PRIu64, range->first);
        if (range->last > range->first)
            buf_printf(out, "-%" PRIu64, range->last);
    }
}

void gtid_set_encode(const struct gtid_set *set, struct buf *out)
{
    uint64_t origins = 0;
    bool tagged = false; /* Only when needed, as servers before 8.3 lack that encoding. */

    for (size_t i = 0; i < set->count; i++) {
        origins += i == 0 || compare_origins(&set->ranges[i], &set->ranges[i - 1]) != 0;
        tagged |= set->ranges[i].origin.tag[0] != '\0';
    }
    buf_append_le(out, tagged ? TAGGED_FORMAT << 56 | origins << 8 | TAGGED_FORMAT : origins, 8);
    for (size_t i = 0; i < set->count;) {
        const struct gtid_range *range = &set->ranges[i];
        size_t end = find(set, range, UINT64_MAX);

        buf_append(out, range->origin.id, UUID_BYTES);
        if (tagged) {
            buf_append_byte(out, (uint8_t)(strlen(range->origin.tag) * 2));
            buf_append_text(out, range->origin.tag);
        }
        buf_append_le(out, end - i, 8);
        for (; i < end; i++) {
            buf_append_le(out, set->ranges[i].first, 8);
            buf_append_le(out, set->ranges[i].last + 1, 8);
        }
    }
}
