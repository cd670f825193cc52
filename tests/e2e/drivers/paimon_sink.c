/* paimon_sink WAREHOUSE - makes one call on the sink of db.t for each line of JSON that it reads.
 *
 * A request is {"do": ACTION, ...}, and is answered by {"result": ...} or {"error": MESSAGE}.
 * Columns are [ID, NAME, PAIMON_TYPE], and values are as MySQL prints them, or null.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "config/column_rules.h"
#include "lake/format.h"
#include "lake/json.h"
#include "lake/paimon/types.h"
#include "row/cast.h"

#define MEMORY_BYTES (16 * MIB)

struct session {
    struct sink_config config;
    struct lake *lake;
    struct sink *sink;
    struct schema schema;
    const json_t *request;
    json_t *result;
};

static const char *text_of(const struct session *session, const char *key)
{
    return json_string_value(json_object_get(session->request, key));
}

static void close_sink(struct session *session)
{
    sink_free(session->sink);
    lake_free(session->lake);
    properties_free(&session->config.table_properties);
    column_rules_free(&session->config.partition_keys);
    session->sink = NULL;
    session->lake = NULL;
    session->config.partition_keys = (struct column_rules){0};
}

static json_t *describe_columns(const struct schema *schema)
{
    json_t *columns = json_array();

    for (size_t i = 0; schema && i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        char *type = paimon_type_text(field);

        json_array_append_new(columns, json_pack("[iss]", field->id, field->name, type));
        free(type);
    }
    return columns;
}

static bool open_sink(struct session *session, struct error *err)
{
    struct sink_config *config = &session->config;
    const char *rule = text_of(session, "partition");
    struct lake_options options = {
        .config = config,
        .spill_folder = config->warehouse,
        .cache_bytes = MEMORY_BYTES,
        .read_only = json_is_true(json_object_get(session->request, "read_only"))};

    close_sink(session);
    json_to_properties(json_object_get(session->request, "options"), &config->table_properties);
    if ((rule && !column_rules_parse(rule, RULE_TABLES_BY_NAME, &config->partition_keys, err)) ||
        !lake_open(&options, &session->lake, err) ||
        !sink_open(session->lake, "db", "t", &session->sink, err))
        return false;
    session->result = describe_columns(sink_facts(session->sink).existing_schema);
    return true;
}

static void read_schema(const json_t *request, struct schema *schema)
{
    const json_t *columns = json_object_get(request, "columns");
    const json_t *key = json_object_get(request, "key");

    schema_free(schema);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        struct field field = {0};
        const char *type;

        if (json_unpack(json_array_get(columns, i), "[iss]", &field.id, &field.name, &type) != 0 ||
            !paimon_type_parse(type, &field))
            abort();
        schema_add_field(schema, field);
    }
    for (size_t i = 0; i < json_array_size(key); i++)
        schema_add_key(schema, schema_find(schema, json_string_value(json_array_get(key, i))));
}

static bool can_evolve(struct session *session, struct error *err)
{
    struct schema schema = {0};

    (void)err;
    read_schema(session->request, &schema);
    session->result = json_boolean(sink_can_evolve(session->sink, &schema));
    schema_free(&schema);
    return true;
}

static bool take_schema(struct session *session, struct error *err)
{
    const char *action = text_of(session, "do");
    struct schema *schema = &session->schema;
    struct size_estimate size = {0};
    bool ok;

    read_schema(session->request, schema);
    if (strcmp(action, "start") == 0)
        ok = sink_start(session->sink, schema, size, err);
    else if (strcmp(action, "evolve") == 0)
        ok = sink_evolve(session->sink, schema, err);
    else
        ok = sink_replace(session->sink, schema, size, err);
    session->result = describe_columns(schema);
    return ok;
}

/* Each row has all the table's columns. */
static bool read_rows(const struct session *session, const char *key, struct batch *batch,
                      struct error *err)
{
    const json_t *rows = json_object_get(session->request, key);

    for (; batch->count < json_array_size(rows); batch->count++) {
        batch_reserve(batch, 1);
        for (size_t i = 0; i < batch->schema->field_count; i++) {
            size_t index = schema_find_id(&session->schema, batch->schema->fields[i].id);
            const char *text =
                json_string_value(json_array_get(json_array_get(rows, batch->count), index));
            struct column *column = &batch->columns[i];

            if (text && !cast_text(span_of_text(text), 1, batch, i, err))
                return false;
            if (text)
                continue;
            column->nulls[batch->count] = 1;
            if (column->width > 0)
                memset((uint8_t *)column->values + batch->count * column->width, 0, column->width);
            else
                column_end_value(column, batch->count);
        }
    }
    return true;
}

