/* observe/advice/key_value.h - values of an indexed column, as the advisor asks for them and puts
 * them back into SQL. Only the server orders them; a middle is a guess that it then checks. */
#ifndef CDCLAKE_OBSERVE_ADVICE_KEY_VALUE_H
#define CDCLAKE_OBSERVE_ADVICE_KEY_VALUE_H

#include "mysql/definition.h"

enum key_kind {
    KEY_OTHER, /* Its ranges cannot be measured. */
    KEY_NUMBER,
    KEY_MOMENT,
    KEY_TEXT,
    KEY_BYTES,
};

/* Starts as {0}. */
struct key_value {
    char *text;    /* As key_append_selection gives it: UTF-8 text and bytes are in hex. */
    int128 number; /* Unscaled, or in microseconds since 1970. */
};

enum key_kind key_kind_of(const struct source_column *column);
/* How many of a number's units make 1. */
uint128 key_unit(const struct source_column *column);

void key_append_selection(const struct source_column *column, struct buf *sql);
struct key_value key_parse(const struct source_column *column, const char *text);
struct key_value key_of_number(const struct source_column *column, int128 number);
struct key_value key_copy(const struct key_value *value);
void key_free(struct key_value *value);

/* "`column` OPERATOR literal" */
void key_append_test(const struct source_column *column, const char *operator,
                     const struct key_value * value, struct buf *sql);
/* Above `low` and at most `high`. Where a collation has defeated that, ask for one `near_high`. */
struct key_value key_middle(const struct source_column *column, const struct key_value *low,
                            const struct key_value *high, bool near_high);
/* For people. The caller frees it. */
char *key_describe(const struct source_column *column, const struct key_value *value);

/* Of numbers or moments. It cannot overflow. */
static inline uint128 key_distance(const struct key_value *low, const struct key_value *high)
{
    return high->number > low->number ? (uint128)high->number - (uint128)low->number : 0;
}

#endif
