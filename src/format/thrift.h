/* format/thrift.h - Thrift's compact protocol.
 *
 * Reading never allocates. Whatever is malformed, of the wrong type or nested too deeply sets the
 * cursor's `overrun` and reads as zero, so a parser checks once, at its end.
 */
#ifndef CDCLAKE_FORMAT_THRIFT_H
#define CDCLAKE_FORMAT_THRIFT_H

#include "base/bytes.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
};

/* One struct being written. It starts as {.out = out} and ends with thrift_end. */
struct thrift_writer {
    struct buf *out;
    int last_id;
};

void thrift_put_bool(struct thrift_writer *writer, int id, bool value);
void thrift_put_i8(struct thrift_writer *writer, int id, int8_t value);
void thrift_put_i32(struct thrift_writer *writer, int id, int32_t value);
void thrift_put_i64(struct thrift_writer *writer, int id, int64_t value);
void thrift_put_binary(struct thrift_writer *writer, int id, struct span value);
/* Starts a field that is a struct. */
struct thrift_writer thrift_put_struct(struct thrift_writer *writer, int id);
/* A struct without fields, which is how a union names a choice that has no details. */
void thrift_put_empty(struct thrift_writer *writer, int id);
/* The items follow: each a struct of its own, or one call of the two functions below. */
void thrift_put_list(struct thrift_writer *writer, int id, enum thrift_type type, size_t count);
void thrift_put_int_item(struct thrift_writer *writer, int64_t value);
void thrift_put_binary_item(struct thrift_writer *writer, struct span value);
void thrift_end(struct thrift_writer *writer);

/* Steps through one struct: for (struct thrift_field field = {.in = in}; thrift_next(&field);).
 * A value that the loop does not read is skipped. */
struct thrift_field {
    struct cursor *in;
    int id;
    enum thrift_type unread; /* THRIFT_STOP once the value has been read. */
};

bool thrift_next(struct thrift_field *field);
bool thrift_bool(struct thrift_field *field);
int32_t thrift_i32(struct thrift_field *field);
int64_t thrift_i64(struct thrift_field *field);
struct span thrift_binary(struct thrift_field *field);
/* Enters a field that is a struct, which must then be stepped through to its end. */
struct thrift_field thrift_struct(struct thrift_field *field);
/* Enters a list of structs. Their count is at most the number of bytes left. */
size_t thrift_struct_list(struct thrift_field *field);
/* The id of the choice that a union has made, or 0. */
int thrift_choice(struct thrift_field choices);

#endif
