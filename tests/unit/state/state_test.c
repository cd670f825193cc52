#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/metrics/recorder.h"
#include "support/test.h"

static struct saved_state read_state(const char *folder)
{
    struct saved_state seen;
    struct error err;

    assert_ok(saved_state_read(folder, NULL, &seen, &err));
    return seen;
}

static struct state *open_state(const char *folder)
{
    struct state *state = NULL;
    struct error err;

    assert_ok(state_open(folder, &state, &err));
    return state;
}

static void one_engine_holds_the_folder_and_others_read_it(void **folder)
{
    struct stretch map[] = {{STRETCH_DONE, 7}, {STRETCH_UNREAD, UINT64_MAX}};
    struct saved_table tables[] = {
        {"d'b", "t\"", "old", {.waiting_since_ms = 1}},
        {"d'b", "t\"", "new", {.rows_per_second = 1.5, .load_map = map, .stretch_count = 2}},
        {"a", "z", "other", {.waiting_since_ms = 5}}};
    struct job job = {"d.t", "merge", 1, 2, 3};
    struct saved_state news = {.activity = {.saved_at_ms = 12, .lag_ms = 34, .binlog_file = "b.1"},
                               .tables = tables,
                               .table_count = 3,
                               .jobs = &job,
                               .job_count = 1};
    struct state *state = open_state(*folder), *second = NULL;
    struct error err;

    assert_fails(state_open(*folder, &second, &err), "already running");
    assert_ok(state_save(state, &news, false, &err));

    struct saved_state seen = read_state(*folder);

    assert_true(seen.is_running);
    assert_int_equal(seen.activity.lag_ms, 34);
    assert_string_equal(seen.activity.binlog_file, "b.1");
    assert_int_equal(seen.table_count, 2);
    assert_int_equal(seen.tables[0].activity.waiting_since_ms, 5);
    assert_string_equal(seen.tables[1].database, "d'b");
    assert_string_equal(seen.tables[1].progress, "new");
    assert_true(seen.tables[1].activity.rows_per_second == 1.5);
    assert_int_equal(seen.tables[1].activity.stretch_count, 2);
    assert_int_equal(seen.tables[1].activity.load_map[0].state, STRETCH_DONE);
    assert_int_equal(seen.tables[1].activity.load_map[1].rows, UINT64_MAX);
    assert_int_equal(seen.jobs[0].bytes_total, 3);
    saved_state_free(&seen);

    news.table_count = 1;
    news.job_count = 0;
    assert_ok(state_save(state, &news, true, &err));
    state_free(state);
    seen = read_state(*folder);
    assert_false(seen.is_running);
    assert_int_equal(seen.table_count, 1);
    assert_int_equal(seen.job_count, 0);
    saved_state_free(&seen);
}

static void a_damaged_database_is_replaced(void **folder)
{
    char *path = xasprintf("%s/state.db", (char *)*folder);
    FILE *file = fopen(path, "w");
    struct error err;

    assert_non_null(file);
    fprintf(file, "%5000s", "no database");
    fclose(file);

    struct saved_state seen = read_state(*folder);
    struct state *state = open_state(*folder);

    assert_int_equal(seen.table_count, 0);
    assert_ok(state_save(state, &seen, false, &err));
    state_free(state);
    free(path);
}

