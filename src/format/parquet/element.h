/* format/parquet/element.h - one entry of a file's schema, and the types that it can be read as. */
#ifndef CDCLAKE_FORMAT_PARQUET_ELEMENT_H
#define CDCLAKE_FORMAT_PARQUET_ELEMENT_H

#include "base/bytes.h"
#include "format/parquet/spec.h"
#include "row/schema.h"

/* What a logical or a converted type says. */
enum annotation {
    ANNOTATION_NONE, /* Or a signed integer. */
    ANNOTATION_TEXT,
    ANNOTATION_DECIMAL,
    ANNOTATION_DATE,
    ANNOTATION_MILLIS, /* Of a timestamp, like the next two. */
    ANNOTATION_MICROS,
    ANNOTATION_NANOS,
    ANNOTATION_TIME_MILLIS,
    ANNOTATION_TIME_MICROS,
    ANNOTATION_UUID,
    ANNOTATION_UNSIGNED,
    ANNOTATION_OTHER,
};

struct element {
    struct span name; /* Points into the footer. */
    bool has_id;
    int32_t id;
    int32_t repetition;
    bool is_group;
    int32_t children;
    struct physical physical;
    enum annotation annotation;
    int32_t precision;
    int32_t scale;
};

/* Damage sets the cursor's `overrun`. */
struct element element_parse(struct cursor *in);
/* Whether the element's values can be read as the field's. Those of an unsigned or a finer type
 * are still to be checked one by one. */
MUST_CHECK bool element_check(const struct element *element, const struct field *field,
                              struct error *err);

#endif
