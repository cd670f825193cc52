#include "lake/hive/lock.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/thread.h"
#include "store/patience.h"

#define AGENT_PREFIX "cdclake-"
#define HEARTBEAT_MS 3000
#define STALE_MS 30000
#define WAIT_MS 180000
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 2000

/* From the metastore's Thrift definition. */
enum {
    TYPE_EXCLUSIVE = 3,
    LEVEL_TABLE = 2,
    OPERATION_UNSET = 5
};
enum {
    STATE_ACQUIRED = 1,
    STATE_WAITING = 2
};
enum {
    SHOWN_ID = 1,
    SHOWN_HEARTBEAT = 8,
    SHOWN_AGENT = 13
};

/* Another engine's lock, and since when we have seen it with this heartbeat. */
struct sighting {
    int64_t id;
    int64_t heartbeat;
    int64_t since_ms;
};

struct hive_lock {
    const struct hive_name *name;
    char *agent;
    int64_t id;
    struct sighting *sightings;
    size_t sighting_count;
    pthread_t heart;
    pthread_mutex_t mutex; /* Guards is_released. */
    pthread_cond_t released;
    bool is_released;
};

/* For the calls whose request holds only a lock's id. `state` may be NULL. */
static bool call_on(const struct hive_lock *lock, const char *method, int64_t id, int64_t *state,
                    struct error *err)
{
    struct hive_call call = {.method = method};

    wire_put_struct(&call.arguments, 1);
    wire_put_integer(&call.arguments, 1, WIRE_I64, id);
    wire_end(&call.arguments);

    bool ok = hive_send(lock->name->client, &call, err);

    if (state)
        *state = wire_integer(wire_field(call.result, 2));
    hive_call_free(&call);
    return ok;
}

/* One that stays behind goes silent, and the next waiter removes it. */
static void unlock(const struct hive_lock *lock, int64_t id)
{
    struct error ignored;

    call_on(lock, "unlock", id, NULL, &ignored);
}

static void *beat(void *argument)
{
    struct hive_lock *lock = argument;
    struct error ignored;

    pthread_mutex_lock(&lock->mutex);
    while (!lock->is_released) {
        clock_wait_ms(&lock->released, &lock->mutex, HEARTBEAT_MS);
        if (lock->is_released)
            break;
        pthread_mutex_unlock(&lock->mutex);
        call_on(lock, "heartbeat", lock->id, NULL, &ignored);
        pthread_mutex_lock(&lock->mutex);
    }
    pthread_mutex_unlock(&lock->mutex);
    return NULL;
}

static bool request(struct hive_lock *lock, int64_t *state, struct error *err)
{
    struct hive_call call = {.method = "lock"};
    struct buf *out = &call.arguments;
    char host[128] = "";

    gethostname(host, sizeof host - 1);
    wire_put_struct(out, 1);
    wire_put_list(out, 1, WIRE_STRUCT, 1);
    wire_put_integer(out, 1, WIRE_I32, TYPE_EXCLUSIVE);
    wire_put_integer(out, 2, WIRE_I32, LEVEL_TABLE);
    wire_put_text(out, 3, lock->name->database);
    wire_put_text(out, 4, lock->name->table);
    wire_put_integer(out, 6, WIRE_I32, OPERATION_UNSET);
    wire_end(out);
    wire_put_text(out, 3, hive_user());
    wire_put_text(out, 4, host);
    wire_put_text(out, 5, lock->agent);
    wire_end(out);

    bool ok = hive_send(lock->name->client, &call, err);

    lock->id = wire_integer(wire_field(call.result, 1));
    *state = wire_integer(wire_field(call.result, 2));
    hive_call_free(&call);
    return ok;
}

/* By our own clock, so that the server's need not agree. */
static bool is_silent(struct hive_lock *lock, int64_t id, int64_t heartbeat)
{
    struct sighting now = {.id = id, .heartbeat = heartbeat, .since_ms = clock_steady_ms()};

    for (size_t i = 0; i < lock->sighting_count; i++) {
        struct sighting *seen = &lock->sightings[i];

        if (seen->id != id)
            continue;
        if (seen->heartbeat != heartbeat)
            *seen = now;
        return now.since_ms - seen->since_ms > STALE_MS;
    }
    *ARRAY_PUSH(lock->sightings, lock->sighting_count) = now;
    return false;
}

