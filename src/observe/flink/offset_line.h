/* observe/flink/offset_line.h - the line that Flink CDC logs for each source at each checkpoint,
 * which is the only place outside its state that tells its position:
 *
 *   2027-01-04 10:00:00,123 INFO ... - Binlog offset for tables [db.t] on checkpoint 7: {file=...}
 */
#ifndef CDCLAKE_OBSERVE_FLINK_OFFSET_LINE_H
#define CDCLAKE_OBSERVE_FLINK_OFFSET_LINE_H

#include "base/strings.h"
#include "mysql/position.h"

#define OFFSET_LINE_MAX_BYTES (64 * KIB)

struct offset_line {
    uint64_t hash; /* Of its text. */
    int64_t checkpoint;
    int second_of_hour;    /* Of its time stamp, whose zone is unknown; -1 if it has none. */
    struct strings tables; /* database.name. Flink CDC names the first three, from 3.4 on. */
    bool names_all_tables;
    struct position position; /* Its place has no server. */
};

/* False for any other line, and for one with no file, as before the first event. */
MUST_CHECK bool offset_line_parse(struct span text, struct offset_line *line);
void offset_line_free(struct offset_line *line);

/* Cuts a log into lines as it arrives, and reads no more of each than OFFSET_LINE_MAX_BYTES. An
 * unfinished last line is left out. The caller sets the first two and frees the third. */
struct offset_scanner {
    void (*take)(void *context, struct offset_line *line); /* Takes it over. */
    void *context;
    struct buf pending;
};

void offset_scanner_feed(struct offset_scanner *scanner, struct span bytes);

#endif
