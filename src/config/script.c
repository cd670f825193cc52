#include "config/script.h"

#include <strings.h>

#include "config/sql/model.h"
#include "config/text.h"

bool script_is_one(const char *path, const char *text)
{
    static const char *const openings[] = {"SET", "CREATE", "USE", "ADD"};
    const char *extension = strrchr(path, '.');
    const char *marked = text_after(text, "\xef\xbb\xbf");

    text = marked ? marked : text;
    text += strspn(text, TEXT_BLANKS);
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        const char *rest = text_after(text, openings[i]);

        if (rest && strspn(rest, TEXT_BLANKS) > 0)
            return true;
    }
    return (extension && strcasecmp(extension, ".sql") == 0) || text_after(text, "/*") ||
           (text_after(text, "--") && text[2] != '-');
}

static bool check_inserts(const struct script *script, struct error *err)
{
    return script->source_count > 0 ||
           error_set(err, ERROR_CONFIG,
                     "the script has no INSERT; add INSERT INTO lake_table SELECT ... FROM "
                     "source_table, as in cdclake.sql(5)");
}

static void script_free(struct script *script)
{
    for (size_t i = 0; i < script->catalog_count; i++) {
        settings_free(&script->catalogs[i].options);
        free(script->catalogs[i].default_database);
    }
    for (size_t i = 0; i < script->table_count; i++)
        script_table_free(&script->tables[i]);
    for (size_t i = 0; i < script->source_count; i++)
        script_source_free(&script->sources[i]);
    free(script->catalogs);
    free(script->tables);
    free(script->sources);
    settings_free(&script->session);
    settings_free(&script->server);
    settings_free(&script->lake);
    sql_tokens_free(&script->tokens);
}

bool script_read(struct span text, bool source_only, struct pipeline *pipeline, struct error *err)
{
    struct script script = {.text = text, .source_only = source_only, .pipeline = pipeline};
    bool ok = sql_tokens_read(&script.tokens, text, FIRST_PLACE, err) &&
              statements_read(&script, err) &&
              (source_only ? outline_add_other_sources(&script, err) : check_inserts(&script, err));

    if (ok) {
        source_write_settings(&script);
        with_merge(&pipeline->written, &script.lake);
        with_merge(&pipeline->flows.session, &script.session);
    }
    ok = ok && session_write_settings(&script, err);
    script_free(&script);
    return ok;
}
