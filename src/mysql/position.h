/* mysql/position.h - a boundary between two transactions of the binlog.
 *
 * A place means something only on the server that wrote it; a GTID set holds on any server.
 * Where only the set is known, the place is the start of a file that is not after it. Positions
 * that are compared or combined are on one server.
 */
#ifndef CDCLAKE_MYSQL_POSITION_H
#define CDCLAKE_MYSQL_POSITION_H

#include "mysql/gtid_set.h"

#define FIRST_EVENT_OFFSET 4

struct place {
    char server[48]; /* Its UUID, or MariaDB's server_id. Empty if the place is unknown. */
    char file[256];
    uint32_t file_time; /* When the file was begun, or 0: tells it from a later one of its name. */
    uint64_t offset;
};

/* Starts as {0}. */
struct position {
    struct place place;
    bool has_gtids;
    struct gtid_set gtids;
};

enum step_id {
    STEP_NO_TRANSACTION, /* A heartbeat, a rotation or the like. */
    STEP_ANONYMOUS,
    STEP_GTID,
};

/* What lies between one boundary and the next. */
struct step {
    enum step_id id;
    struct gtid_range gtid;
    const struct place *end;
};

uint64_t place_file_number(const struct place *place);
/* For places on one server. File 1000000 follows file 999999. */
int place_compare(const struct place *a, const struct place *b);
bool place_same_server(const struct place *a, const struct place *b);
bool place_same_file(const struct place *a, const struct place *b);
void place_set_file(struct place *place, struct span name, uint64_t offset);

void position_copy(struct position *to, const struct position *from);
void position_free(struct position *position);
/* Whether the step lies before this position. */
bool position_has(const struct position *position, const struct step *step);
void position_advance(struct position *position, const struct step *step);
/* Moves on, or back, to where both are passed, or neither.  */
void position_take_later(struct position *position, const struct position *other);
void position_take_earlier(struct position *position, const struct position *other);
/* For people: "binlog.000012:4711" and the GTID set. */
void position_append_text(const struct position *position, struct buf *out);

#endif
