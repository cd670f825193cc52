#include "engine/engine.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/conductor.h"
#include "engine/process.h"
#include "engine/salvage.h"

#define STANDBY_POLL_MS 100

struct engine {
    const struct engine_options *options;
    struct conductor_options conductor;
    struct plan_options planning;
    struct controls controls;
    struct state *state;
    struct pipeline *current; /* NULL while it is the caller's. */
    struct pipeline *next;    /* Read after a SIGHUP, and not yet known to work. */
    struct salvage salvage;
    int restarts; /* After a failure, in all. */
};

static void discard(struct pipeline **pipeline)
{
    if (*pipeline)
        pipeline_free(*pipeline);
    free(*pipeline);
    *pipeline = NULL;
}

static void read_again(struct engine *engine)
{
    struct pipeline read;
    struct error err;

    discard(&engine->next);
    if (!pipeline_read(&read, engine->options->pipeline_path, &err)) {
        log_warning("going on as before: %s", err.message);
    } else if (strcmp(read.state_dir, engine->conductor.pipeline->state_dir) != 0) {
        log_warning("going on as before: the state folder would change to %s; restart for that",
                    read.state_dir);
        pipeline_free(&read);
    } else {
        log_info("read %s again", engine->options->pipeline_path);
        engine->next = memcpy(xmalloc(sizeof read), &read, sizeof read);
    }
}

static bool has_new_pipeline(void *context)
{
    struct engine *engine = context;

    if (process_take_hang_up())
        read_again(engine);
    return engine->next != NULL;
}

/* A new pipeline that the source or the lake refuses must not end the old one. */
static bool make_plan(struct engine *engine, struct plan *plan, struct error *err)
{
    const struct pipeline *before = engine->conductor.pipeline;

    if (has_new_pipeline(engine)) {
        if (plan_make(engine->next, &engine->planning, plan, err)) {
            if (engine->next->source.rows_per_second != before->source.rows_per_second)
                engine->controls.rows_per_second = engine->next->source.rows_per_second;
            discard(&engine->current);
            engine->conductor.pipeline = engine->current = engine->next;
            engine->next = NULL;
            return true;
        }
        log_warning("going on as before: %s", err->message);
        plan_free(plan);
        discard(&engine->next);
    }
    return plan_make(before, &engine->planning, plan, err);
}

static void log_source(const struct pipeline *pipeline, const struct plan *plan)
{
    log_info("%s: %zu table%s from %s:%u (%s %s, %s) into %s", pipeline->name, plan->table_count,
             plan->table_count == 1 ? "" : "s", pipeline->source.server.hostname,
             (unsigned)pipeline->source.server.port,
             plan->server.version.is_mariadb ? "MariaDB" : "MySQL", plan->server.version_text,
             plan->cipher ? "TLS" : "no TLS", pipeline->sink.warehouse);
    for (size_t i = 0; i < plan->unused_settings.count; i++)
        log_warning("%s", plan->unused_settings.items[i]);
    for (size_t i = 0; i < plan->transform_pitfalls.count; i++)
        log_warning("%s", plan->transform_pitfalls.items[i]);
    for (size_t i = 0; i < plan->left_out.count; i++)
        log_info("%s is left out, as part of an online schema change", plan->left_out.items[i]);
}

/* A service outwaits a disk, and a server of the lake that it once reached. */
static bool rides_out(const struct engine *engine, bool was_up, const struct error *err)
{
    if (err->kind != ERROR_FAILED || err->outage == OUTAGE_NONE)
        return false;
    if (!engine->conductor.is_finite)
        return was_up || err->outage == OUTAGE_DISK;
    return err->outage == OUTAGE_DISK &&
           engine->restarts < engine->conductor.pipeline->source.connect_retries;
}

static bool survives(void *context, const struct error *failure)
{
    const struct engine *engine = context;

    return rides_out(engine, true, failure) || salvage_can_help(&engine->salvage, failure);
}

/* Gives false if it is asked to stop. */
static bool wait_out(struct engine *engine, const struct error *err)
{
    process_delay_stops(false);
    if (process_is_asked_to_stop())
        return false;
    log_warning("%s; starting again from the lake's last commits", err->message);
    engine->restarts++;
    if (engine->conductor.recorder)
        recorder_set_outage(engine->conductor.recorder, true);
    clock_sleep_ms(back_off_ms(++engine->controls.outages));
    return true;
}

static bool outwaits(struct engine *engine, bool was_up, const struct error *err)
{
    return rides_out(engine, was_up, err) && wait_out(engine, err);
}

