#include "base/alloc.h"
#include "engine/control/reread_keys.h"
#include "engine/process.h"
#include "engine/verify/rounds.h"
#include "row/keys_decode.h"

struct orders {
    struct request *requests;
    size_t count;
};

/* Past what memory can hold, a load is also far cheaper than reading key by key. */
static bool needs_resync(const struct trial *trial)
{
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        if (i != VERDICT_UNSETTLED && trial->beyond[i] > 0)
            return true;
    }
    return trial->has_other_key;
}

static struct request *add_order(struct orders *orders, const struct trial *trial,
                                 enum request_kind kind)
{
    struct request *request = ARRAY_PUSH(orders->requests, orders->count);

    *request = (struct request){
        .kind = kind, .database = xstrdup(trial->database), .table = xstrdup(trial->name)};
    return request;
}

static void order_rereads(struct orders *orders, const struct trial *trial)
{
    struct request *request = NULL;
    struct batch key;

    batch_init(&key, &trial->key_schema);
    for (size_t i = 0; i < trial->suspects.count; i++) {
        if (!request || request->keys.len >= REREAD_KEYS_MAX_BYTES / 2)
            request = add_order(orders, trial, REQUEST_REREAD);
        batch_truncate(&key, 0);
        key_decode(keys_at(&trial->suspects, i), &key);
        reread_keys_append(&request->keys, &key, 0);
    }
    batch_free(&key);
}

static void reopen(struct trial *trial)
{
    struct verified_table *result = trial->result;

    result->before_repair = result->differences;
    result->differences = (struct differences){0};
    if (needs_resync(trial) || trial->beyond[VERDICT_UNSETTLED] > 0)
        trial_forget_suspects(trial);
    trial->rounds = trial->sweeps = trial->failures = 0;
    trial->is_due = trial->is_worth_waiting = true;
    trial->wants_commit = false;
}

bool trials_repair(struct trial *const *trials, size_t count, struct error *err)
{
    struct trial *broken[MAX_OPEN_TRIALS];
    size_t broken_count = 0;
    struct orders orders = {0};
    struct error why;

    for (size_t i = 0; i < count; i++) {
        struct trial *trial = trials[i];

        if (trial->result->failure || differences_total(&trial->result->differences) == 0)
            continue;
        if (needs_resync(trial))
            add_order(&orders, trial, REQUEST_RESYNC);
        else
            order_rereads(&orders, trial);
        broken[broken_count++] = trial;
    }
    if (broken_count == 0)
        return true;

    bool is_done = control_ask(trials[0]->verifier->options->control, orders.requests, orders.count,
                               NULL, &why);

    verifier_look_again(trials[0]->verifier);
    for (size_t i = 0; i < orders.count; i++)
        request_free(&orders.requests[i]);
    free(orders.requests);
    for (size_t i = 0; i < broken_count; i++) {
        broken[i]->result->repair_failure = is_done ? NULL : xstrdup(why.message);
        reopen(broken[i]);
    }
    if (process_is_asked_to_stop())
        return error_set(err, ERROR_FAILED, "stopped before the repair was checked; verify again");
    return rounds_finish(broken, broken_count, err);
}
