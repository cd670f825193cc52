#include "config/table_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/log.h"
#include "config/text.h"

#define MAX_PATTERN_BYTES 16384
#define WORKSPACE_INTS 65536
/* Only lookarounds and atomic groups make the matcher call itself. */
#define MAX_MATCHER_CALLS 10000
#define MAX_MATCHER_DEPTH 32

/* Making repeats possessive would hide the longest match from the DFA matcher. */
#define REGEX_FLAGS                                                                                \
    (PCRE2_UTF | PCRE2_ANCHORED | PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_NO_AUTO_POSSESS |          \
     PCRE2_NEVER_BACKSLASH_C)

struct part {
    char *regex;
    pcre2_code *code;
};

struct table_pattern {
    struct alternative {
        struct part database;
        struct part table;
    } * items;
    size_t count;
    char *exact_database; /* With exact_table, in place of the alternatives. */
    char *exact_table;
};

/* The dots of one spelling that could part the database from the table. */
struct dots {
    size_t count;
    size_t at;
    size_t len;
};

static bool is_dot(const char *token)
{
    return token[0] == '.' || (token[0] == '\\' && token[1] == '.');
}

/* A dot that is repeated, or lies in a group, can only be a wildcard. */
static struct dots find_dots(const char *text, const char *spelling)
{
    struct dots dots = {.len = strlen(spelling)};
    int depth = 0;

    for (size_t at = 0; text[at]; at += text_token_length(text + at)) {
        const char *next = text_after(text + at, spelling);

        depth += (text[at] == '(') - (text[at] == ')');
        if (next && depth <= 0 && (!*next || !strchr("*+?{", *next))) {
            dots.count++;
            dots.at = at;
        }
    }
    return dots;
}

static bool find_separator(const char *text, struct dots *separator, struct error *err)
{
    size_t len = strlen(text);

    *separator = find_dots(text, ".");
    if (separator->count == 0)
        *separator = find_dots(text, "\\.");
    if (separator->count == 0 && len > 2 && strcmp(text + len - 2, ".*") == 0 &&
        text[len - 3] != '\\')
        *separator = (struct dots){.count = 1, .at = len - 2, .len = 1};

    if (separator->count > 1)
        return error_set(err, ERROR_CONFIG,
                         "several dots could part the database from the table; put commas between "
                         "patterns, and write \\. for any character or [.] for a dot in a name");
    if (separator->count == 0 || separator->at == 0)
        return error_set(err, ERROR_CONFIG,
                         "it has no database part; write DATABASE.TABLE, as in shop.orders, "
                         "shop.orders_.* or .*.orders");
    if (separator->at + separator->len == len)
        return error_set(err, ERROR_CONFIG,
                         "it has no table part; write DATABASE.* for every table");
    return true;
}

/* The DFA matcher would refuse these only once a name led it to them. */
static bool needs_backtracking(const char *token)
{
    if (token[0] == '\\')
        return token[1] && strchr("123456789gkK", token[1]);
    if (token[0] != '(')
        return false;
    return token[1] == '*' || (token[1] == '?' && token[2] && strchr("0123456789+&(*PR", token[2]));
}

static bool translate(const char *part, struct buf *regex, struct error *err)
{
    if (strcmp(part, "*") == 0)
        buf_append_byte(regex, '.');
    for (size_t len; *part; part += len) {
        len = text_token_length(part);
        if (needs_backtracking(part))
            return error_set(err, ERROR_CONFIG,
                             "back-references, recursion, conditions and verbs are not supported; "
                             "list the tables another way");
        if (is_dot(part) || text_after(part, "\\,"))
            buf_append_byte(regex, part[len - 1]);
        else
            buf_append(regex, part, len);
    }
    return true;
}

static bool compile_regex(struct buf *regex, pcre2_code **code, struct error *err)
{
    PCRE2_UCHAR reason[256];
    PCRE2_SIZE offset;
    int number;

    *code = pcre2_compile((PCRE2_SPTR)buf_text(regex), PCRE2_ZERO_TERMINATED, REGEX_FLAGS, &number,
                          &offset, NULL);
    if (*code)
        return true;
    pcre2_get_error_message(number, reason, sizeof reason);
    return error_set(err, ERROR_CONFIG,
                     "%s; each part is a regular expression, in which .* is any text and a "
                     "backslash makes the next sign plain",
                     reason);
}

static bool compile_part(const char *text, size_t len, struct part *out, struct error *err)
{
    char *part = text_trimmed(text, len);
    struct buf regex = {0};
    bool ok = translate(part, &regex, err) && compile_regex(&regex, &out->code, err);

    out->regex = buf_take_text(&regex);
    free(part);
    return ok;
}

static bool compile_alternative(const char *text, struct alternative *out, struct error *err)
{
    struct dots separator;

    if (strlen(text) > MAX_PATTERN_BYTES)
        return error_set(err, ERROR_CONFIG,
                         "it is longer than %d bytes; write several, with commas between",
                         MAX_PATTERN_BYTES);
    if (!find_separator(text, &separator, err))
        return false;

    const char *table = text + separator.at + separator.len;

    return compile_part(text, separator.at, &out->database, err) &&
           compile_part(table, strlen(table), &out->table, err);
}