static void remove_if_abandoned(struct hive_lock *lock, struct wire_value shown)
{
    int64_t id = wire_integer(wire_field(shown, SHOWN_ID));
    char *agent = wire_text(wire_field(shown, SHOWN_AGENT));

    if (id != lock->id && strcmp(agent, lock->agent) == 0) {
        unlock(lock, id); /* A request of ours whose reply was lost. */
    } else if (id != lock->id && strncmp(agent, AGENT_PREFIX, strlen(AGENT_PREFIX)) == 0 &&
               is_silent(lock, id, wire_integer(wire_field(shown, SHOWN_HEARTBEAT)))) {
        log_warning("removing Hive lock %" PRId64 " on %s.%s, whose engine has gone silent", id,
                    lock->name->database, lock->name->table);
        unlock(lock, id);
    }
    free(agent);
}

static void remove_abandoned(struct hive_lock *lock)
{
    struct hive_call call = {.method = "show_locks"};
    struct error ignored;

    wire_put_struct(&call.arguments, 1);
    wire_put_text(&call.arguments, 1, lock->name->database);
    wire_put_text(&call.arguments, 2, lock->name->table);
    wire_end(&call.arguments);
    if (hive_send(lock->name->client, &call, &ignored)) {
        for (struct wire_items locks = wire_items_of(wire_field(call.result, 1));
             wire_next(&locks);)
            remove_if_abandoned(lock, locks.item);
    }
    hive_call_free(&call);
}

static bool await(struct hive_lock *lock, int64_t state, struct error *err)
{
    int64_t began_ms = clock_steady_ms();

    for (int64_t pause = FIRST_PAUSE_MS;
         state == STATE_WAITING && clock_steady_ms() - began_ms < WAIT_MS &&
         !patience_ends_retries(began_ms);
         pause = MIN(pause * 2, LONGEST_PAUSE_MS)) {
        remove_abandoned(lock);
        clock_sleep_ms(pause);
        if (!call_on(lock, "check_lock", lock->id, &state, err))
            return false;
    }
    return state == STATE_ACQUIRED ||
           error_outage(
               err, OUTAGE_SERVICE,
               "another program keeps its Hive lock on %s.%s; find it with SHOW LOCKS, and "
               "end it or remove its lock",
               lock->name->database, lock->name->table);
}

bool hive_lock_take(const struct hive_name *name, struct hive_lock **lock, struct error *err)
{
    struct hive_lock *taken = xcalloc(1, sizeof *taken);
    char *uuid = random_uuid();
    int64_t state;

    taken->name = name;
    taken->agent = xasprintf(AGENT_PREFIX "%s", uuid);
    free(uuid);
    if (!request(taken, &state, err)) {
        free(taken->agent);
        free(taken);
        return false;
    }
    pthread_mutex_init(&taken->mutex, NULL);
    pthread_cond_init(&taken->released, NULL);
    taken->heart = thread_start("hive-lock", beat, taken);
    if (!await(taken, state, err)) {
        hive_lock_release(taken);
        return false;
    }
    *lock = taken;
    return true;
}

bool hive_lock_confirm(const struct hive_lock *lock, struct error *err)
{
    /* One that went silent during an outage may have been taken away. */
    return !lock || call_on(lock, "heartbeat", lock->id, NULL, err) ||
           error_outage(err, OUTAGE_SERVICE, "%s", err->message);
}

void hive_lock_release(struct hive_lock *lock)
{
    if (!lock)
        return;
    pthread_mutex_lock(&lock->mutex);
    lock->is_released = true;
    pthread_cond_signal(&lock->released);
    pthread_mutex_unlock(&lock->mutex);
    pthread_join(lock->heart, NULL);
    unlock(lock, lock->id);
    pthread_cond_destroy(&lock->released);
    pthread_mutex_destroy(&lock->mutex);
    free(lock->sightings);
    free(lock->agent);
    free(lock);
}
