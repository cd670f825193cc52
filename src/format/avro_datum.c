#include "format/avro_datum.h"

#include <stdio.h>
#include <stdlib.h>

/* Types and lengths are checked before libavro is called, which leaves only a lack of memory. */
static _Noreturn void give_up(void)
{
    fprintf(stderr, "cdclake: libavro failed: %s\n", avro_strerror());
    abort();
}

/* A macro, so that the analyser sees that it does not return. */
#define must(status) ((status) != 0 ? give_up() : (void)0)

static enum datum_kind kind_of(struct datum datum)
{
    return datum.type ? datum.type->kind : DATUM_NULL;
}

struct datum datum_new(const struct datum_type *type)
{
    struct datum datum = {.type = type};
    avro_schema_t schema = datum_type_to_libavro(type);
    avro_value_iface_t *class = avro_generic_class_from_schema(schema);

    must(!class);
    must(avro_generic_value_new(class, &datum.value));
    avro_value_iface_decref(class);
    avro_schema_decref(schema);
    return datum;
}

void datum_free(struct datum datum)
{
    if (datum.type)
        avro_value_decref(&datum.value);
}

bool datum_decode(struct datum datum, struct span *bytes)
{
    size_t len = datum_type_measure(datum.type, *bytes);

    if (len == 0)
        return false;

    avro_reader_t reader = avro_reader_memory((const char *)bytes->data, (int64_t)len);

    must(!reader);
    must(avro_value_read(reader, &datum.value));
    avro_reader_free(reader);
    bytes->data += len;
    bytes->len -= len;
    return true;
}

void datum_encode(struct datum datum, struct buf *out)
{
    size_t len;

    must(avro_value_sizeof(&datum.value, &len));

    avro_writer_t writer = avro_writer_memory((const char *)buf_reserve(out, len), (int64_t)len);

    must(!writer);
    must(avro_value_write(writer, &datum.value));
    out->len += (size_t)avro_writer_tell(writer);
    avro_writer_free(writer);
}

static struct datum child_at(struct datum parent, size_t index)
{
    struct datum child = {.type =
                              &parent.type->children[kind_of(parent) == DATUM_ARRAY ? 0 : index]};

    must(avro_value_get_by_index(&parent.value, index, &child.value, NULL));
    return child;
}

struct datum datum_look_through(struct datum datum)
{
    if (kind_of(datum) == DATUM_UNION) {
        struct datum branch;
        int index = 0;

        must(avro_value_get_discriminant(&datum.value, &index));
        must(avro_value_get_current_branch(&datum.value, &branch.value));
        branch.type = &datum.type->children[index];
        datum = branch;
    }
    return kind_of(datum) == DATUM_NULL ? (struct datum){0} : datum;
}

static bool find_field(struct datum record, int32_t id, size_t *index)
{
    if (kind_of(record) != DATUM_RECORD || id < 0)
        return false;
    for (*index = 0; *index < record.type->child_count; ++*index) {
        if (record.type->children[*index].field_id == id)
            return true;
    }
    return false;
}

bool datum_has_field(struct datum record, int32_t id)
{
    size_t index;

    return find_field(record, id, &index);
}

struct datum datum_field(struct datum record, int32_t id)
{
    size_t index;

    if (!find_field(record, id, &index))
        return (struct datum){0};
    return datum_look_through(child_at(record, index));
}

static bool find_named(struct datum record, const char *name, size_t *index)
{
    if (kind_of(record) != DATUM_RECORD)
        return false;
    for (*index = 0; *index < record.type->child_count; ++*index) {
        const char *its_name = record.type->children[*index].name;

        if (its_name && strcmp(its_name, name) == 0)
            return true;
    }
    return false;
}

struct datum datum_named(struct datum record, const char *name)
{
    size_t index;

    if (!find_named(record, name, &index))
        return (struct datum){0};
    return datum_look_through(child_at(record, index));
}

size_t datum_count(struct datum array)
{
    size_t count = 0;

    if (kind_of(array) == DATUM_ARRAY)
        must(avro_value_get_size(&array.value, &count));
    return count;
}

struct datum datum_item(struct datum array, size_t index)
{
    return index < datum_count(array) ? datum_look_through(child_at(array, index))
                                      : (struct datum){0};
}

bool datum_integer(struct datum datum, int64_t *value)
{
    int32_t narrow = 0;

    switch (kind_of(datum)) {
    case DATUM_BOOLEAN:
        must(avro_value_get_boolean(&datum.value, &narrow));
        *value = narrow;
        return true;
    case DATUM_INT:
        must(avro_value_get_int(&datum.value, &narrow));
        *value = narrow;
        return true;
    case DATUM_LONG:
        must(avro_value_get_long(&datum.value, value));
        return true;
    default:
        return false;
    }
}

