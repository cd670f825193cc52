#include "observe/analyze/emit.h"

#include <unistd.h>

#include "base/alloc.h"

char *emit_password(const struct analysis *analysis)
{
    const struct settings *written = &analysis->subject.pipeline.written;
    char *name = NULL;

    for (size_t i = 0; !name && i < written->count; i++) {
        if (strcmp(written->items[i].key, "source.password") == 0)
            name = job_sole_variable(&written->items[i]);
    }

    char *text = xasprintf("${%s}", name ? name : "MYSQL_PWD");

    free(name);
    return text;
}

char *emit_warehouse(const struct analysis *analysis)
{
    const struct catalog_list *catalogs = &analysis->subject.catalogs;
    char *here = getcwd(NULL, 0);
    char *path = catalogs->count > 0 ? xstrdup(catalogs->items[0].warehouse)
                                     : xasprintf("%s/lake", here ? here : "");

    free(here);
    return path;
}

void emit_append_caveats(const struct analysis *analysis, const char *mark, struct buf *out)
{
    const struct advice *advice = analysis->facts->advice;

    if (transforms_are_sql(&analysis->subject.pipeline.transforms))
        job_append_comment(out, mark,
                           "The script's columns, SELECTs and lake tables are NOT carried over.");
    if (!advice->time_zone)
        job_append_comment(out, mark,
                           "Set server-time-zone to the server's, such as Europe/Paris.");
    for (const struct table_advice *table = advice->tables;
         table < advice->tables + advice->table_count; table++) {
        if (job_obstacle(table))
            job_append_comment(out, mark, "%s is left out: %s", table->label, job_obstacle(table));
        else if (table->index_to_add)
            job_append_comment(out, mark, "%s needs this for even chunks: %s", table->label,
                               table->index_to_add);
        else if (!table->has_primary_key && analysis->options.output == OUTPUT_YAML)
            job_append_comment(out, mark, "For Flink CDC, %s needs a transform with primary-keys.",
                               table->label);
    }
}
