/* mysql/row_event.h - table maps and row events, as far as they can be read without a definition.
 *
 * Bodies come without the 19-byte event header and the checksum, and spans point into them.
 */
#ifndef CDCLAKE_MYSQL_ROW_EVENT_H
#define CDCLAKE_MYSQL_ROW_EVENT_H

#include "base/buf.h"
#include "base/error.h"

struct table_map {
    uint64_t table_id;
    const char *database;
    const char *table;
    struct span types; /* One type code for each column. */
    struct span metadata;
    struct span optional_metadata;
};

enum rows_kind {
    ROWS_INSERT,
    ROWS_UPDATE,
    ROWS_DELETE,
};

struct rows_event {
    uint64_t table_id;
    enum rows_kind kind;
    bool foreign_key_checks; /* Without them nothing cascades. */
    bool partial_json;       /* A PARTIAL_UPDATE_ROWS event. */
    size_t column_count;
    struct span before_columns; /* Bitmaps of the columns that the images hold. */
    struct span after_columns;
    struct span rows;
};

MUST_CHECK bool table_map_parse(struct span body, struct table_map *map, struct error *err);

/* Whether events of this type code carry rows, on MySQL or on MariaDB. */
bool rows_event_is_type(uint8_t event_type);
/* MariaDB's compressed rows are unpacked into `scratch`. */
MUST_CHECK bool rows_event_parse(uint8_t event_type, struct span body, struct buf *scratch,
                                 struct rows_event *event, struct error *err);
/* Whether an update may change the column with this index in any row; true when in doubt. */
bool rows_event_changes_column(const struct table_map *map, const struct rows_event *event,
                               size_t column);

#endif
