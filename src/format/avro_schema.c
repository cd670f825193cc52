#include "format/avro_schema.h"

#include <jansson.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/bytes.h"

#define TEXT_LIMIT (4 * MIB)
#define DEPTH_LIMIT 64
#define TYPE_LIMIT 10000
#define NAME_LIMIT 256
#define FIXED_LIMIT (4 * KIB)
#define VALUE_MEMORY_LIMIT (64 * MIB)
#define BYTES_PER_VALUE 64

struct parser {
    json_t *definitions; /* By full name. */
    size_t type_count;
    size_t depth;
};

static bool parse(struct parser *parser, json_t *json, const char *space, struct datum_type *type);

static struct datum_type *add_child(struct datum_type *parent, enum datum_kind kind)
{
    struct datum_type *child = ARRAY_PUSH(parent->children, parent->child_count);

    *child = (struct datum_type){.kind = kind, .field_id = -1};
    return child;
}

static char *full_name(const char *space, const char *name)
{
    return strchr(name, '.') || !*space ? xstrdup(name) : xasprintf("%s.%s", space, name);
}

static char *space_of(const char *name)
{
    const char *dot = strrchr(name, '.');

    return xstrndup(name, dot ? (size_t)(dot - name) : 0);
}

static bool takes_no_bytes(const struct datum_type *type)
{
    if (type->kind != DATUM_RECORD)
        return type->kind == DATUM_NULL;
    for (size_t i = 0; i < type->child_count; i++) {
        if (!takes_no_bytes(&type->children[i]))
            return false;
    }
    return true;
}

/* A reference is expanded in place, so a recursive type runs into the depth limit. */
static bool parse_name(struct parser *parser, const char *name, const char *space,
                       struct datum_type *type)
{
    static const struct {
        const char *name;
        enum datum_kind kind;
    } primitives[] = {
        {"null", DATUM_NULL},   {"boolean", DATUM_BOOLEAN}, {"int", DATUM_INT},
        {"long", DATUM_LONG},   {"float", DATUM_FLOAT},     {"double", DATUM_DOUBLE},
        {"bytes", DATUM_BYTES}, {"string", DATUM_BYTES},
    };

    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (strcmp(name, primitives[i].name) == 0) {
            type->kind = primitives[i].kind;
            return true;
        }
    }

    char *key = full_name(space, name);
    char *its_space = space_of(key);
    json_t *definition = json_object_get(parser->definitions, key);
    bool ok = definition && parse(parser, definition, its_space, type);

    free(its_space);
    free(key);
    return ok;
}

static bool parse_fields(struct parser *parser, json_t *fields, const char *space,
                         struct datum_type *record)
{
    size_t i;
    json_t *field;

    record->kind = DATUM_RECORD;
    json_array_foreach (fields, i, field) {
        struct datum_type *child = add_child(record, DATUM_NULL);
        json_t *id = json_object_get(field, "field-id");
        const char *name = json_string_value(json_object_get(field, "name"));

        child->name = name ? xstrndup(name, MIN(strlen(name), NAME_LIMIT)) : NULL;
        if (json_is_integer(id) && json_integer_value(id) >= 0 &&
            json_integer_value(id) <= INT32_MAX)
            child->field_id = (int32_t)json_integer_value(id);
        if (!parse(parser, json_object_get(field, "type"), space, child))
            return false;
    }
    return json_is_array(fields);
}

/* A record, an enum or a fixed. */
static bool parse_definition(struct parser *parser, json_t *json, const char *kind,
                             const char *space, struct datum_type *type)
{
    const char *name = json_string_value(json_object_get(json, "name"));
    const char *given_space = json_string_value(json_object_get(json, "namespace"));
    char *key = full_name(given_space ? given_space : space, name ? name : "");
    char *its_space = space_of(key);
    bool ok = true;

    json_object_set(parser->definitions, key, json);
    if (strcmp(kind, "record") == 0) {
        ok = parse_fields(parser, json_object_get(json, "fields"), its_space, type);
    } else if (strcmp(kind, "enum") == 0) {
        type->kind = DATUM_INT;
    } else {
        type->kind = DATUM_FIXED;
        type->size = (size_t)json_integer_value(json_object_get(json, "size"));
        ok = type->size > 0 && type->size <= FIXED_LIMIT;
    }
    free(its_space);
    free(key);
    return ok && name;
}