/* A stuck thread may use the plan and the engine until the process ends, so sets *is_stuck. */
static bool run_sessions(struct engine *engine, bool *is_stuck, struct error *err)
{
    const struct conductor_options *options = &engine->conductor;
    bool was_up = false;

    for (int failures = 0;;) {
        struct session_outcome outcome = {0};
        static struct plan plan;
        bool is_planned = make_plan(engine, &plan, err);
        bool ok = is_planned;

        if (is_planned) {
            log_source(options->pipeline, &plan);
            salvage_block_tables(&engine->salvage, options->pipeline, &plan);
            was_up = true;
            process_delay_stops(true);
            ok = conduct_session(options, &plan, &outcome, err);
        }
        *is_stuck = outcome.is_stuck;
        if (outcome.is_stuck)
            return ok;
        plan_free(&plan);
        salvage_carry_out(&engine->salvage, options->pipeline);
        if (outcome.is_survived)
            salvage_note_failure(&engine->salvage, err);
        if (is_planned ? outcome.is_survived && wait_out(engine, err)
                       : outwaits(engine, was_up, err))
            continue;
        if (!(is_planned ? outcome.wants_restart : err->kind == ERROR_TRANSIENT))
            return ok;
        process_delay_stops(false);
        if (process_is_asked_to_stop())
            return true;
        if (outcome.renewed_file.server[0])
            engine->planning.renewed_file = outcome.renewed_file;
        if (engine->next)
            continue;

        /* A service waits for ever for a server that it once reached, but not on one that is up
         * and will not send. */
        bool waits_for_ever = was_up && !options->is_finite && !is_planned;

        failures = outcome.has_streamed ? 0 : failures + 1;
        if (!waits_for_ever && failures > options->pipeline->source.connect_retries + is_planned)
            return false;
        log_warning("%s; %s", err->message, is_planned ? "starting again" : "trying again");
        clock_sleep_ms(failures > 0 ? back_off_ms(failures) : 0);
    }
}

static bool run_recorded(struct engine *engine, bool *is_stuck, struct error *err)
{
    engine->conductor.recorder = recorder_start(engine->state);

    bool ok = run_sessions(engine, is_stuck, err);

    recorder_stop(engine->conductor.recorder,
                  ok && engine->conductor.is_finite && !process_is_asked_to_stop(),
                  ok ? NULL : err);
    return ok;
}

static bool take_state_folder(struct engine *engine, struct error *err)
{
    const char *folder = engine->conductor.pipeline->state_dir;
    bool is_standby = engine->options->standby;
    bool waits = is_standby && state_is_locked(folder);

    if (waits)
        log_info("standing by until the running engine ends");
    /* Another standby may be quicker. */
    for (;; clock_sleep_ms(STANDBY_POLL_MS)) {
        if (is_standby && state_is_locked(folder))
            continue;
        if (state_open(folder, &engine->state, err))
            break;
        if (!(is_standby && state_is_locked(folder)) && !outwaits(engine, false, err))
            return false;
    }
    /* The engine before us may have been given more tables meanwhile. */
    if (waits && engine->options->pipeline_path)
        read_again(engine);
    while (!requests_open(folder, &engine->conductor.requests, err)) {
        if (!outwaits(engine, false, err))
            return false;
    }
    return true;
}

bool engine_run(const struct pipeline *pipeline, const struct engine_options *options,
                struct error *err)
{
    static struct engine engine;
    bool is_stuck = false;

    engine = (struct engine){
        .options = options,
        .conductor = {.pipeline = pipeline,
                      .controls = &engine.controls,
                      .is_finite = options->until_caught_up ||
                                   pipeline->source.startup.mode == STARTUP_SNAPSHOT,
                      .has_new_pipeline = has_new_pipeline,
                      .survives = survives,
                      .context = &engine},
        .planning = {.only_tables = options->only_tables, .adopt = options->adopt},
        .controls = {.rows_per_second = pipeline->source.rows_per_second,
                     .salvage = &engine.salvage}};
    process_set_up(options->stop_status);
    if (options->pipeline_path)
        process_catch_hang_ups();

    bool ok = take_state_folder(&engine, err) && run_recorded(&engine, &is_stuck, err);

    requests_free(engine.conductor.requests);
    state_free(engine.state);
    salvage_free(&engine.salvage);
    discard(&engine.next);
    if (!is_stuck)
        discard(&engine.current);
    return ok;
}