static void a_database_of_the_first_release_is_read_and_taken_over(void **folder)
{
    char *path = xasprintf("%s/state.db", (char *)*folder);
    struct engine_event event = {1, false, "started"};
    sqlite3 *db;
    struct error err;

    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(db,
                     "PRAGMA user_version = 1;"
                     "CREATE TABLE engine (id INTEGER PRIMARY KEY, saved_at_ms, lag_ms);"
                     "CREATE TABLE progress (database_name TEXT, table_name TEXT, json TEXT,"
                     "  PRIMARY KEY (database_name, table_name));"
                     "INSERT INTO engine VALUES (1, 12, 34);"
                     "INSERT INTO progress VALUES ('d', 't', '{}')",
                     NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(db);

    struct saved_state seen = read_state(*folder);

    assert_int_equal(seen.activity.lag_ms, 34);
    assert_int_equal(seen.table_count, 1);
    assert_string_equal(seen.tables[0].progress, "{}");
    saved_state_free(&seen);

    struct state *state = open_state(*folder);

    assert_ok(
        state_save(state, &(struct saved_state){.events = &event, .event_count = 1}, false, &err));
    state_free(state);
    seen = read_state(*folder);
    assert_int_equal(seen.event_count, 1);
    saved_state_free(&seen);
    free(path);
}

/* Gives the size of the file after a span of history that ends then. */
static off_t save_history(const char *folder, int64_t end_ms)
{
    struct state *state = open_state(folder);
    char *path = xasprintf("%s/state.db", folder);
    struct saved_state news = {0};
    struct stat info;
    struct error err;

    for (int64_t at_ms = end_ms - HISTORY_SPAN_MS; at_ms <= end_ms; at_ms += HISTORY_STEP_MS) {
        *ARRAY_PUSH(news.history.samples, news.history.count) =
            (struct metric_sample){at_ms, {[METRIC_LAG_MS] = (double)at_ms}};
        *ARRAY_PUSH(news.events, news.event_count) =
            (struct engine_event){.at_ms = at_ms, .text = xstrdup("something happened")};
    }
    assert_ok(state_save(state, &news, false, &err));
    assert_int_equal(stat(path, &info), 0);
    saved_state_free(&news);
    state_free(state);
    free(path);
    return info.st_size;
}

static void two_days_outlast_restarts_in_bounded_space(void **folder)
{
    int64_t now_ms = clock_wall_ms();

    save_history(*folder, now_ms - 3 * HISTORY_SPAN_MS);

    off_t settled = save_history(*folder, now_ms - 2 * HISTORY_SPAN_MS);

    save_history(*folder, now_ms - HISTORY_SPAN_MS);
    assert_in_range(save_history(*folder, now_ms), 0,
                    MIN(settled + settled / 20, (off_t)(3 * MIB)));
    state_free(open_state(*folder));

    struct saved_state seen = read_state(*folder), again;
    size_t steps = HISTORY_SPAN_MS / HISTORY_STEP_MS;
    struct error err;

    assert_int_equal(seen.event_count, KEPT_EVENTS);
    assert_int_equal(seen.events[KEPT_EVENTS - 1].at_ms, now_ms);
    assert_in_range(seen.history.count, steps - 10, steps);
    assert_ok(saved_state_read(*folder, &seen, &again, &err));
    assert_in_range(again.history.count, steps - 10, steps);
    assert_true(again.history.samples[again.history.count - 1].values[METRIC_LAG_MS] ==
                (double)now_ms);
    saved_state_free(&again);
    saved_state_free(&seen);
}

static void the_history_has_mean_rates_and_the_highest_lag(void **folder)
{
    int64_t step_start_ms = (clock_wall_ms() / HISTORY_STEP_MS - 2) * HISTORY_STEP_MS;
    struct state *state = open_state(*folder);
    struct recorder *recorder = recorder_start(state);
    const double figures[] = {10, 50, 30};

    for (int64_t i = 0; i < 3; i++) {
        struct saved_state news = {0};

        *ARRAY_PUSH(news.recent.samples, news.recent.count) = (struct metric_sample){
            step_start_ms + i * RECENT_STEP_MS,
            {[METRIC_ROWS_PER_SECOND] = figures[i], [METRIC_LAG_MS] = figures[i]}};
        recorder_take(recorder, &news, false);
    }
    log_progress("half way");
    log_warning("mind %d", 1);
    recorder_stop(recorder, true, &(struct error){.message = "the end"});
    state_free(state);

    struct saved_state seen = read_state(*folder);

    assert_true(seen.activity.has_finished);
    assert_int_equal(seen.recent.count, 3);
    assert_int_equal(seen.history.count, 1);
    assert_true(seen.history.samples[0].values[METRIC_ROWS_PER_SECOND] == 30);
    assert_true(seen.history.samples[0].values[METRIC_LAG_MS] == 50);
    assert_true(seen.history.samples[0].values[METRIC_MEMORY_BYTES] > (double)MIB);
    assert_int_equal(seen.event_count, 2);
    assert_string_equal(seen.events[0].text, "mind 1");
    assert_string_equal(seen.events[1].text, "the end");
    saved_state_free(&seen);
}

/* The engine's own connection has parsed the schema long ago, and would write on. */
static void a_schema_that_is_damaged_while_it_is_open_is_noticed(void **folder)
{
    static const char *const places[] = {"lag_ms)", "activityactivity", "(label"};
    char *path = xasprintf("%s/" STATE_DATABASE_FILE, (const char *)*folder);
    struct saved_state news = {.activity.lag_ms = 34};
    struct state *state = open_state(*folder);
    struct error err;

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char page[4096];

        assert_ok(state_save(state, &news, true, &err));
        assert_false(state_close_if_lost(state));
        clock_sleep_ms(20); /* File times are coarse. */

        FILE *file = fopen(path, "r+e");

        assert_int_equal(fread(page, 1, sizeof page, file), sizeof page);

        const char *place = memmem(page, sizeof page, places[i], strlen(places[i]));

        assert_non_null(place);
        fseek(file, place - page, SEEK_SET);
        fputc('x', file);
        fclose(file);
        assert_true(state_close_if_lost(state));
    }
    state_free(state);
    free(path);
}

#define IN_NEW_FOLDER(test)                                                                        \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(one_engine_holds_the_folder_and_others_read_it),
        IN_NEW_FOLDER(a_damaged_database_is_replaced),
        IN_NEW_FOLDER(a_schema_that_is_damaged_while_it_is_open_is_noticed),
        IN_NEW_FOLDER(a_database_of_the_first_release_is_read_and_taken_over),
        IN_NEW_FOLDER(two_days_outlast_restarts_in_bounded_space),
        IN_NEW_FOLDER(the_history_has_mean_rates_and_the_highest_lag),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
