/* observe/advice/probe.h - the advisor's line to the source, and the table that it is studying. */
#ifndef CDCLAKE_OBSERVE_ADVICE_PROBE_H
#define CDCLAKE_OBSERVE_ADVICE_PROBE_H

#include "mysql/definition.h"
#include "observe/advice/advice.h"

struct probe {
    struct connection *connection;
    struct buf sql;       /* Built by the caller, and emptied when it is sent. */
    struct result result; /* Of the last statement. */
    uint64_t statements;
    int64_t deadline_ms; /* For the table at hand, on the steady clock. */
};

struct study {
    struct probe *probe;
    struct table_advice *advice;
    struct table_definition definition;
    double rows;      /* The server's current estimate, or the count. */
    double row_bytes; /* At the source. */
    bool counts;      /* It is tiny, or exact figures were asked for. */
};

/* Keeps the session from writing, and from waiting or working long. */
MUST_CHECK bool probe_begin(struct probe *probe, bool exact, struct error *err);
void probe_free(struct probe *probe);

MUST_CHECK bool probe_send(struct probe *probe, struct error *err);
MUST_CHECK bool probe_ask(struct probe *probe, const char *sql, struct error *err);
/* As probe_send, but the caller reads the rows with connection_next_row. */
MUST_CHECK bool probe_select(struct probe *probe, struct error *err);
/* 0 for NULL. */
double probe_number(const struct probe *probe, size_t row, size_t column);
/* After a failure: whether nothing more can be asked. */
bool probe_is_lost(const struct probe *probe);
bool probe_is_late(const struct probe *probe);

/* " FROM table", forced onto the index unless that is NULL. */
void study_append_from(const struct study *study, const struct source_index *index);

#endif
