#include "observe/health/health.h"

char *command_for(const struct facts *facts, const char *command, const struct table_facts *table)
{
    struct buf text = {0};

    buf_printf(&text, "cdclake %s ", command);
    if (table) {
        buf_printf(&text, "%s ", facts->lake_argument);
        append_shell_word(&text, table->label);
    } else {
        append_shell_word(&text, facts->pipeline_path ? facts->pipeline_path : "PIPELINE");
    }
    return buf_take_text(&text);
}

bool is_readable(struct judge *judge, const struct table_facts *table)
{
    if (!table->lake || !table->lake->is_unreadable)
        return true;
    judge_cannot(judge, table->lake->unknown_because);
    return false;
}

bool is_inspected(struct judge *judge, const struct table_facts *table)
{
    if (table->lake && table->lake->unknown_because)
        judge_cannot(judge, table->lake->unknown_because);
    return table->lake && table->lake->is_inspected;
}
