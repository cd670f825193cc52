/* Keys and frames, on a pipeline that was recorded for two days and had a bad night. */
#include "support/test.h"

#include <locale.h>
#include <time.h>

#include "base/alloc.h"
#include "observe/collect/parts.h"
#include "tui/frame.h"

#define HOUR_MS INT64_C(3600000)
#define NOW_MS (INT64_C(1800000000000) + 123000) /* January 15th, 08:02:03 UTC. */
#define TABLE_COUNT 40

static struct pipeline pipeline = {.name = "night", .checkpoint_interval_ms = 60000};
static struct metric_sample history[HISTORY_SPAN_MS / HISTORY_STEP_MS];
static struct engine_event events[] = {{NOW_MS - 6 * HOUR_MS, true, "lost the connection"},
                                       {NOW_MS - HOUR_MS, false, "streaming again"}};
static struct engine_facts engine = {.events = events, .event_count = COUNT_OF(events)};
static struct binlog_file files[] = {
    {"binlog.000007", 5000, NOW_MS - 9 * HOUR_MS, NOW_MS - HOUR_MS},
    {"binlog.000008", 700, NOW_MS - HOUR_MS, 0}};
static struct source_facts source = {.files = files,
                                     .file_count = COUNT_OF(files),
                                     .retention_setting = RETENTION_IN_SECONDS,
                                     .retention_ms = 30 * HOUR_MS};
static struct file_group groups[] = {{.partition = "day=\033[2J",
                                      .bucket = 0,
                                      .bytes = 3 * GIB,
                                      .sorted_runs = 9,
                                      .files_by_size = {4, 0, 1}},
                                     {.partition = "day=\033[2J", .bucket = 1}};
static struct table_advice advice = {.chunks = {.key = "id",
                                                .path = SPLIT_EVEN,
                                                .has_factor = true,
                                                .factor = 1e19,
                                                .by_size = {9, 1},
                                                .profile_count = 3},
                                     .density = {5, 0, 1},
                                     .density_count = 3};
static struct stretch load_map[] = {
    {STRETCH_DONE, 10}, {STRETCH_READING, 0}, {STRETCH_UNREAD, UINT64_MAX}};
static struct live_table live = {
    .activity = {.load_map = load_map, .stretch_count = COUNT_OF(load_map)}};
static struct lake_table lakes[TABLE_COUNT];

static struct model model;
static struct view view;
static struct canvas canvas;
static struct buf shown;

/* No engine ran from 01:00 to 02:00, and the lag then fell from 90 minutes until 03:00. */
static void record_two_days(void)
{
    int64_t one_o_clock = NOW_MS - NOW_MS % HOUR_MS - 7 * HOUR_MS;

    engine.history = (struct metric_series){history, 0};
    for (size_t i = 0; i < COUNT_OF(history); i++) {
        int64_t at_ms = NOW_MS - NOW_MS % HISTORY_STEP_MS -
                        (int64_t)(COUNT_OF(history) - 1 - i) * HISTORY_STEP_MS;
        int64_t left_ms = one_o_clock + 2 * HOUR_MS - at_ms;
        struct metric_sample sample = {.at_ms = at_ms};

        sample.values[METRIC_CHANGES_PER_SECOND] = 250;
        sample.values[METRIC_LAG_MS] =
            left_ms > 0 && left_ms <= HOUR_MS ? 1.5 * (double)left_ms : 0;
        if (left_ms <= HOUR_MS || left_ms >= 2 * HOUR_MS)
            history[engine.history.count++] = sample;
    }
}

/* Tables grow with their numbers. Every third has each of the lake, the advice and a load. */
static struct facts *make_facts(size_t first_table)
{
    struct facts *facts = xcalloc(1, sizeof *facts);

    *facts =
        (struct facts){.now_ms = NOW_MS,
                       .pipeline = &pipeline,
                       .pipeline_path = "night.yaml",
                       .lake_argument = xstrdup("night.yaml"),
                       .source = &source,
                       .engine = &engine,
                       .condition = ENGINE_DOWN,
                       .file_loss_in_ms = xcalloc(COUNT_OF(files), sizeof(int64_t)),
                       .needed = {.kind = STANDING_RETAINED, .offset = 900, .bytes_behind = 4800},
                       .holdings = xcalloc(1, sizeof *facts->holdings)};
    for (enum part_id id = 0; id < PART_ADVICE; id++)
        facts->parts[id] = (struct part){.is_wanted = true, .collected_at_ms = NOW_MS};
    for (size_t i = first_table; i < TABLE_COUNT; i++) {
        *ARRAY_PUSH(facts->tables, facts->table_count) =
            (struct table_facts){.database = "db",
                                 .name = "t",
                                 .label = xasprintf(i == 21 ? "db.订单%zu" : "db.t%zu", i),
                                 .phase = "streaming",
                                 .lake = i % 3 == 0 ? &lakes[i] : NULL,
                                 .advice = i % 3 == 1 ? &advice : NULL,
                                 .live = i % 3 == 2 ? &live : NULL,
                                 .load_share = i % 3 == 2 ? 0.5 : -1,
                                 .change = {.shadow = i == 5 ? "_t5_gho" : NULL}};
    }
    return facts;
}