static bool apply(struct session *session, struct error *err)
{
    struct changes *changes =
        changes_new(&session->schema, sink_facts(session->sink).removed_schema);
    bool ok = read_rows(session, "removed", &changes->removed, err) &&
              read_rows(session, "added", &changes->added, err);

    for (size_t i = 0; i < changes->removed.count + changes->added.count; i++)
        buf_append_byte(&changes->steps, i < changes->removed.count ? CHANGE_REMOVE : CHANGE_ADD);
    ok = ok && sink_apply(session->sink, changes, err);
    changes_free(changes);
    return ok;
}

static bool load(struct session *session, struct error *err)
{
    struct sink_load *load = strcmp(text_of(session, "do"), "carry") == 0
                                 ? sink_load_begin_carried(session->sink)
                                 : sink_load_begin(session->sink);
    struct batch rows;

    batch_init(&rows, &session->schema);

    bool ok = read_rows(session, "rows", &rows, err) && sink_load_write(load, &rows, err) &&
              sink_load_finish(load, err) && sink_load_add(load, err);

    sink_load_free(load);
    batch_free(&rows);
    return ok;
}

static bool commit(struct session *session, struct error *err)
{
    return sink_commit(session->sink, (struct sink_state){text_of(session, "progress"), "{}"}, err);
}

static bool tag(struct session *session, struct error *err)
{
    return sink_tag(session->sink, text_of(session, "name"),
                    json_integer_value(json_object_get(session->request, "keep_ms")), err);
}

static bool keep_up(struct session *session, struct error *err)
{
    struct upkeep_request request = {.goal = UPKEEP_FULL, .memory_bytes = MEMORY_BYTES};
    struct task *task;
    bool ok;

    while ((ok = sink_plan_task(session->sink, &request, &task, err)) && task) {
        ok = task_run(task, &(struct task_control){0}, err) && task_commit(task, err);
        task_free(task);
        if (!ok)
            break;
    }
    return ok;
}

static bool inspect(struct session *session, struct error *err)
{
    struct inspection found = {0};
    bool ok = sink_inspect(session->sink, &found, err);
    json_t *groups = json_array();
    json_t *tags = json_array();

    for (size_t i = 0; i < found.group_count; i++) {
        const struct file_group *group = &found.groups[i];

        json_array_append_new(
            groups, json_pack("{sssisisisisi}", "partition", group->partition, "bucket",
                              group->bucket, "rows", (int)group->rows, "bytes", (int)group->bytes,
                              "files", (int)group->data_files, "runs", (int)group->sorted_runs));
    }
    for (size_t i = 0; i < found.tags.count; i++)
        json_array_append_new(tags, json_string(found.tags.items[i]));
    session->result = json_pack("{sososbsisisb}", "groups", groups, "tags", tags, "has_key",
                                found.has_key, "buckets", found.bucket_count, "writes",
                                (int)found.writes_seen, "by_flink", found.is_written_by_flink);
    inspection_free(&found);
    return ok;
}

static const struct {
    const char *name;
    bool (*run)(struct session *session, struct error *err);
} actions[] = {
    {"open", open_sink},     {"start", take_schema},
    {"evolve", take_schema}, {"replace", take_schema},
    {"apply", apply},        {"can_evolve", can_evolve},
    {"load", load},          {"carry", load},
    {"commit", commit},      {"tag", tag},
    {"keep_up", keep_up},    {"inspect", inspect},
};

static json_t *answer(struct session *session)
{
    struct error err = {.message = "unknown action"};
    bool ok = false;

    session->result = NULL;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(actions[i].name, text_of(session, "do")) == 0)
            ok = actions[i].run(session, &err);
    }
    if (ok)
        return json_pack("{so?}", "result", session->result);
    json_decref(session->result);
    return json_pack("{ss}", "error", err.message);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;

    struct session session = {.config = {.type = SINK_PAIMON, .warehouse = argv[1]}};

    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        session.request = request;

        json_t *reply = answer(&session);

        json_dumpf(reply, stdout, JSON_COMPACT);
        puts("");
        fflush(stdout);
        json_decref(reply);
        json_decref(request);
    }
    close_sink(&session);
    schema_free(&session.schema);
    return 0;
}
