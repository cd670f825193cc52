/* mysql/transaction.h - gathers binlog events into whole, committed transactions.
 *
 * Nothing is handed on before its commit, so a rollback, a savepoint, a prepared XA transaction or
 * a cut link needs no undoing later. Events wait in memory up to a limit, and past it on disk.
 */
#ifndef CDCLAKE_MYSQL_TRANSACTION_H
#define CDCLAKE_MYSQL_TRANSACTION_H

#include "base/spool.h"
#include "mysql/event.h"
#include "mysql/position.h"

struct assembler;

struct assembler_options {
    const char *spill_folder;
    size_t memory_limit;
    /* Gives the caller's handle for a table whose rows it wants, or NULL. May itself be NULL. */
    void *(*find_table)(void *context, const char *database, const char *table);
    void *context;
};

enum transaction_gap {
    GAP_NONE,
    GAP_INCIDENT,      /* The server says that it lost events. */
    GAP_UNKNOWN_EVENT, /* Of type `unknown_type`. */
    GAP_XA_PREPARE,    /* It commits `xid`, whose rows came before the events that we were fed. */
};

/* Also stands for steps that hold no transaction. It lasts until the next event is fed. */
struct transaction {
    struct step step;
    uint32_t timestamp;
    bool is_heartbeat;
    bool opens_file;                      /* From here on, the place has the file's time. */
    const struct gtid_set *earlier_gtids; /* At the start of a file: all that precedes it. */
    enum transaction_gap gap;
    uint8_t unknown_type;
    const char *xid;
    bool rolled_back; /* Its rows are void; statements may have changed MyISAM tables. */
    struct spool *events;
};

/* A table map or row event of a wanted table, or a statement. */
struct transaction_event {
    uint8_t type;
    void *table;
    struct span body;
};

/* `start` names the server. */
struct assembler *assembler_new(const struct assembler_options *options, const struct place *start,
                                bool has_checksums);
void assembler_free(struct assembler *assembler);
/* Sets *done if the event ends a step, and otherwise to NULL. */
MUST_CHECK bool assembler_feed(struct assembler *assembler, struct span bytes,
                               const struct transaction **done, struct error *err);
/* Where the step that is being gathered, or was just ended, began. */
const struct place *assembler_step_start(const struct assembler *assembler);
bool assembler_has_prepared(const struct assembler *assembler, const char *xid);
/* Moves one prepared XA transaction to another assembler, or all if `xid` is NULL. */
void assembler_move_prepared(struct assembler *to, struct assembler *from, const char *xid);

/* Reads the event at *offset, which starts at 0 and ends at spool_size(transaction->events). */
MUST_CHECK bool transaction_read(const struct transaction *transaction, uint64_t *offset,
                                 struct transaction_event *event, struct error *err);

#endif
