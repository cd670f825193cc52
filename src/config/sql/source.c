/* The options of the mysql-cdc connector, as the source of a pipeline. */
#include <ctype.h>
#include <strings.h>

#include "base/alloc.h"
#include "config/options.h"
#include "config/sql/model.h"
#include "config/table_pattern.h"
#include "config/text.h"
#include "expr/zone.h"

#define SECTION "source."
#define CHUNK_KEY "scan.incremental.snapshot.chunk.key-column"
#define ZONE_KEY "server-time-zone"
#define APPEND_ONLY_KEY "scan.read-changelog-as-append-only.enabled"

/* These are read here, and the others by the option table. */
static const char *const own_keys[] = {"connector", "database-name", "table-name", CHUNK_KEY,
                                       APPEND_ONLY_KEY};
static const char *const required_keys[] = {"hostname", "username", "password", "database-name",
                                            "table-name"};

void script_source_free(struct script_source *source)
{
    free(source->pattern);
    free(source->database);
    free(source->table);
    free(source->chunk_key);
}

/* The one byte that the regex's first token stands for, or 0. */
static char plain_byte(const char *regex, size_t *len)
{
    *len = text_token_length(regex);
    if (strncmp(regex, "\\x", 2) == 0 && regex[2] >= '0' && regex[2] <= '7' &&
        isxdigit((uint8_t)regex[3])) {
        *len = strlen("\\x00");
        return (char)strtol((char[]){regex[2], regex[3], '\0'}, NULL, 16);
    }
    if (*len == 2 && regex[0] == '\\' && !isalnum((uint8_t)regex[1]))
        return regex[1];
    if (*len == 3 && regex[0] == '[' && regex[2] == ']' && regex[1] != '^')
        return regex[1];
    if (*len > 1 || strchr(".*+?{}()|^[\\", regex[0]))
        return '\0';
    return regex[0];
}

static bool is_anchor(const char *at, const char *start)
{
    return (*at == '^' && at == start) || (*at == '$' && (!at[1] || strchr(")|", at[1])));
}

/* From a Java regular expression to a part of a table pattern, where the two dots change places.
 * Sets *name if it matches just one. */
static void translate(const char *regex, struct buf *pattern, char **name)
{
    struct buf plain = {0};
    bool is_plain = true;
    size_t len, depth = 0;

    for (const char *at = regex; *at; at += len) {
        char byte = plain_byte(at, &len);

        if (is_anchor(at, regex))
            continue;
        depth += (*at == '(' || *at == '{') - (depth > 0 && (*at == ')' || *at == '}'));
        is_plain &= byte != '\0';
        buf_append_byte(&plain, (uint8_t)byte);
        /* In brackets, a sign may belong to (?: or {1,3}. */
        if (byte && (depth == 0 || len > 1 || byte == '$'))
            table_pattern_append_name(pattern, (char[]){byte, '\0'});
        else
            buf_printf(pattern, "%s%.*s", *at == '.' ? "\\" : "", (int)len, at);
    }
    *name = is_plain ? xstrdup(buf_text(&plain)) : NULL;
    buf_free(&plain);
}

static bool read_name(const struct settings *options, const char *key, struct buf *pattern,
                      char **name, struct error *err)
{
    char *regex;

    if (!with_expand(options, key, &regex, err))
        return false;

    char *trimmed = text_trimmed(regex, strlen(regex));
    /* The connector joins both names into one list of regular expressions. */
    bool ok = (*trimmed && strcmp(trimmed, "*") != 0 && !trimmed[text_span(trimmed, ",|")]) ||
              with_error(with_find(options, key),
                         "must be a name or one regular expression; write (a|b) for several "
                         "names, and .* for all",
                         err);

    if (ok)
        translate(trimmed, pattern, name);
    free(trimmed);
    free(regex);
    return ok;
}

static bool read_names(const struct settings *options, struct script_source *source,
                       struct error *err)
{
    struct table_pattern *compiled = NULL;
    struct buf pattern = {0};
    bool ok = read_name(options, "database-name", &pattern, &source->database, err);

    buf_append_byte(&pattern, '.');
    ok = ok && read_name(options, "table-name", &pattern, &source->table, err);
    source->pattern = buf_take_text(&pattern);
    if (!source->database || !source->table) {
        free(source->database);
        free(source->table);
        source->database = source->table = NULL;
    }
    if (ok && !(ok = table_pattern_compile(source->pattern, &compiled, err)))
        error_prefix(err, "line %zu: 'database-name' and 'table-name'",
                     with_find(options, "table-name")->line);
    table_pattern_free(compiled);
    return ok;
}

static bool is_connector_option(const struct option *option)
{
    return option && strcmp(option->section, "source") == 0 && strcmp(option->key, "type") != 0 &&
           option->type != OPTION_PATTERNS;
}

static bool refuse_unknown(const struct setting *setting, struct error *err)
{
    const char *nearest = own_keys[0];
    char *key = xstrndup(setting->key, MIN(strlen(setting->key), sizeof(struct excerpt)));

    for (size_t i = 0; i < COUNT_OF(own_keys) + option_count; i++) {
        const struct option *option = i < option_count ? &option_table[i] : NULL;
        const char *known = option ? option->key : own_keys[i - option_count];

        if ((!option || is_connector_option(option)) &&
            text_distance(key, known) < text_distance(key, nearest))
            nearest = known;
    }
    free(key);
    return error_set(err, ERROR_CONFIG, "line %zu: unknown option '%s'; the nearest is '%s'",
                     setting->line, text_excerpt(setting->key).text, nearest);
}

