/* format/thrift_binary.h - Thrift's binary protocol, as services speak it.
 *
 * A value is a view of its own bytes, so a struct can be sent back with fields that we do not
 * know. A value that is absent, malformed or of another type reads as empty or zero.
 */
#ifndef CDCLAKE_FORMAT_THRIFT_BINARY_H
#define CDCLAKE_FORMAT_THRIFT_BINARY_H

#include "base/buf.h"
#include "base/strings.h"

#define WIRE_MAX_MESSAGE (100 * MIB)

enum wire_type {
    WIRE_NONE = 0,
    WIRE_BOOL = 2,
    WIRE_I8 = 3,
    WIRE_DOUBLE = 4,
    WIRE_I16 = 6,
    WIRE_I32 = 8,
    WIRE_I64 = 10,
    WIRE_TEXT = 11,
    WIRE_STRUCT = 12,
    WIRE_MAP = 13,
    WIRE_SET = 14,
    WIRE_LIST = 15,
};

struct wire_value {
    enum wire_type type;
    int id; /* If it is a field. */
    struct span bytes;
};

/* Each of these writes one field. A struct ends with wire_end. */
void wire_put_integer(struct buf *out, int id, enum wire_type type, int64_t value);
void wire_put_text(struct buf *out, int id, const char *text);
void wire_put_map(struct buf *out, int id, const struct properties *map);
void wire_put_struct(struct buf *out, int id);
/* The items follow, as structs without a field header. */
void wire_put_list(struct buf *out, int id, enum wire_type type, size_t count);
void wire_put_copy(struct buf *out, struct wire_value field);
void wire_end(struct buf *out);
/* The fields of the arguments follow, and then wire_end. */
void wire_begin_call(struct buf *out, const char *method, int32_t number);

/* A message has no length in front, so it is read as far as its structure asks. */
struct wire_source {
    struct buf *bytes;
    /* Appends at least one byte, or gives false. May be NULL. */
    bool (*more)(void *context, struct buf *bytes);
    void *context;
};

struct wire_reply {
    int32_t number;
    bool is_exception; /* Of the protocol's own kind, with its text in field 1. */
    struct wire_value body;
};

/* False if it is cut short, malformed, too long or nested too deeply. The body points into the
 * source's bytes. */
MUST_CHECK bool wire_read_reply(const struct wire_source *source, struct wire_reply *reply);

/* Steps through a struct's fields, a list's items, or a map's keys and values in turn:
 * for (struct wire_items items = wire_items_of(value); wire_next(&items);). */
struct wire_items {
    struct wire_value item;
    struct span rest;
    bool is_struct;
    enum wire_type types[2];
    uint64_t left;
};

struct wire_items wire_items_of(struct wire_value container);
bool wire_next(struct wire_items *items);

/* Of type WIRE_NONE if it is absent. */
struct wire_value wire_field(struct wire_value structure, int id);
int64_t wire_integer(struct wire_value value);
/* The caller frees it. */
char *wire_text(struct wire_value value);
bool wire_text_is(struct wire_value value, const char *text);
/* Fills an empty map from one of texts. */
void wire_properties(struct wire_value value, struct properties *map);

#endif
