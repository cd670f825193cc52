/* mysql/transaction_state.h - what the files of the assembler share. Nothing else includes this. */
#ifndef CDCLAKE_MYSQL_TRANSACTION_STATE_H
#define CDCLAKE_MYSQL_TRANSACTION_STATE_H

#include "mysql/payload.h"
#include "mysql/transaction.h"

struct savepoint {
    char *name;
    uint64_t offset;
};

struct prepared {
    char *xid;
    struct spool events;
};

struct assembler {
    struct assembler_options options;
    bool has_checksums;
    struct place place; /* Just after the last event. */
    struct place step_start;
    struct transaction current;
    bool is_open;  /* Events of `current` have come. */
    bool in_block; /* After BEGIN, so that a statement does not end it. */
    bool is_done;
    struct spool events;
    struct buf tables; /* Of struct mapped_table. */
    struct savepoint *savepoints;
    size_t savepoint_count;
    struct prepared *prepared;
    size_t prepared_count;
    struct gtid_set earlier_gtids;
    struct payload payload;
    struct buf scratch;
    struct buf xid;
};

/* Gives it an empty spool, without freeing the one before. */
void assembler_start_events(struct assembler *assembler);
void assembler_open_transaction(struct assembler *assembler);
/* Adds the event to the open transaction. `table` is NULL for a statement. */
MUST_CHECK bool assembler_store(struct assembler *assembler, const struct event *event, void *table,
                                struct error *err);
/* Says that the event is malformed, and gives false. */
bool assembler_refuse(const struct event *event, struct error *err);

MUST_CHECK bool assembler_take_query(struct assembler *assembler, const struct event *event,
                                     struct error *err);
MUST_CHECK bool assembler_take_xa_prepare(struct assembler *assembler, const struct event *event,
                                          struct error *err);
void assembler_drop_savepoints(struct assembler *assembler, size_t keep);

#endif
