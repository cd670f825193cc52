#include "engine/merge/union.h"

#include "base/alloc.h"
#include "engine/evolve/widening.h"
#include "lake/reshape.h"
#include "mysql/definition.h"
#include "row/cast.h"

static void add_to_key(struct schema *merged, const char *name)
{
    size_t index = definition_find_field(merged, name);

    if (index < merged->field_count) {
        merged->fields[index].nullable = false;
        schema_add_key(merged, index);
    }
}

/* The shard's key leads, since lakes prune files by the first key field. */
void union_take_key(struct schema *merged, const struct schema *shard, bool spans_shards)
{
    merged->key_count = 0;
    for (size_t i = 0; i < shard->key_count; i++)
        add_to_key(merged, shard->fields[shard->key[i]].name);
    if (!spans_shards)
        add_to_key(merged, SOURCE_TABLE_FIELD);
}

static bool is_floating(enum type_id id)
{
    return id == TYPE_FLOAT || id == TYPE_DOUBLE;
}

static bool casts_both_ways(struct type a, struct type b)
{
    return type_equal(a, b) || (cast_exists(a, b) && cast_exists(b, a));
}

/* Types of two families meet in text, as in Flink CDC. */
static bool widen(struct field *field, const struct field *other, bool is_key)
{
    struct type was = field->type;
    enum type_id other_id = other->type.id;

    if (!field_widen(field, other)) {
        bool is_double = (was.id == TYPE_INT && is_floating(other_id)) ||
                         (other_id == TYPE_INT && is_floating(was.id));
        bool is_binary = was.id == TYPE_BINARY || other_id == TYPE_BINARY;

        field->type = (struct type){.id = is_double   ? TYPE_DOUBLE
                                          : is_binary ? TYPE_BINARY
                                                      : TYPE_STRING};
        field->detail = (struct type_detail){0};
    }
    if (type_width(field->type) > 0)
        return true;
    if (was.id != other_id)
        field->detail = (struct type_detail){0};
    /* A stored 5.00 would become another key than its shard's next 5. */
    if (is_key && type_width(was) > 0 && was.id != TYPE_INT && was.id != TYPE_LONG)
        return false;
    return casts_both_ways(was, field->type) && casts_both_ways(other->type, field->type);
}

static bool admit_field(struct schema *merged, const struct field *field, struct error *err)
{
    size_t index = definition_find_field(merged, field->name);
    struct field added = *field;

    if (definition_same_name(field->name, SOURCE_TABLE_FIELD))
        return error_set(err, ERROR_TABLE,
                         "a merged table needs the name " SOURCE_TABLE_FIELD
                         " for itself; rename that column");
    if (index < merged->field_count)
        return widen(&merged->fields[index], field, schema_is_key(merged, index)) ||
               error_set(err, ERROR_TABLE,
                         "no type holds both its column %s and that of the merged table; make the "
                         "types agree, or move the lake table away to load all shards afresh",
                         field->name);
    added.id = FIELD_ID_NEW;
    added.nullable = true;
    schema_add_field(merged, added);
    return true;
}

static bool check_key(const struct schema *merged, const struct schema *shard, bool spans_shards,
                      struct error *err)
{
    bool is_same =
        merged->key_count == shard->key_count + !spans_shards &&
        schema_is_key(merged, definition_find_field(merged, SOURCE_TABLE_FIELD)) != spans_shards;

    for (size_t i = 0; i < shard->key_count; i++)
        is_same &=
            schema_is_key(merged, definition_find_field(merged, shard->fields[shard->key[i]].name));
    return is_same ||
           error_set(err, ERROR_TABLE,
                     "its key has other columns than that of the merged table; give all shards one "
                     "key and move the lake table away to load them afresh, or route this one "
                     "elsewhere");
}

bool union_admit(struct schema *merged, const struct schema *shard, bool spans_shards,
                 struct error *err)
{
    struct schema wider;
    bool ok = merged->key_count == 0 || check_key(merged, shard, spans_shards, err);