static bool gather(const struct settings *options, struct settings *server, struct error *err)
{
    for (size_t i = 0; i < options->count; i++) {
        const struct setting *setting = &options->items[i];
        bool is_own = false;

        for (size_t j = 0; j < COUNT_OF(own_keys); j++)
            is_own |= strcmp(setting->key, own_keys[j]) == 0;
        if (is_own)
            continue;
        with_set(server, SECTION, setting->key, with_value(setting), setting->line);
        if (!is_connector_option(options_find(server->items[server->count - 1].key)))
            return refuse_unknown(setting, err);
    }
    return true;
}

/* Of the options that only tune, the first table's hold for all. */
static bool must_agree(const struct option *option)
{
    static const char *const tuning[] = {"server-id", "connect.", "heartbeat.", "scan.incremental.",
                                         "scan.snapshot."};

    for (size_t i = 0; i < COUNT_OF(tuning); i++) {
        if (text_after(option->key, tuning[i]))
            return false;
    }
    return !option->note;
}

/* The first of `some` that has another value among `others`, or NULL. */
static const struct setting *find_difference(const struct settings *some,
                                             const struct settings *others)
{
    for (size_t i = 0; i < some->count; i++) {
        const struct setting *setting = &some->items[i];
        const struct option *option = options_find(setting->key);
        const struct setting *other = with_find(others, setting->key);
        const char *value = other ? with_value(other) : option->default_value;

        if (must_agree(option) && (!value || strcmp(value, with_value(setting)) != 0))
            return setting;
    }
    return NULL;
}

static bool join_server(struct script *script, const struct script_table *table,
                        const struct settings *options, struct error *err)
{
    struct settings server = {0};
    bool ok = gather(options, &server, err);
    const struct setting *differing = NULL;

    if (ok && script->source_count == 1)
        with_merge(&script->server, &server);
    if (ok && !(differing = find_difference(&server, &script->server)))
        differing = find_difference(&script->server, &server);
    if (differing && !script->source_only)
        ok = place_error(err, table->place,
                         "this table and the first source differ in '%s', and a pipeline reads one "
                         "server in one way; make them equal, or split the script",
                         text_excerpt(differing->key + strlen(SECTION)).text);
    settings_free(&server);
    return ok;
}

static bool check_options(const struct script_table *table, const struct settings *options,
                          struct error *err)
{
    if (!with_says(options, "connector", SOURCE_CONNECTOR))
        return place_error(err, table->place,
                           "%s is read, and only MySQL can be; give it 'connector' = "
                           "'" SOURCE_CONNECTOR "'",
                           names_show(table->name.table).text);
    if (with_find(options, APPEND_ONLY_KEY) && !with_says(options, APPEND_ONLY_KEY, "false"))
        return with_error(with_find(options, APPEND_ONLY_KEY),
                          "is not supported, since the lake table is a mirror; remove it", err);
    return true;
}

bool source_add(struct script *script, const struct script_table *table,
                const struct settings *options, struct error *err)
{
    struct script_source *source = ARRAY_PUSH(script->sources, script->source_count);

    if ((!script->source_only && !check_options(table, options, err)) ||
        !join_server(script, table, options, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(required_keys); i++) {
        if (!with_find(options, required_keys[i]))
            return place_error(err, table->place, "the option '%s' is missing; add it to WITH",
                               required_keys[i]);
    }
    if (with_find(options, CHUNK_KEY))
        source->chunk_key = xstrdup(with_value(with_find(options, CHUNK_KEY)));
    return read_names(options, source, err);
}

bool source_read_zone(const struct settings *options, char **name, struct error *err)
{
    struct zone *zone = NULL;

    if (!with_expand(options, ZONE_KEY, name, err))
        return false;
    if (!*name) {
        *name = xstrdup("systemDefault");
        return true;
    }

    bool ok = zone_open(*name, &zone, err);

    if (!ok)
        error_prefix(err, "line %zu: '" ZONE_KEY "'", with_find(options, ZONE_KEY)->line);
    zone_free(zone);
    return ok;
}

void source_write_settings(const struct script *script)
{
    struct settings *written = &script->pipeline->written;
    size_t line = script->server.items[0].line;
    struct buf tables = {0}, chunk_keys = {0};

    for (size_t i = 0; i < script->source_count; i++) {
        const struct script_source *source = &script->sources[i];

        buf_printf(&tables, "%s%s", i > 0 ? ", " : "", source->pattern);
        if (source->chunk_key)
            buf_printf(&chunk_keys, "%s%s:%s", chunk_keys.len > 0 ? ";" : "", source->pattern,
                       source->chunk_key);
    }
    with_set(written, SECTION, "type", "mysql", line);
    with_merge(written, &script->server);
    with_set(written, SECTION, "tables", buf_text(&tables), line);
    if (chunk_keys.len > 0)
        with_set(written, SECTION, CHUNK_KEY, buf_text(&chunk_keys), line);
    buf_free(&tables);
    buf_free(&chunk_keys);
}
