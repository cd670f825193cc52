#include "engine/verify/rounds.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/outlet.h"

#define MAX_FAILURES 4
#define MAX_SWEEPS 3
#define MAX_ROUNDS 12
/* For the engine to get as far as the source was read, and to its next checkpoint. */
#define CATCH_UP_MS 90000
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 5000

static bool engine_runs(const struct trial *trial)
{
    return control_engine_runs(trial->verifier->options->control);
}

static void note_failure(struct trial *trial, const struct error *why)
{
    trial_end_round(trial);
    trial->is_due = why->kind == ERROR_TRANSIENT && ++trial->failures < MAX_FAILURES &&
                    (!trial->wants_commit || engine_runs(trial));
    if (!trial->is_due)
        trial->result->failure = xstrdup(why->message);
}

static void judge(struct trial *trial)
{
    const uint64_t *counts = trial->result->differences.counts;
    struct error why;

    if (!trial_judge(trial, &why)) {
        note_failure(trial, &why);
        return;
    }
    trial->wanted = trial->round.high;
    trial->wants_commit =
        counts[VERDICT_UNSETTLED] > (trial->is_focused ? trial->beyond[VERDICT_UNSETTLED] : 0) &&
        trial->is_worth_waiting && engine_runs(trial);
    trial->is_due = trial->suspects.count > 0 &&
                    (!trial->is_focused || (trial->wants_commit && ++trial->rounds < MAX_ROUNDS));
    /* As after a TRUNCATE in mid-sweep. */
    trial->is_focused = !(trial->wants_commit && trial->beyond[VERDICT_UNSETTLED] > 0 &&
                          trial->round.blind_spot && trial->sweeps < MAX_SWEEPS);
    trial_end_round(trial);
}

bool rounds_begin(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    struct error why;

    if (!verifier_connect(verifier, err))
        return false;
    trial->is_due = trial->wants_commit = false;

    int64_t began_ms = clock_steady_ms();
    bool is_read = trial_read(trial, &why);
    int64_t took_ms = clock_steady_ms() - began_ms;

    verifier->longest_reading_ms = MAX(verifier->longest_reading_ms, took_ms);
    if (!is_read) {
        if (why.kind == ERROR_TRANSIENT)
            verifier_look_again(verifier);
        if (why.kind == ERROR_TRANSIENT && !trial->wants_commit)
            verifier_disconnect(verifier);
        note_failure(trial, &why);
    } else if (!trial->round.ledger) {
        differences_free(&trial->result->differences);
        trial_end_round(trial);
    } else if (ledger_balances(trial->round.ledger)) {
        judge(trial);
    }
    return control_goes_on(verifier->options->control, err);
}

/* Also true if waiting is no use. */
static bool has_committed(const struct trial *trial)
{
    struct progress progress = {0};
    bool is_read = outlet_read_progress(trial->verifier->lake, trial->verifier->pipeline,
                                        trial->database, trial->name, &progress);
    bool has = !is_read || progress.blocked_reason ||
               (progress.is_dropped && !trial->was_dropped) ||
               (!progress.reload_reason && progress.range_count == 0 &&
                place_same_server(&progress.position.place, &trial->wanted) &&
                place_compare(&progress.position.place, &trial->wanted) >= 0);

    progress_free(&progress);
    return has;
}

/* Gives false if the engine refuses, as it does while it is paused. */
static bool ask_for_commits(struct trial *const *trials, size_t count)
{
    struct control control = *trials[0]->verifier->options->control;
    struct request requests[MAX_OPEN_TRIALS];
    struct error why;

    control.patience_ms = CATCH_UP_MS;
    for (size_t i = 0; i < count; i++)
        requests[i] = (struct request){.kind = REQUEST_COMMIT,
                                       .database = (char *)trials[i]->database,
                                       .table = (char *)trials[i]->name};

    return control_ask(&control, requests, count, NULL, &why) || why.kind == ERROR_TRANSIENT;
}

/* Gives how many still wait. */
static size_t drop_committed(struct trial **waiting, size_t count)
{
    verifier_look_again(waiting[0]->verifier);
    for (size_t i = count; i-- > 0;) {
        if (has_committed(waiting[i]))
            waiting[i] = waiting[--count];
    }
    return count;
}

static bool await_commits(struct trial *const *trials, size_t count, struct error *err)
{
    const struct verifier *verifier = trials[0]->verifier;
    const struct control *control = verifier->options->control;
    int64_t deadline_ms = clock_steady_ms() + CATCH_UP_MS;
    struct trial *waiting[MAX_OPEN_TRIALS];
    size_t left = 0;

    for (size_t i = 0; i < count; i++) {
        if (trials[i]->is_due && trials[i]->wants_commit)
            waiting[left++] = trials[i];
    }
    for (int64_t pause_ms = 0;
         left > 0 && clock_steady_ms() < deadline_ms && control_engine_runs(control);
         pause_ms = MIN(2 * pause_ms + FIRST_PAUSE_MS, LONGEST_PAUSE_MS)) {
        clock_sleep_ms(pause_ms);
        if (!control_goes_on(control, err))
            return false;
        left = drop_committed(waiting, left);
        /* If we may not write in the engine's folder, its next checkpoint will do. */
        if (left == 0 || verifier->spill_folder != verifier->pipeline->state_dir)
            continue;
        if (!ask_for_commits(waiting, left))
            break;
        left = drop_committed(waiting, left);
    }
    for (size_t i = 0; i < left; i++) {
        waiting[i]->is_worth_waiting = false;
        waiting[i]->failures = MAX_FAILURES;
    }
    return true;
}

static bool replay_and_judge(struct trial *const *trials, size_t count, struct error *err)
{
    struct verifier *verifier = trials[0]->verifier;
    struct trial *read[MAX_OPEN_TRIALS];
    size_t read_count = 0;
    struct error why;

    for (size_t i = 0; i < count; i++) {
        if (trials[i]->round.ledger)
            read[read_count++] = trials[i];
    }
    if (read_count == 0)
        return true;
    if (!verifier_connect(verifier, err))
        return false;

    int64_t began_ms = clock_steady_ms();
    bool is_replayed = trials_replay(read, read_count, &why);

    /* The older a snapshot gets, the more of the binlog each of its shards needs. */
    verifier->replaying_ms += clock_steady_ms() - began_ms;
    if (verifier->replaying_ms > verifier->longest_reading_ms)
        verifier_look_again(verifier);
    if (!is_replayed)
        verifier_disconnect(verifier);
    for (size_t i = 0; i < read_count; i++) {
        if (!control_goes_on(verifier->options->control, err))
            return false;
        if (!is_replayed)
            trial_note_blind_spot(read[i],
                                  xasprintf("the binlog cannot be read (%s)", why.message));
        judge(read[i]);
    }
    return true;
}

bool rounds_finish(struct trial *const *trials, size_t count, struct error *err)
{
    for (bool is_open = true; is_open;) {
        if (!replay_and_judge(trials, count, err) || !await_commits(trials, count, err))
            return false;
        is_open = false;
        for (size_t i = 0; i < count; i++) {
            if (trials[i]->is_due && !rounds_begin(trials[i], err))
                return false;
            is_open |= trial_is_open(trials[i]);
        }
    }
    return true;
}
