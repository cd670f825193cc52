/* Writes a table's entry: our design, and every other field of the old entry as it came. */
#include "base/alloc.h"
#include "base/clock.h"
#include "lake/folder_name.h"
#include "lake/hive/table.h"

#define MAX_CHAR 255
#define MAX_VARCHAR 65535
#define ALREADY_EXISTS 1 /* The exceptions' fields in the results of create_*. */
#define INVALID_OBJECT 2

static const char *plain_type(const struct field *field)
{
    static const char *const names[] = {
        [TYPE_BOOLEAN] = "boolean",     [TYPE_INT] = "int",
        [TYPE_LONG] = "bigint",         [TYPE_FLOAT] = "float",
        [TYPE_DOUBLE] = "double",       [TYPE_DATE] = "date",
        [TYPE_TIMESTAMP] = "timestamp", [TYPE_TIMESTAMPTZ] = "timestamp with local time zone",
        [TYPE_STRING] = "string",       [TYPE_BINARY] = "binary",
    };

    return field->detail.form == FORM_TIME || field->detail.form == FORM_UUID
               ? "string"
               : names[field->type.id];
}

static char *type_name(const struct field *field, bool is_narrow)
{
    struct type_detail detail = field->detail;
    bool is_padded = detail.form == FORM_PADDED;

    if (field->type.id == TYPE_DECIMAL)
        return xasprintf("decimal(%d,%d)", field->type.precision, field->type.scale);
    if (is_narrow && (detail.form == FORM_TINYINT || detail.form == FORM_SMALLINT))
        return xstrdup(detail.form == FORM_TINYINT ? "tinyint" : "smallint");
    if (is_narrow && field->type.id == TYPE_STRING && detail.length > 0 &&
        detail.length <= (is_padded ? MAX_CHAR : MAX_VARCHAR))
        return xasprintf("%s(%u)", is_padded ? "char" : "varchar", detail.length);
    return xstrdup(plain_type(field));
}

static struct wire_value find_column(struct wire_value columns, const char *name)
{
    struct hive_name folded = hive_name_of(NULL, "", name);
    struct wire_value found = {0};

    for (struct wire_items items = wire_items_of(columns); !found.type && wire_next(&items);) {
        if (wire_text_is(wire_field(items.item, 1), folded.table))
            found = items.item;
    }
    hive_name_free(&folded);
    return found;
}

static void put_columns(struct buf *out, struct wire_value old, const struct hive_design *design)
{
    const struct schema *schema = design->columns;
    struct wire_value old_columns = wire_field(wire_field(old, HIVE_STORAGE), HIVE_COLUMNS);
    struct wire_value partition_keys = wire_field(old, HIVE_PARTITION_KEYS);
    struct wire_items beside = wire_items_of(old_columns);
    struct buf items = {0};
    size_t count = 0;

    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        if (find_column(partition_keys, field->name).type)
            continue;

        /* Most commits move no column, and need no search. */
        bool is_in_place =
            wire_next(&beside) && wire_text_is(wire_field(beside.item, 1), field->name);
        struct wire_value comment =
            wire_field(is_in_place ? beside.item : find_column(old_columns, field->name), 3);
        char *type = type_name(field, design->has_narrow_types);

        wire_put_text(&items, 1, field->name);
        wire_put_text(&items, 2, type);
        if (comment.type)
            wire_put_copy(&items, comment);
        wire_end(&items);
        free(type);
        count++;
    }
    wire_put_list(out, HIVE_COLUMNS, WIRE_STRUCT, count);
    buf_append(out, items.data, items.len);
    buf_free(&items);
}

/* `except` has a bit for each field id. */
static void copy_fields(struct buf *out, struct wire_value old, uint32_t except)
{
    for (struct wire_items fields = wire_items_of(old); wire_next(&fields);) {
        int id = fields.item.id;

        if (id < 0 || id >= 32 || !(except >> id & 1))
            wire_put_copy(out, fields.item);
    }
}

static void put_storage(struct buf *out, struct wire_value old, const struct hive_design *design)
{
    uint32_t ours = 1U << HIVE_COLUMNS;

    wire_put_struct(out, HIVE_STORAGE);
    put_columns(out, old, design);
    if (!old.type) {
        char *uri = xasprintf("%s%s", *design->location == '/' ? "file:" : "", design->location);

        wire_put_text(out, HIVE_LOCATION, uri);
        free(uri);
    }
    if (!old.type || design->replaces_formats) {
        ours |= 1U << HIVE_INPUT_FORMAT | 1U << HIVE_OUTPUT_FORMAT | 1U << HIVE_SERDE;
        wire_put_text(out, HIVE_INPUT_FORMAT, design->formats.input);
        wire_put_text(out, HIVE_OUTPUT_FORMAT, design->formats.output);
        wire_put_struct(out, HIVE_SERDE);
        wire_put_text(out, 2, design->formats.serde);
        wire_put_map(out, 3, &(struct properties){0});
        wire_end(out);
    }
    copy_fields(out, wire_field(old, HIVE_STORAGE), ours);
    wire_end(out);
}