static const char *draw(int width, int height)
{
    frame_draw(&view, &model, canvas_begin(&canvas, width, height));
    shown.len = 0;
    canvas_append_text(&canvas, &shown);
    return buf_text(&shown);
}

static const char *press(const char *keys)
{
    for (draw(80, 24); *keys; draw(80, 24))
        view_press(&view, &model, &canvas, (struct press){.key = *keys++});
    return buf_text(&shown);
}

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        lakes[i] =
            (struct lake_table){.format = i % 2 ? SINK_PAIMON : SINK_ICEBERG,
                                .stats = {.bytes = i * MIB},
                                .is_inspected = true,
                                .inspection = {.has_key = true,
                                               .bucket_count = 2,
                                               .groups = groups,
                                               .group_count = i < 30 ? 0 : COUNT_OF(groups)}};
        lake_layout_sum_up(&lakes[i].inspection, &lakes[i].layout);
    }
    record_two_days();
    model_renew(&model, make_facts(0));
    view = (struct view){0};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        lake_layout_free(&lakes[i].layout);
    model_free(&model);
    view_free(&view);
    canvas_free(&canvas);
    buf_free(&shown);
    return 0;
}

static void every_topic_names_rules_that_exist(void **state)
{
    (void)state;
    for (enum topic topic = TOPIC_ANY + 1; topic < TOPIC_COUNT; topic++) {
        assert_non_null(topic_rule(topic, 0));
        for (size_t i = 0; topic_rule(topic, i); i++) {
            if (rule_find(topic_rule(topic, i)) == rule_count())
                fail_msg("there is no rule %s", topic_rule(topic, i));
        }
    }
}

static void the_selection_follows_its_table(void **state)
{
    (void)state;
    assert_contains(press("s"
                          "s"
                          "g"
                          "jjjjjjjjj"),
                    "▸✔ db.t9 ");
    model_renew(&model, make_facts(4));
    assert_contains(press(""), "▸✔ db.t9 ");
    assert_contains(press("S"), "▸✔ db.t9 ");
    assert_contains(press("2"), "▸db.t9 ");
    assert_contains(press("R"), "Resync db.t9?");
    assert_contains(press("\n"), "Resync db.t9?");
    assert_null(strstr(press("n"), "Resync"));
    assert_int_equal(view.errands.count, 0);
}

static void unknown_figures_sort_last_either_way(void **state)
{
    (void)state;
    press("s");
    while (!strstr(press("s"), "▾SIZE"))
        assert_int_not_equal(view.lists[SCREEN_OVERVIEW].sort_column, 0);
    press("g");
    assert_string_equal(view.lists[SCREEN_OVERVIEW].table, "db.t39");
    press("Sg");
    assert_string_equal(view.lists[SCREEN_OVERVIEW].table, "db.t0");
}

static void the_filter_ignores_case_and_escape_clears_it(void **state)
{
    (void)state;
    press("/T3\n");
    assert_int_equal(view.lists[SCREEN_OVERVIEW].count, 11);
    assert_contains(press("/x\n"), "Nothing matches");
    assert_contains(press("R"), "Select a table first");
    press("\033");
    assert_int_equal(view.lists[SCREEN_OVERVIEW].count, TABLE_COUNT);
}

static void brackets_step_through_the_night(void **state)
{
    (void)state;
    assert_contains(press("["), "HISTORY Jan 15 08:00");
    assert_contains(press("z[[[[["), "HISTORY Jan 15 03:00");
    assert_contains(press("zz[[["), "At Jan 15 02:30");
    assert_contains(buf_text(&shown), "Lag                45m00s");
    assert_contains(buf_text(&shown), "peak 1h30m");
    assert_contains(buf_text(&shown), "lost the connection");
    assert_null(strstr(buf_text(&shown), "streaming again"));
    assert_contains(press("[[[[[["), "No engine ran then");
    assert_contains(press("zz[[[[[[["), "Nothing earlier is recorded");
    assert_contains(press("["), "HISTORY Jan 13 16:00");
    assert_null(strstr(press("]]]]]]"), "HISTORY"));
}