bool datum_real(struct datum datum, double *value)
{
    float narrow = 0;

    switch (kind_of(datum)) {
    case DATUM_FLOAT:
        must(avro_value_get_float(&datum.value, &narrow));
        *value = narrow;
        return true;
    case DATUM_DOUBLE:
        must(avro_value_get_double(&datum.value, value));
        return true;
    default:
        return false;
    }
}

bool datum_bytes(struct datum datum, struct span *value)
{
    const void *data = NULL;

    if (kind_of(datum) == DATUM_BYTES)
        must(avro_value_get_bytes(&datum.value, &data, &value->len));
    else if (kind_of(datum) == DATUM_FIXED)
        must(avro_value_get_fixed(&datum.value, &data, &value->len));
    else
        return false;
    value->data = data;
    return true;
}

/* Chooses the first branch of a union that is null, or the first that is not. */
static struct datum choose_branch(struct datum datum, bool null)
{
    struct datum branch;
    size_t index = 0;

    while (index + 1 < datum.type->child_count &&
           (datum.type->children[index].kind == DATUM_NULL) != null)
        index++;
    must(avro_value_set_branch(&datum.value, (int)index, &branch.value));
    branch.type = &datum.type->children[index];
    return branch;
}

void datum_clear(struct datum datum)
{
    if (kind_of(datum) == DATUM_UNION) {
        datum_clear(choose_branch(datum, true));
    } else if (kind_of(datum) == DATUM_RECORD) {
        for (size_t i = 0; i < datum.type->child_count; i++)
            datum_clear(child_at(datum, i));
    } else {
        must(avro_value_reset(&datum.value));
    }
}

static struct datum make_present(struct datum datum)
{
    if (kind_of(datum) == DATUM_UNION) {
        datum = choose_branch(datum, false);
        datum_clear(datum);
    }
    return datum;
}

struct datum datum_put(struct datum record, int32_t id)
{
    size_t index = 0;

    must(!find_field(record, id, &index));
    return make_present(child_at(record, index));
}

struct datum datum_put_named(struct datum record, const char *name)
{
    size_t index = 0;

    must(!find_named(record, name, &index));
    return make_present(child_at(record, index));
}

static struct datum append_cleared(struct datum array)
{
    struct datum item = {.type = &array.type->children[0]};

    must(avro_value_append(&array.value, &item.value, NULL));
    datum_clear(item);
    return item;
}

struct datum datum_append(struct datum array)
{
    return make_present(append_cleared(array));
}

void datum_append_null(struct datum array)
{
    append_cleared(array);
}

void datum_set_integer(struct datum datum, int64_t value)
{
    if (kind_of(datum) == DATUM_BOOLEAN)
        must(avro_value_set_boolean(&datum.value, value != 0));
    else if (kind_of(datum) == DATUM_INT)
        must(avro_value_set_int(&datum.value, (int32_t)value));
    else
        must(avro_value_set_long(&datum.value, value));
}

void datum_set_real(struct datum datum, double value)
{
    if (kind_of(datum) == DATUM_FLOAT)
        must(avro_value_set_float(&datum.value, (float)value));
    else
        must(avro_value_set_double(&datum.value, value));
}

void datum_set_bytes(struct datum datum, struct span value)
{
    void *data = value.len > 0 ? (void *)value.data : ""; /* Copied, and never NULL. */

    if (kind_of(datum) == DATUM_FIXED)
        must(avro_value_set_fixed(&datum.value, data, value.len));
    else
        must(avro_value_set_bytes(&datum.value, data, value.len));
}

static bool copy_fields(struct datum to, struct datum from)
{
    for (size_t i = 0; i < to.type->child_count; i++) {
        struct datum field = datum_field(from, to.type->children[i].field_id);

        if (!datum_is_null(field) && !datum_copy(make_present(child_at(to, i)), field))
            return false;
    }
    return true;
}

bool datum_copy(struct datum to, struct datum from)
{
    struct span bytes;

    if (!to.type || !from.type || kind_of(to) != kind_of(from) || to.type->size != from.type->size)
        return false;
    if (kind_of(to) == DATUM_RECORD)
        return copy_fields(to, from);
    if (kind_of(to) == DATUM_ARRAY) {
        for (size_t i = 0; i < datum_count(from); i++) {
            if (!datum_copy(datum_append(to), datum_item(from, i)))
                return false;
        }
    } else if (datum_bytes(from, &bytes)) {
        datum_set_bytes(to, bytes); /* libavro's own copy would share the memory. */
    } else {
        must(avro_value_copy_fast(&to.value, &from.value));
    }
    return true;
}
