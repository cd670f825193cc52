#include "mysql/ddl/dialect.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/utf8.h"
#include "mysql/clause.h"
#include "mysql/literal.h"

#define READ_TIMEOUT_MS 60000
#define MARIADB_OPTION_EXPLICIT_TIMESTAMPS (1U << 24)

static bool connect_once(struct dialect *dialect, struct error *err)
{
    return dialect->connection ||
           connection_open(dialect->config, READ_TIMEOUT_MS, &dialect->connection, err);
}

static bool ask_source(struct dialect *dialect, const char *sql, struct result *result,
                       struct error *err)
{
    return connect_once(dialect, err) && connection_query(dialect->connection, sql, result, err);
}

void dialect_hang_up(struct dialect *dialect)
{
    connection_free(dialect->connection);
    dialect->connection = NULL;
}

struct dialect *dialect_new(const struct server_config *config, const struct server *server,
                            struct charsets *charsets)
{
    struct dialect *dialect = xmalloc(sizeof *dialect);

    *dialect = (struct dialect){
        .config = config, .server = server, .charsets = charsets, .ask = ask_source};
    return dialect;
}

void table_name_free(struct table_name *name)
{
    free(name->database);
    free(name->name);
    *name = (struct table_name){0};
}

void text_spec_free(struct text_spec *spec)
{
    free(spec->charset);
    free(spec->collation);
}

void dialect_free(struct dialect *dialect)
{
    if (!dialect)
        return;
    for (size_t i = 0; i < dialect->database_count; i++) {
        free(dialect->databases[i].name);
        strings_free(&dialect->databases[i].presumed_tables);
    }
    for (size_t i = 0; i < COUNT_OF(dialect->temporaries); i++)
        table_name_free(&dialect->temporaries[i].name);
    collations_free(&dialect->collations);
    free(dialect->databases);
    free(dialect->default_engine);
    free(dialect);
}

bool dialect_learn_charsets(struct dialect *dialect, const struct table_definition *definition,
                            struct error *err)
{
    bool ok = charsets_know(dialect->charsets, definition) ||
              (connect_once(dialect, err) &&
               charsets_learn(dialect->charsets, dialect->connection, definition, err));

    dialect_hang_up(dialect);
    return ok;
}

static void read_setting(struct dialect *dialect, const char *name, const char *value)
{
    if (strcmp(name, "default_storage_engine") == 0) {
        free(dialect->default_engine);
        dialect->default_engine = clause_lower(xstrdup(value));
    } else if (strcmp(name, "explicit_defaults_for_timestamp") == 0) {
        dialect->explicit_timestamps = strcmp(value, "ON") == 0;
    } else if (strcmp(name, "lower_case_table_names") == 0) {
        dialect->stores_lower_case = strcmp(value, "1") == 0;
    } else if (strcmp(name, "old_mode") == 0) {
        dialect->utf8_is_utf8mb4 =
            dialect_since(dialect, NEVER, 100601) && !strstr(value, "UTF8_IS_UTF8MB3");
    }
}

bool dialect_load(struct dialect *dialect, struct error *err)
{
    if (dialect->collations.count > 0)
        return true;

    struct result rows = {0};
    bool ok =
        dialect->ask(dialect,
                     "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('default_storage_engine', "
                     "'explicit_defaults_for_timestamp', 'lower_case_table_names', 'old_mode')",
                     &rows, err);

    for (size_t row = 0; ok && row < rows.row_count; row++)
        read_setting(dialect, result_value(&rows, row, 0), result_value(&rows, row, 1));
    ok = ok && dialect->ask(dialect, collations_query(dialect->server->version), &rows, err);
    if (ok)
        collations_add(&dialect->collations, &rows);
    result_free(&rows);
    return ok;
}

bool dialect_ask_value(struct dialect *dialect, const char *sql, struct buf *value, bool *is_known,
                       struct error *err)
{
    struct result found = {0};
    bool ok = dialect->ask(dialect, sql, &found, err);

    *is_known = ok && found.row_count > 0 && result_value(&found, 0, 0);
    if (*is_known)
        buf_append_text(value, result_value(&found, 0, 0));
    result_free(&found);
    /* The server's refusal may quote a part of the statement. */
    if (!ok && err->kind == ERROR_FAILED)
        error_format(err, ERROR_TABLE, "the source cannot evaluate a value in the statement");
    return ok;
}

static const struct collation *find_in_charset(const struct dialect *dialect, const char *charset,
                                               const char *ending)
{
    char *name = xasprintf("%s_%s", charset, ending);
    const struct collation *found = collations_find(&dialect->collations, name);

    free(name);
    return found;
}

static const struct collation *find_default(const struct dialect *dialect,
                                            const struct query_session *session,
                                            const char *charset)
{
    struct span pairs = session->default_collations;

    if (session->utf8mb4_collation && strcmp(charset, "utf8mb4") == 0)
        return collations_find_id(&dialect->collations, session->utf8mb4_collation);
    for (size_t at = 0; at + 4 <= pairs.len; at += 4) {
        const struct collation *chosen =
            collations_find_id(&dialect->collations, load_le(pairs.data + at + 2, 2));

        if (chosen && definition_same_charset(chosen->charset, charset))
            return chosen;
    }
    for (size_t i = 0; i < dialect->collations.count; i++) {
        const struct collation *known = &dialect->collations.items[i];

        if (known->is_default && definition_same_charset(known->charset, charset))
            return known;
    }
    return NULL;
}

