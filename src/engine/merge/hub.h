/* engine/merge/hub.h - a lake table that several source tables share.
 *
 * Shards hand in whole commits. Those that come within a moment of each other become one lake
 * commit, on a courier's thread; until then a crash loses them, rows and positions alike. Between
 * lake commits the sink has nothing uncommitted.
 */
#ifndef CDCLAKE_ENGINE_MERGE_HUB_H
#define CDCLAKE_ENGINE_MERGE_HUB_H

#include <pthread.h>

#include "engine/merge/delivery.h"
#include "engine/merge/roll.h"
#include "engine/merge/split.h"
#include "lake/format.h"

/* The hubs of one lake, and their couriers. */
struct depot {
    pthread_mutex_t opening_lock; /* Comes before all others. */
    pthread_mutex_t lock;         /* Comes after all others, and is never held for long. */
    pthread_cond_t changed;
    struct hub **hubs;
    size_t hub_count;
    pthread_t *couriers;
    size_t courier_count;
    bool reads_once; /* A hub that nobody holds is not read again. */
    bool is_stopping;
    struct error *failure; /* Of a lake commit, and no ERROR_TABLE. None is made after it. */
};

struct hub {
    struct depot *depot;
    struct lake *lake;
    const struct pipeline *pipeline;
    char *database;
    char *table;
    char *location;
    const char *spill_folder;

    /* Under the depot's lock: */
    size_t holders;
    bool is_started;
    struct roll roll;             /* With the deliveries that wait. */
    struct schema wanted;         /* With room for every shard that was admitted. */
    struct strings removed_names; /* The fields of the sink's before images. */
    struct size_estimate size;
    struct delivery *deliveries;
    size_t delivery_count;
    uint64_t waiting_bytes;
    int64_t due_ms;
    bool has_courier;
    struct sink_stats stats;
    char *first_label; /* Of the shard whose figures are no repeat. */
    bool is_backlogged;
    struct error *refusal; /* The ERROR_TABLE of a lake commit. This hub makes no other. */
    bool has_told_refusal;

    pthread_mutex_t sink_lock; /* For the rest. */
    struct sink *sink;
    struct schema *schema; /* That the sink borrows; NULL until it is started. */
    struct roll stored;    /* Changed under both locks. */
    struct hub_task *tasks;
    bool spans_shards;     /* Its key lacks SOURCE_TABLE_FIELD. */
    struct owners *owners; /* Then, from the first deliveries in each schema. */
    struct split *split;
    size_t split_divisor; /* A split holds this part of the shards. */
    int table_scans;      /* Since the last split was made. */
    int64_t scanned_at_ms;
};

/* depot.c */
void depot_init(struct depot *depot);
/* Drops the deliveries that wait. */
void depot_free(struct depot *depot);
MUST_CHECK bool depot_check(struct depot *depot, struct error *err);
/* Once for each hub that has a refusal: gives that, and adds the labels of its shards. */
bool depot_take_refusal(struct depot *depot, struct strings *labels, struct error *err);
/* Forgets the hubs that nobody holds or has written to. */
void depot_forget_unused(struct depot *depot);
bool depot_is_behind(struct depot *depot, const char *label);
/* Commits all that waits, and gives whether there is a hub. depot_check tells how it went. */
bool depot_settle(struct depot *depot);
MUST_CHECK bool hub_open(struct depot *depot, struct lake *lake, const struct pipeline *pipeline,
                         const struct destination *at, struct hub **hub, struct error *err);
/* That neither the depot has failed, nor the hub been refused. */
MUST_CHECK bool hub_check(struct hub *hub, struct error *err);
void hub_release(struct hub *hub, const char *label);
/* Takes over the delivery, and puts the shard on the roll as it is after it. */
MUST_CHECK bool hub_deliver(struct hub *hub, struct delivery *delivery, const struct shard *shard,
                            struct error *err);
/* Keeps what is staged on disk from outrunning the lake. */
void hub_wait_for_room(struct hub *hub);

/* hub.c */
/* Makes room for a shard of this schema, and gives the fields that its before images need. */
MUST_CHECK bool hub_admit(struct hub *hub, const struct schema *schema, bool spans_shards,
                          struct size_estimate size, struct schema *removed, struct error *err);
/* These two need the sink's lock. The first commits the deliveries that wait. */
MUST_CHECK bool hub_flush(struct hub *hub, struct error *err);
void hub_note_figures(struct hub *hub);

/* hub_scans.c. Both need the sink's lock. */
/* Gives a new scan the rows that a shard has committed. */
MUST_CHECK bool hub_scan(struct hub *hub, const char *label, struct shard_scan *scan,
                         size_t memory_bytes, struct error *err);
void hub_drop_idle_split(struct hub *hub);

/* hub_tasks.c */
/* As a task_planner. Any shard may run the table's upkeep. */
MUST_CHECK bool hub_plan_task(struct hub *hub, const struct upkeep_request *request,
                              struct task *task, struct error *err);
/* Needs the sink's lock, and leaves the sink with no open task. */
void hub_abandon_tasks(struct hub *hub);

#endif