    schema_copy(&wider, merged);
    for (size_t i = 0; ok && i < shard->field_count; i++)
        ok = admit_field(&wider, &shard->fields[i], err);
    if (!ok) {
        schema_free(&wider);
        return false;
    }
    if (definition_find_field(&wider, SOURCE_TABLE_FIELD) == wider.field_count)
        schema_add_field(
            &wider,
            (struct field){.id = FIELD_ID_NEW, .name = SOURCE_TABLE_FIELD, .type.id = TYPE_STRING});
    if (wider.key_count == 0)
        union_take_key(&wider, shard, spans_shards);
    schema_free(merged);
    *merged = wider;
    return true;
}

static bool keeps_values(const struct schema *merged, const struct field *old,
                         const struct field *now)
{
    size_t stored = definition_find_field(merged, old->name);
    struct field wide = *old;

    if (!definition_same_name(old->name, now->name) || (old->nullable && !now->nullable) ||
        !field_widen(&wide, now) || !field_same_type(&wide, now))
        return false;
    /* A number's text depends on its type. */
    return (type_width(now->type) == 0 && old->type.id == now->type.id) ||
           field_same_type(old, now) ||
           (stored < merged->field_count && type_width(merged->fields[stored].type) > 0 &&
            type_width(now->type) > 0);
}

bool union_keeps_rows(const struct schema *merged, const struct schema *before,
                      const struct schema *after)
{
    bool keeps = before->key_count == after->key_count;

    for (size_t i = 0; keeps && i < before->field_count; i++) {
        size_t heir = schema_find_id(after, before->fields[i].id);

        keeps = heir < after->field_count &&
                schema_is_key(before, i) == schema_is_key(after, heir) &&
                keeps_values(merged, &before->fields[i], &after->fields[heir]);
    }
    for (size_t i = 0; keeps && i < after->field_count; i++)
        keeps = after->fields[i].nullable ||
                schema_find_id(before, after->fields[i].id) < before->field_count;
    return keeps;
}

/* One for each field of `to`, by name, for fills_free. A label fills SOURCE_TABLE_FIELD. */
static struct fill *union_fills(const struct schema *from, const struct schema *to,
                                const char *label)
{
    struct fill *fills = xcalloc(to->field_count, sizeof *fills);

    for (size_t i = 0; i < to->field_count; i++) {
        size_t field = definition_find_field(from, to->fields[i].name);

        if (field < from->field_count) {
            fills[i] = (struct fill){.kind = FILL_FIELD, .field = field};
        } else if (label && definition_same_name(to->fields[i].name, SOURCE_TABLE_FIELD)) {
            fills[i].kind = FILL_CONSTANT;
            buf_append_text(&fills[i].constant, label);
        }
    }
    return fills;
}

bool union_append_rows(struct batch *to, struct batch *from, const char *label, struct error *err)
{
    if (from->count == 0)
        return true;

    struct fill *fills = union_fills(from->schema, to->schema, label);
    struct batch fitted;

    batch_init(&fitted, to->schema);

    bool ok = projection_move(fills, from, to->count == 0 ? to : &fitted, err);

    batch_append(to, &fitted);
    batch_free(&fitted);
    fills_free(fills, to->schema->field_count);
    return ok;
}

bool union_append_changes(struct changes *to, struct changes *from, const char *label,
                          struct error *err)
{
    buf_append(&to->steps, from->steps.data, from->steps.len);
    return union_append_rows(&to->added, &from->added, label, err) &&
           union_append_rows(&to->removed, &from->removed, label, err);
}

bool union_check_labels(const struct schema *merged, struct error *err)
{
    size_t index = definition_find_field(merged, SOURCE_TABLE_FIELD);

    return (index < merged->field_count && merged->fields[index].type.id == TYPE_STRING) ||
           error_set(err, ERROR_TABLE,
                     "its merged lake table has lost the column " SOURCE_TABLE_FIELD
                     "; undo that change, or move the table away to load it afresh");
}