const struct collation *dialect_resolve(const struct dialect *dialect,
                                        const struct query_session *session,
                                        const struct text_spec *spec,
                                        const struct collation *inherited)
{
    const char *charset = spec->charset, *name = spec->collation;
    bool inherits = !charset || strcmp(charset, "default") == 0;

    if (name && dialect->utf8_is_utf8mb4 && strncmp(name, "utf8_", 5) == 0)
        return find_in_charset(dialect, "utf8mb4", name + 5);
    if (name && strcmp(name, "default") != 0 && strncmp(name, "uca", 3) != 0)
        return collations_find(&dialect->collations, name);
    if (inherits && (!inherited || !inherited->charset || (!name && !spec->has_binary_order)))
        return inherited;
    if (inherits)
        charset = inherited->charset;
    else if (dialect->utf8_is_utf8mb4 && strcmp(charset, "utf8") == 0)
        charset = "utf8mb4";
    if (strcmp(charset, "binary") == 0)
        return collations_find(&dialect->collations, charset);
    if (name && strcmp(name, "default") != 0)
        return find_in_charset(dialect, charset, name);
    return spec->has_binary_order ? find_in_charset(dialect, charset, "bin")
                                  : find_default(dialect, session, charset);
}

bool dialect_can_store(struct dialect *dialect, const struct collation *collation, struct span text,
                       bool *can, struct error *err)
{
    const char *charset = collation->charset;

    *can = utf8_is_valid(text);
    if (!*can || !charset || (ascii_prefix(text) == text.len && strcmp(charset, "swe7") != 0))
        return true;
    if (charset_unicode(charset)) {
        for (size_t i = 0; collation->max_bytes < 4 && i < text.len; i++)
            *can &= text.data[i] < 0xf0;
        return true;
    }

    struct buf sql = {0}, answer = {0};

    buf_append_text(&sql, "SELECT 1 FROM (SELECT ");
    literal_append_string("utf8mb4", text, &sql);
    buf_printf(&sql, " t) one WHERE HEX(CONVERT(CONVERT(t USING %s) USING utf8mb4)) = HEX(t)",
               charset);

    bool ok = dialect_ask_value(dialect, buf_text(&sql), &answer, can, err);

    buf_free(&sql);
    buf_free(&answer);
    return ok;
}

bool dialect_has_explicit_timestamps(const struct dialect *dialect,
                                     const struct query_session *session)
{
    if (session->tells_explicit_timestamps)
        return session->explicit_timestamps;
    if (session->options & MARIADB_OPTION_EXPLICIT_TIMESTAMPS)
        return true;
    return !dialect_since(dialect, NEVER, 101000) && dialect->explicit_timestamps;
}

void dialect_fold(const struct dialect *dialect, char **name)
{
    if (!dialect->stores_lower_case || !*name)
        return;

    char *lower = definition_lower_name(*name);

    free(*name);
    *name = lower;
}

static bool same_stored_name(const struct dialect *dialect, const char *a, const char *b)
{
    return dialect->server->names_ignore_case ? definition_same_name(a, b) : strcmp(a, b) == 0;
}

bool dialect_is_table(const struct dialect *dialect, const struct table_name *table,
                      const char *database, const char *name)
{
    return table->name && same_stored_name(dialect, table->name, name) &&
           same_stored_name(dialect, table->database, database);
}

struct database *dialect_database(struct dialect *dialect, const char *name)
{
    for (size_t i = 0; i < dialect->database_count; i++) {
        if (same_stored_name(dialect, dialect->databases[i].name, name))
            return &dialect->databases[i];
    }

    struct database *added = ARRAY_PUSH(dialect->databases, dialect->database_count);

    added->name = xstrdup(name);
    return added;
}

static bool ask_database(struct dialect *dialect, struct database *database, struct error *err)
{
    struct buf sql = {0};
    struct result rows = {0};

    buf_append_text(&sql, "SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME, UNIX_TIMESTAMP() FROM "
                          "information_schema.SCHEMATA WHERE SCHEMA_NAME = ");
    sql_append_text(&sql, database->name);

    bool ok = dialect->ask(dialect, buf_text(&sql), &rows, err);

    for (size_t row = 0; ok && row < rows.row_count; row++) {
        if (same_stored_name(dialect, result_value(&rows, row, 0), database->name)) {
            database->collation =
                collations_find(&dialect->collations, result_value(&rows, row, 1));
            database->asked_at = strtoll(result_value(&rows, row, 2), NULL, 10);
        }
    }
    result_free(&rows);
    buf_free(&sql);
    return ok;
}

bool dialect_database_collation(struct dialect *dialect, const struct table_name *table,
                                uint32_t timestamp, const struct collation **collation,
                                struct error *err)
{
    struct database *database = dialect_database(dialect, table->database);

    if (!database->collation && !ask_database(dialect, database, err))
        return false;
    if (database->asked_at >= timestamp)
        strings_add(&database->presumed_tables, table->name);
    *collation = database->collation;
    return *collation ||
           error_set(err, ERROR_TABLE, "the character set of its database is no longer known");
}

void dialect_add_temporary(struct dialect *dialect, uint32_t thread, const struct table_name *table)
{
    struct temporary_table *slot =
        &dialect->temporaries[dialect->temporary_count++ % COUNT_OF(dialect->temporaries)];

    table_name_free(&slot->name);
    *slot = (struct temporary_table){thread, {xstrdup(table->database), xstrdup(table->name)}};
}

bool dialect_is_temporary(const struct dialect *dialect, uint32_t thread,
                          const struct table_name *table)
{
    for (size_t i = 0; i < MIN(dialect->temporary_count, COUNT_OF(dialect->temporaries)); i++) {
        const struct temporary_table *known = &dialect->temporaries[i];

        if (known->thread == thread &&
            dialect_is_table(dialect, &known->name, table->database, table->name))
            return true;
    }
    return false;
}