static void put_parameters(struct buf *out, const struct hive_name *name,
                           const struct properties *old, const struct hive_design *design)
{
    const struct strings *remove = design->remove;
    struct properties all = {0};

    for (size_t i = 0; i < old->keys.count; i++) {
        if (!remove || !strings_have(remove, old->keys.items[i]))
            properties_set(&all, old->keys.items[i], old->values.items[i]);
    }
    properties_set_all(&all, design->set);
    properties_set(&all, HIVE_EXACT_DATABASE, name->exact_database);
    properties_set(&all, HIVE_EXACT_TABLE, name->exact_table);
    wire_put_map(out, HIVE_PARAMETERS, &all);
    properties_free(&all);
}

static void put_table(struct buf *out, int id, const struct hive_name *name,
                      const struct hive_table *old, const struct hive_design *design)
{
    struct wire_value entry = wire_field(old->call.result, 1);

    wire_put_struct(out, id);
    if (!old->exists) {
        wire_put_text(out, 1, name->table);
        wire_put_text(out, 2, name->database);
        wire_put_text(out, 3, hive_user());
        wire_put_integer(out, 4, WIRE_I32, clock_wall_ms() / 1000); /* Created. */
        wire_put_integer(out, 5, WIRE_I32, clock_wall_ms() / 1000); /* Last used. */
        wire_put_integer(out, 6, WIRE_I32, INT32_MAX);              /* Retention. */
        wire_put_list(out, HIVE_PARTITION_KEYS, WIRE_STRUCT, 0);
        wire_put_text(out, 12, design->table_type);
    }
    put_storage(out, entry, design);
    put_parameters(out, name, &old->parameters, design);
    copy_fields(out, entry, 1U << HIVE_STORAGE | 1U << HIVE_PARAMETERS);
    wire_end(out);
}

static void put_context(struct buf *out, const struct hive_table *old, const char *guard)
{
    const char *expected = guard ? properties_get(&old->parameters, guard) : NULL;
    struct properties context = {0};

    /* Or the metastore would list the table's files, to count them. */
    properties_set(&context, "DO_NOT_UPDATE_STATS", "true");
    if (expected) {
        properties_set(&context, "expected_parameter_key", guard);
        properties_set(&context, "expected_parameter_value", expected);
    }
    wire_put_struct(out, 4);
    wire_put_map(out, 1, &context);
    wire_end(out);
    properties_free(&context);
}

/* Asks first, since a user who may not create databases may still use those that exist. */
static bool ensure_database(const struct hive_name *name, const char *warehouse, struct error *err)
{
    struct hive_call get = {.method = "get_database", .expected = 1U << 1}; /* It is not there. */
    struct hive_call create = {.method = "create_database", .expected = 1U << ALREADY_EXISTS};
    char *folder = catalog_folder_name(name->exact_database);
    char *location = xasprintf("%s%s/%s.db", *warehouse == '/' ? "file:" : "", warehouse, folder);

    wire_put_text(&get.arguments, 1, name->database);
    wire_put_struct(&create.arguments, 1);
    wire_put_text(&create.arguments, 1, name->database);
    wire_put_text(&create.arguments, 3, location);
    wire_put_map(&create.arguments, 4, &(struct properties){0});
    wire_put_text(&create.arguments, 6, hive_user());
    wire_put_integer(&create.arguments, 7, WIRE_I32, 1); /* The owner is a user. */
    wire_end(&create.arguments);

    bool ok = hive_send(name->client, &get, err) &&
              (get.exception == 0 || hive_send(name->client, &create, err));

    if (create.exception == INVALID_OBJECT)
        err->kind = ERROR_TABLE;
    hive_call_free(&get);
    hive_call_free(&create);
    free(location);
    free(folder);
    return ok;
}

bool hive_table_put(const struct hive_name *name, const struct hive_table *old,
                    const struct hive_design *design, struct error *err)
{
    struct hive_call call = {.is_sent_once = true};

    if (old->exists) {
        call.method = "alter_table_with_environment_context";
        wire_put_text(&call.arguments, 1, name->database);
        wire_put_text(&call.arguments, 2, name->table);
        put_table(&call.arguments, 3, name, old, design);
        put_context(&call.arguments, old, design->guard);
    } else if (ensure_database(name, design->warehouse, err)) {
        call.method = "create_table";
        put_table(&call.arguments, 1, name, old, design);
    } else {
        return false;
    }

    bool ok = hive_send(name->client, &call, err);

    if (!old->exists && call.exception == INVALID_OBJECT)
        err->kind = ERROR_TABLE; /* Such as a name that Hive does not allow. */
    hive_call_free(&call);
    return ok;
}
