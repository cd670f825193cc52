/* format/avro_datum.h - Avro values, with fields found by id or name and unions looked through.
 *
 * A datum borrows from the record that a container reader or writer holds. Reading is safe on any
 * file: what is null, absent or of another type reads as null, and so does everything inside it.
 * Writing follows a schema of our own, so the field must exist and be of the right type.
 */
#ifndef CDCLAKE_FORMAT_AVRO_DATUM_H
#define CDCLAKE_FORMAT_AVRO_DATUM_H

#include "format/avro_schema.h"

struct datum {
    const struct datum_type *type; /* NULL for null. */
    avro_value_t value;
};

/* A value of `type`, which it borrows, to decode into or encode from. */
struct datum datum_new(const struct datum_type *type);
/* Only for what datum_new gave. Accepts a null datum. */
void datum_free(struct datum datum);
/* Takes one value from the front of `bytes`. Gives false if it is damaged. */
MUST_CHECK bool datum_decode(struct datum datum, struct span *bytes);
void datum_encode(struct datum datum, struct buf *out);

static inline bool datum_is_null(struct datum datum)
{
    return !datum.type;
}

/* Whether the record's schema has the field, null or not. */
bool datum_has_field(struct datum record, int32_t id);
struct datum datum_field(struct datum record, int32_t id);
struct datum datum_named(struct datum record, const char *name);
/* The branch that a union holds; any other value as it is. */
struct datum datum_look_through(struct datum datum);
size_t datum_count(struct datum array);
struct datum datum_item(struct datum array, size_t index);
/* Each gives false, and leaves `value` alone, for a null or another type. */
bool datum_integer(struct datum datum, int64_t *value);   /* A boolean, an int or a long. */
bool datum_real(struct datum datum, double *value);       /* A float or a double. */
bool datum_bytes(struct datum datum, struct span *value); /* Bytes, a string or a fixed. */

/* Makes optional fields null, arrays empty and the rest zero. */
void datum_clear(struct datum datum);
/* Gives a field to be set; an optional one is no longer null. */
struct datum datum_put(struct datum record, int32_t id);
struct datum datum_put_named(struct datum record, const char *name);
/* Gives a new, cleared item, which lasts until the next one is added. */
struct datum datum_append(struct datum array);
void datum_append_null(struct datum array);
void datum_set_integer(struct datum datum, int64_t value);
void datum_set_real(struct datum datum, double value);
void datum_set_bytes(struct datum datum, struct span value);
/* Fills the cleared `to` from a value of another schema, matching fields by id. Fields that `from`
 * lacks stay cleared. Gives false if two matching fields differ in type. */
MUST_CHECK bool datum_copy(struct datum to, struct datum from);

#endif
