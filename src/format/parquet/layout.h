/* format/parquet/layout.h - how each lake format stores a field, and how a footer says so. */
#ifndef CDCLAKE_FORMAT_PARQUET_LAYOUT_H
#define CDCLAKE_FORMAT_PARQUET_LAYOUT_H

#include "format/parquet.h"
#include "format/parquet/spec.h"

/* The formats agree on this. */
struct physical physical_of_field(const struct field *field);
/* Whether the field is a timestamp that is stored in milliseconds. */
bool layout_holds_millis(enum parquet_layout layout, const struct field *field);
/* Appends the field's entry in a file's schema. */
void layout_put_element(struct buf *out, enum parquet_layout layout, const struct field *field);

#endif