static bool parse_object(struct parser *parser, json_t *json, const char *space,
                         struct datum_type *type)
{
    const char *kind = json_string_value(json_object_get(json, "type"));

    if (!kind)
        return false;
    if (strcmp(kind, "record") == 0 || strcmp(kind, "enum") == 0 || strcmp(kind, "fixed") == 0)
        return parse_definition(parser, json, kind, space, type);
    if (strcmp(kind, "array") == 0) {
        struct datum_type *item = add_child(type, DATUM_NULL);

        /* Items of no bytes would let a few bytes ask for any amount of work. */
        type->kind = DATUM_ARRAY;
        return parse(parser, json_object_get(json, "items"), space, item) && !takes_no_bytes(item);
    }
    if (strcmp(kind, "map") == 0) {
        struct datum_type *pair = add_child(type, DATUM_RECORD);

        type->kind = DATUM_ARRAY;
        add_child(pair, DATUM_BYTES);
        return parse(parser, json_object_get(json, "values"), space, add_child(pair, DATUM_NULL));
    }
    return parse_name(parser, kind, space, type);
}

static bool parse_union(struct parser *parser, json_t *branches, const char *space,
                        struct datum_type *type)
{
    size_t i;
    json_t *branch;

    type->kind = DATUM_UNION;
    json_array_foreach (branches, i, branch) {
        if (json_is_array(branch) || !parse(parser, branch, space, add_child(type, DATUM_NULL)))
            return false;
    }
    return type->child_count > 0;
}

static bool parse(struct parser *parser, json_t *json, const char *space, struct datum_type *type)
{
    bool ok;

    if (++parser->type_count > TYPE_LIMIT || parser->depth == DEPTH_LIMIT)
        return false;
    parser->depth++;
    if (json_is_string(json))
        ok = parse_name(parser, json_string_value(json), space, type);
    else if (json_is_array(json))
        ok = parse_union(parser, json, space, type);
    else
        ok = parse_object(parser, json, space, type);
    parser->depth--;
    return ok;
}

static void set_footprint(struct datum_type *type)
{
    type->footprint = BYTES_PER_VALUE + type->size;
    for (size_t i = 0; i < type->child_count; i++) {
        set_footprint(&type->children[i]);
        if (type->kind != DATUM_ARRAY)
            type->footprint += type->children[i].footprint;
    }
}

bool datum_type_parse(struct datum_type *type, struct span text, struct error *err)
{
    struct parser parser = {.definitions = json_object()};
    json_t *json = NULL;

    *type = (struct datum_type){.field_id = -1};
    if (text.len <= TEXT_LIMIT)
        json = json_loadb((const char *)text.data, text.len, JSON_DECODE_ANY, NULL);

    bool ok = json && parse(&parser, json, "", type) && !takes_no_bytes(type);

    json_decref(parser.definitions);
    json_decref(json);
    if (!ok) {
        datum_type_free(type);
        return error_set(err, ERROR_TABLE, "its Avro schema is damaged, recursive or too large");
    }
    set_footprint(type);
    return true;
}

void datum_type_free(struct datum_type *type)
{
    for (size_t i = 0; i < type->child_count; i++)
        datum_type_free(&type->children[i]);
    free(type->children);
    free(type->name);
    *type = (struct datum_type){0};
}

