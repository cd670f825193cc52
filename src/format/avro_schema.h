/* format/avro_schema.h - an Avro schema as a tree, with the field ids that libavro drops.
 *
 * libavro trusts the schemas and lengths that it is given. So it never sees a file's schema text,
 * only one rebuilt from this tree, and decodes only bytes that datum_type_measure has passed.
 */
#ifndef CDCLAKE_FORMAT_AVRO_SCHEMA_H
#define CDCLAKE_FORMAT_AVRO_SCHEMA_H

#include <avro.h>

#include "base/buf.h"
#include "base/error.h"

/* Types that are stored alike are one kind: a string is bytes, an enum is an int, and a map is an
 * array of records of a key and a value. */
enum datum_kind {
    DATUM_NULL,
    DATUM_BOOLEAN,
    DATUM_INT,
    DATUM_LONG,
    DATUM_FLOAT,
    DATUM_DOUBLE,
    DATUM_BYTES,
    DATUM_FIXED,
    DATUM_RECORD,
    DATUM_ARRAY,
    DATUM_UNION,
};

struct datum_type {
    enum datum_kind kind;
    int32_t field_id;            /* As a field of its parent; -1 if it has none. */
    char *name;                  /* As a field of its parent; else NULL. */
    size_t size;                 /* Of a fixed. */
    size_t footprint;            /* About the memory that a value takes, besides array items. */
    struct datum_type *children; /* Fields, branches, or the one item type. */
    size_t child_count;
};

/* Refuses, as ERROR_TABLE, a schema that is malformed, recursive, nested over 64 deep or made of
 * over 10,000 types. On failure there is nothing to free. */
MUST_CHECK bool datum_type_parse(struct datum_type *type, struct span text, struct error *err);
void datum_type_free(struct datum_type *type);

/* The caller releases it with avro_schema_decref. */
avro_schema_t datum_type_to_libavro(const struct datum_type *type);

/* The length of the value that starts `bytes`; 0 if it is damaged or would take over 64 MiB. */
size_t datum_type_measure(const struct datum_type *type, struct span bytes);

#endif