bool table_pattern_compile(const char *text, struct table_pattern **out, struct error *err)
{
    struct table_pattern *pattern = xcalloc(1, sizeof *pattern);
    struct strings texts = {0};

    text_split(text, ",\n", &texts);

    bool ok =
        texts.count > 0 || error_set(err, ERROR_CONFIG, "no table is named; write DATABASE.TABLE");

    for (size_t i = 0; ok && i < texts.count; i++) {
        ok = compile_alternative(texts.items[i], ARRAY_PUSH(pattern->items, pattern->count), err);
        if (!ok)
            error_prefix(err, "pattern %s", text_excerpt(texts.items[i]).text);
    }
    strings_free(&texts);
    if (!ok)
        table_pattern_free(pattern);
    *out = ok ? pattern : NULL;
    return ok;
}

bool table_pattern_split(const char *text, struct strings *databases, struct strings *tables,
                         struct error *err)
{
    struct table_pattern *pattern;

    if (!table_pattern_compile(text, &pattern, err))
        return false;
    for (size_t i = 0; i < pattern->count; i++) {
        strings_add(databases, pattern->items[i].database.regex);
        strings_add(tables, pattern->items[i].table.regex);
    }
    table_pattern_free(pattern);
    return true;
}

bool table_pattern_exact(const char *name, struct table_pattern **out, struct error *err)
{
    const char *dot = strchr(name, '.');

    if (!dot || dot == name || !dot[1] || strpbrk(name, "\\*[|,"))
        return error_set(err, ERROR_CONFIG,
                         "%s is not one table's name; write DATABASE.TABLE, with no pattern",
                         text_excerpt(name).text);
    *out = xcalloc(1, sizeof **out);
    (*out)->exact_database = xstrndup(name, (size_t)(dot - name));
    (*out)->exact_table = xstrdup(dot + 1);
    return true;
}

struct matcher {
    pcre2_match_data *match;
    pcre2_match_context *limits;
    int *workspace;
};

static void *matcher_allocate(size_t size, void *unused)
{
    (void)unused;
    return xmalloc(size);
}

static void matcher_release(void *memory, void *unused)
{
    (void)unused;
    free(memory);
}

static struct matcher matcher_create(void)
{
    pcre2_general_context *memory =
        pcre2_general_context_create(matcher_allocate, matcher_release, NULL);
    struct matcher matcher = {.match = pcre2_match_data_create(1, memory),
                              .limits = pcre2_match_context_create(memory),
                              .workspace = xmalloc(WORKSPACE_INTS * sizeof(int))};

    pcre2_general_context_free(memory);
    pcre2_set_match_limit(matcher.limits, MAX_MATCHER_CALLS);
    pcre2_set_depth_limit(matcher.limits, MAX_MATCHER_DEPTH);
    return matcher;
}

static void matcher_free(struct matcher *matcher)
{
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->limits);
    free(matcher->workspace);
}

static bool matches_whole(struct matcher *matcher, const pcre2_code *code, const char *name)
{
    size_t len = strlen(name);
    int result = pcre2_dfa_match(code, (PCRE2_SPTR)name, len, 0, 0, matcher->match, matcher->limits,
                                 matcher->workspace, WORKSPACE_INTS);

    if (result >= 0) /* The longest match comes first. */
        return pcre2_get_ovector_pointer(matcher->match)[1] == len;
    if (result == PCRE2_ERROR_NOMATCH)
        return false;
    log_warning("a table pattern is too complex to try on the name %s, and counts as matching it; "
                "simplify the pattern",
                name);
    return true;
}

bool table_pattern_matches(const struct table_pattern *pattern, const char *database,
                           const char *table)
{
    if (pattern->exact_table)
        return strcmp(pattern->exact_database, database) == 0 &&
               strcmp(pattern->exact_table, table) == 0;

    struct matcher matcher = matcher_create();
    bool found = false;

    for (size_t i = 0; !found && i < pattern->count; i++)
        found = matches_whole(&matcher, pattern->items[i].database.code, database) &&
                matches_whole(&matcher, pattern->items[i].table.code, table);
    matcher_free(&matcher);
    return found;
}

/* Flink CDC splits at dots, commas and colons even after a backslash, so signs go in hex. */
void table_pattern_append_name(struct buf *out, const char *name)
{
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        if (*at >= 0x80 || isalnum(*at) || *at == '_' || *at == '-')
            buf_append_byte(out, *at);
        else
            buf_printf(out, "\\x%02x", *at);
    }
}

void table_pattern_append_table(struct buf *out, const char *database, const char *table)
{
    table_pattern_append_name(out, database);
    buf_append_text(out, table ? "." : ".\\.*");
    table_pattern_append_name(out, table ? table : "");
}

static void free_part(struct part *part)
{
    free(part->regex);
    pcre2_code_free(part->code);
}

void table_pattern_free(struct table_pattern *pattern)
{
    if (!pattern)
        return;
    for (size_t i = 0; i < pattern->count; i++) {
        free_part(&pattern->items[i].database);
        free_part(&pattern->items[i].table);
    }
    free(pattern->items);
    free(pattern->exact_database);
    free(pattern->exact_table);
    free(pattern);
}