/* Names are made up, because libavro refuses some that Java writes. */
static avro_schema_t container_to_libavro(const struct datum_type *type)
{
    avro_schema_t schema =
        type->kind == DATUM_UNION ? avro_schema_union() : avro_schema_record("record_", NULL);

    for (size_t i = 0; i < type->child_count; i++) {
        avro_schema_t child = datum_type_to_libavro(&type->children[i]);
        char name[24];

        snprintf(name, sizeof name, "f%zu", i);
        if (type->kind == DATUM_UNION)
            avro_schema_union_append(schema, child);
        else
            avro_schema_record_field_append(schema, name, child);
        avro_schema_decref(child);
    }
    return schema;
}

static avro_schema_t array_to_libavro(const struct datum_type *type)
{
    avro_schema_t item = datum_type_to_libavro(&type->children[0]);
    avro_schema_t array = avro_schema_array(item);

    avro_schema_decref(item);
    return array;
}

avro_schema_t datum_type_to_libavro(const struct datum_type *type)
{
    switch (type->kind) {
    case DATUM_NULL:
        return avro_schema_null();
    case DATUM_BOOLEAN:
        return avro_schema_boolean();
    case DATUM_INT:
        return avro_schema_int();
    case DATUM_LONG:
        return avro_schema_long();
    case DATUM_FLOAT:
        return avro_schema_float();
    case DATUM_DOUBLE:
        return avro_schema_double();
    case DATUM_BYTES:
        return avro_schema_bytes();
    case DATUM_FIXED:
        return avro_schema_fixed("fixed_", (int64_t)type->size);
    case DATUM_ARRAY:
        return array_to_libavro(type);
    case DATUM_RECORD:
    case DATUM_UNION:
        break;
    }
    return container_to_libavro(type);
}

static bool skip(const struct datum_type *type, struct cursor *in, size_t *memory);

static bool skip_array(const struct datum_type *item, struct cursor *in, size_t *memory)
{
    for (int64_t count; (count = zigzag_decode(cursor_varint(in))) != 0;) {
        if (count < 0)
            cursor_varint(in); /* A negative count is followed by the size in bytes. */
        for (uint64_t left = count < 0 ? -(uint64_t)count : (uint64_t)count; left > 0; left--) {
            *memory += item->footprint;
            if (*memory > VALUE_MEMORY_LIMIT || !skip(item, in, memory))
                return false;
        }
    }
    return !in->overrun;
}

static bool skip(const struct datum_type *type, struct cursor *in, size_t *memory)
{
    uint64_t branch;

    switch (type->kind) {
    case DATUM_NULL:
        break;
    case DATUM_BOOLEAN:
        return cursor_le(in, 1) <= 1 && !in->overrun;
    case DATUM_INT:
        return cursor_varint(in) <= UINT32_MAX && !in->overrun;
    case DATUM_LONG:
        cursor_varint(in);
        break;
    case DATUM_FLOAT:
        cursor_take(in, sizeof(float));
        break;
    case DATUM_DOUBLE:
        cursor_take(in, sizeof(double));
        break;
    case DATUM_BYTES:
        cursor_take(in, (uint64_t)zigzag_decode(cursor_varint(in)));
        break;
    case DATUM_FIXED:
        cursor_take(in, type->size);
        break;
    case DATUM_RECORD:
        for (size_t i = 0; i < type->child_count; i++) {
            if (!skip(&type->children[i], in, memory))
                return false;
        }
        break;
    case DATUM_ARRAY:
        return skip_array(&type->children[0], in, memory);
    case DATUM_UNION:
        branch = (uint64_t)zigzag_decode(cursor_varint(in));
        return branch < type->child_count && skip(&type->children[branch], in, memory);
    }
    return !in->overrun;
}

size_t datum_type_measure(const struct datum_type *type, struct span bytes)
{
    struct cursor in = cursor_of(bytes);
    size_t memory = type->footprint;

    return skip(type, &in, &memory) ? bytes.len - in.left : 0;
}
