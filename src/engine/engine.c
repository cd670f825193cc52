#include "engine/engine.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/conductor.h"
#include "engine/process.h"
#include "engine/session.h"

static bool check_none_blocked(const struct plan *plan, struct error *err)
{
    const struct planned_table *first = NULL;
    size_t count = 0;

    for (size_t i = plan->table_count; i-- > 0;) {
        if (plan->tables[i].progress.blocked_reason) {
            first = &plan->tables[i];
            count++;
        }
    }
    if (count > 1)
        return error_set(err, ERROR_FAILED,
                         "%s and %zu more of %zu tables are blocked; `cdclake status` says why",
                         first->label, count - 1, plan->table_count);
    return !first || error_set(err, ERROR_FAILED, "%s is blocked: %s", first->label,
                               first->progress.blocked_reason);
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
}

static bool run_sessions(const struct conductor_options *options, struct error *err)
{
    bool was_up = false;

    for (int failures = 0;;) {
        struct session_outcome outcome = {0};
        /* Static, so that a stuck thread can use it until the process ends. */
        static struct plan plan;
        bool is_planned = plan_make(options->pipeline, false, &plan, err);
        bool ok = is_planned;

        if (is_planned) {
            log_source(options->pipeline, &plan);
            was_up = true;
            process_delay_stops(true);
            ok = conduct_session(options, &plan, &outcome, err) &&
                 (outcome.wants_restart || check_none_blocked(&plan, err));
        }
        if (outcome.is_stuck)
            return ok;
        plan_free(&plan);
        if (!(is_planned ? outcome.wants_restart : err->kind == ERROR_TRANSIENT))
            return ok;
        process_delay_stops(false);
        if (process_is_asked_to_stop())
            return true;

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

bool engine_run(const struct pipeline *pipeline, const struct engine_options *wishes,
                struct error *err)
{
    struct conductor_options options = {
        .pipeline = pipeline,
        .is_finite = wishes->until_caught_up || pipeline->source.startup.mode == STARTUP_SNAPSHOT};

    process_set_up(0);

    bool ok = state_open(pipeline->state_dir, &options.state, err) && run_sessions(&options, err);

    state_free(options.state);
    return ok;
}