static void a_coarse_sample_hides_no_fine_one(void **state)
{
    struct metric_sample fine[] = {{NOW_MS - 9000, {0, 7}}, {NOW_MS - 8000, {0, 9}}};
    double points[TRACE_POINTS];

    (void)state;
    engine.recent = (struct metric_series){fine, COUNT_OF(fine)};
    assert_true(series_peak(period_trace((struct period){NOW_MS - 20000, NOW_MS, false},
                                         model.facts, METRIC_CHANGES_PER_SECOND, points)) == 9);
    engine.recent.count = 0;
}

static void running_jobs_and_a_slow_catch_up_are_shown(void **state)
{
    static struct job job = {"db.t3", "merging 12 files", NOW_MS - 65000, MIB, 4 * MIB};

    (void)state;
    engine.is_running = true;
    engine.jobs = &job;
    engine.job_count = 1;
    model.facts->catch_up_ms = 150000;
    assert_contains(press("4"), "db.t3 merging 12 files");
    assert_contains(buf_text(&shown), "25% ■■····  1m05s");
    assert_contains(press("5"), "2m30s │");
    model.facts->catch_up_ms = TIME_NEVER;
    assert_contains(press(""), "never │");
    engine.is_running = false;
    engine.job_count = 0;
}

static enum ink ink_of_first_gauge(void)
{
    const struct canvas_cell *cell = canvas.cells;

    assert_contains(buf_text(&shown), "■");
    while (cell->text[0] != U'■')
        cell++;
    return cell->ink;
}

static void sorted_runs_turn_red_when_their_finding_does(void **state)
{
    (void)state;
    lakes[33].inspection.compaction_trigger = 5;
    press("4/t33\n");
    for (uint32_t stop = 8; stop <= 10; stop++) {
        lakes[33].inspection.stop_trigger = stop;
        model_renew(&model, make_facts(0));
        press("");
        assert_int_equal(ink_of_first_gauge(),
                         model_ink(&model, &model.facts->tables[33], TOPIC_SORTED_RUNS, INK_GOOD));
    }
}

static void a_printed_screen_has_every_row(void **state)
{
    (void)state;
    for (view.screen = 0; view.screen <= SCREEN_SCHEMA; view.screen++) {
        shown.len = 0;
        frame_append_text(&view, &model, &canvas, 80, 24, &shown);
        assert_contains(buf_text(&shown),
                        view.screen == SCREEN_BINLOG ? "binlog.000007  " : "db.t38 ");
    }
}

static void any_keys_at_any_size_give_a_clean_frame(void **state)
{
    static const char letters[] = "1234567l\n\n\n\033\033jjjjkJKgGsS<>[[]z/ ?\t\177a";
    uint64_t seed = 11;

    (void)state;
    view.no_actions_because = "Actions are off.";
    for (int round = 0; round < 2500; round++) {
        int width = 1 + (int)test_random_below(&seed, round % 2 ? 220 : 100);
        int height = 1 + (int)test_random_below(&seed, round % 2 ? 70 : 30), lines = 0;
        struct press key = {.key = round % 5 == 0
                                       ? PRESS_CLICK
                                       : letters[test_random_below(&seed, sizeof letters - 1)],
                            .x = (int)test_random_below(&seed, (uint64_t)width),
                            .y = (int)test_random_below(&seed, (uint64_t)height)};

        canvas.is_ascii = round % 3 == 0;
        for (const uint8_t *byte = (const uint8_t *)draw(width, height); *byte; byte++) {
            lines += *byte == '\n';
            if (*byte != '\n' && (*byte < ' ' || (canvas.is_ascii && *byte > '~')))
                fail_msg("byte %d in round %d", *byte, round);
        }
        assert_int_equal(lines, height);
        view_press(&view, &model, &canvas, key);
    }
    canvas.is_ascii = false;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_topic_names_rules_that_exist),
        TEST(the_selection_follows_its_table),
        TEST(unknown_figures_sort_last_either_way),
        TEST(the_filter_ignores_case_and_escape_clears_it),
        TEST(brackets_step_through_the_night),
        TEST(a_coarse_sample_hides_no_fine_one),
        TEST(running_jobs_and_a_slow_catch_up_are_shown),
        TEST(sorted_runs_turn_red_when_their_finding_does),
        TEST(a_printed_screen_has_every_row),
        TEST(any_keys_at_any_size_give_a_clean_frame),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    setenv("TZ", "UTC", 1);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
