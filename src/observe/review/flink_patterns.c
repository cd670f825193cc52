#include "observe/review/flink_patterns.h"

#include "base/alloc.h"
#include "config/table_pattern.h"
#include "config/text.h"

/* No name is longer, so further repeats match nothing more. */
#define LONGEST_NAME 64
/* Repeats of repeats multiply; past this they are left as they are. */
#define MOST_EXPANDED_BYTES 65536

static bool starts_with_repeat(const char *part)
{
    part += strspn(part, TEXT_BLANKS);
    return *part && strchr("*+?{", *part);
}

static const char *find_fault(const char *pattern)
{
    size_t dots = 0;
    bool has_bare_repeat = starts_with_repeat(pattern);

    for (const char *at = pattern; *at; at += 1 + (*at == '\\' && at[1])) {
        if (*at == '.') {
            dots++;
            has_bare_repeat |= starts_with_repeat(at + 1);
        }
    }
    if (has_bare_repeat || dots > 1)
        return "a bare dot always parts the database from the table, and \\.* is any text";
    if (strchr(pattern, ','))
        return "it cuts the list at every comma, even in brackets";
    return dots == 0 ? "only a bare dot parts the database from the table" : NULL;
}

/* Writes X{2,4} as X{2}X?X?, where X is what lies from `atom` on. Gives the bytes that it took. */
static size_t expand_range(const char *range, size_t atom, struct buf *out)
{
    char *comma, *end;
    long least = strtol(range + 1, &comma, 10);

    if (*comma != ',' || comma == range + 1 || out->len > MOST_EXPANDED_BYTES)
        return 0;

    long most = strtol(comma + 1, &end, 10);
    char *repeated = xstrndup((const char *)out->data + atom, out->len - atom);

    if (*end == '}') {
        buf_printf(out, "{%ld}", least);
        if (end == comma + 1)
            buf_printf(out, "%s*", repeated);
        for (long i = least; i < MIN(most, LONGEST_NAME); i++)
            buf_printf(out, "%s?", repeated);
    }
    free(repeated);
    /* A lazy or possessive mark would fall on the last copy alone. */
    return *end == '}' ? (size_t)(end + 1 - range) + (end[1] == '?' || end[1] == '+') : 0;
}

static void append_token(const char *token, size_t len, struct buf *out)
{
    for (size_t i = 0; i < len; i++) {
        bool is_escaped = token[i] == '\\' && i + 1 < len;
        char sign = token[i += is_escaped];

        if (sign == '.' && len == 1)
            buf_append_text(out, "\\.");
        else if (sign == '.' || sign == ',')
            buf_printf(out, "\\x%02x", sign);
        else
            buf_append(out, token + i - is_escaped, 1 + is_escaped);
    }
}

static void append_part(const char *regex, struct buf *out)
{
    size_t *groups = xcalloc(strlen(regex) + 1, sizeof *groups);
    size_t depth = 0, atom = out->len;

    for (size_t len; *regex; regex += len) {
        if (*regex == '{' && (len = expand_range(regex, atom, out)) > 0)
            continue;
        len = text_token_length(regex);
        atom = *regex == ')' && depth > 0 ? groups[--depth] : out->len;
        if (*regex == '(')
            groups[depth++] = atom;
        if (text_after(regex, "\\x") && strspn(regex + 2, "0123456789abcdefABCDEF") >= 2)
            len = strlen("\\x00");
        append_token(regex, len, out);
    }
    free(groups);
}

const char *review_respell_patterns(const char *list, struct buf *out)
{
    struct strings patterns = {0}, databases = {0}, tables = {0};
    const char *fault = NULL;

    text_split(list, ",", &patterns);
    if (table_pattern_split(list, &databases, &tables, &(struct error){0})) {
        for (size_t i = 0; !fault && i < patterns.count; i++)
            fault = find_fault(patterns.items[i]);
        if (patterns.count != tables.count)
            fault = "only a comma parts two patterns";
    }
    for (size_t i = 0; i < tables.count; i++) {
        buf_append_text(out, i > 0 ? ", " : "");
        append_part(databases.items[i], out);
        buf_append_byte(out, '.');
        append_part(tables.items[i], out);
    }
    strings_free(&patterns);
    strings_free(&databases);
    strings_free(&tables);
    return fault;
}
