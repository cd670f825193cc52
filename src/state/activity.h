/* state/activity.h - what the engine tells other processes of its work, as plain data. */
#ifndef CDCLAKE_STATE_ACTIVITY_H
#define CDCLAKE_STATE_ACTIVITY_H

#include "base/macros.h"

#define KEPT_EVENTS 2000

/* Stored, so add only at the end. */
enum stretch_state {
    STRETCH_UNREAD,
    STRETCH_READING,
    STRETCH_READ, /* Waits for the stream to pass it. */
    STRETCH_DONE,
};

/* Part of the keys of a table that is being loaded. */
struct stretch {
    enum stretch_state state;
    uint64_t rows; /* An estimate, since only the server knows how many lie between two keys. */
};

/* Starts as {0}. */
struct table_activity {
    double rows_per_second;
    double changes_per_second;
    int64_t waiting_since_ms; /* When it got the oldest change that no commit holds; 0 if none. */
    struct stretch *load_map; /* In key order; empty unless it is being loaded. */
    size_t stretch_count;
};

/* The server's figure for a table is only an estimate, so some rows are always left. */
static inline uint64_t load_rows_left(uint64_t loaded, uint64_t expected)
{
    return MAX(expected, loaded + loaded / 100 + 1) - loaded;
}

/* An upkeep task that is running. */
struct job {
    char *table; /* database.name */
    char *description;
    int64_t started_at_ms;
    uint64_t bytes_done;
    uint64_t bytes_total;
};

/* A line of the engine's log. */
struct engine_event {
    int64_t at_ms;
    bool is_warning;
    char *text;
};

/* Starts as {0}. */
struct engine_activity {
    int64_t pid;
    int64_t started_at_ms;
    int64_t saved_at_ms; /* 0 if it never did. */
    int64_t lag_ms;      /* Negative while it has no binlog connection. */
    bool is_paused;
    bool is_in_outage;       /* It cannot write to the lake, and keeps trying. */
    bool has_finished;       /* It was to run until caught up, and did. */
    int64_t rows_per_second; /* The load's limit; 0 for none. */
    char binlog_file[256];   /* Where the stream stands; empty if that is unknown. */
    uint64_t binlog_offset;
    int64_t moved_at_ms; /* When the stream last moved on, or heard that nothing follows. */
};

#endif
