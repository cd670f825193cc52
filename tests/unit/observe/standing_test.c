/* Places in a binlog that is made up, for the cases that a real server is slow to show. */
#include <stdio.h>

#include "base/alloc.h"
#include "observe/collect/parts.h"
#include "observe/rules.h"
#include "support/test.h"

#define FILES 50
#define FILE_BYTES 1000
#define HOUR_MS INT64_C(3600000)
#define NOW_MS (1000 * HOUR_MS)

/* Each file covers an hour, and the newest was begun an hour ago. */
struct scene {
    struct place ends[FILES];
    struct binlog_file files[FILES];
    struct source_facts source;
    struct lake_table lake;
    struct table_facts table;
};

static int set_up(void **state)
{
    struct scene *scene = *state = xcalloc(1, sizeof *scene);

    for (int i = 0; i < FILES; i++) {
        scene->ends[i] = (struct place){.server = "one", .offset = FILE_BYTES};
        /* The numbers gain a digit on the way. */
        snprintf(scene->ends[i].file, sizeof scene->ends[i].file, "log.%06d", 999990 + i);
        scene->files[i] = (struct binlog_file){.name = scene->ends[i].file,
                                               .bytes = FILE_BYTES,
                                               .begun_at_ms = NOW_MS - (FILES - i) * HOUR_MS};
        if (i > 0)
            scene->files[i - 1].ended_at_ms = scene->files[i].begun_at_ms;
    }
    scene->source =
        (struct source_facts){.server.end = scene->ends[FILES - 1],
                              .retention_ms = 100 * HOUR_MS,
                              .retained = {.file_ends = scene->ends, .file_count = FILES},
                              .files = scene->files,
                              .file_count = FILES,
                              .binlog_bytes = (uint64_t)FILES * FILE_BYTES};
    return 0;
}

static int tear_down(void **state)
{
    free(*state);
    return 0;
}

static struct standing stand(struct scene *scene, size_t file, uint64_t offset)
{
    struct position position = {.place = scene->ends[file]};
    struct facts facts = {.now_ms = NOW_MS,
                          .parts[PART_SOURCE].collected_at_ms = NOW_MS,
                          .source = &scene->source,
                          .tables = &scene->table,
                          .table_count = 1};

    position.place.offset = offset;
    scene->table = (struct table_facts){.lake = &scene->lake, .position = &position};
    facts_place_in_binlog(&facts);
    free(scene->table.lost_because);
    free(facts.file_loss_in_ms);
    scene->table = (struct table_facts){0};
    return facts.needed;
}

static void a_file_goes_a_retention_after_its_end(void **state)
{
    for (size_t file = 0; file < FILES; file++) {
        struct standing standing = stand(*state, file, 300);

        assert_int_equal(standing.file, file);
        assert_int_equal(standing.bytes_behind, (FILES - file) * FILE_BYTES - 300);
        assert_int_equal(standing.loss_in_ms, (100 - (FILES - 1 - file)) * HOUR_MS);
    }
}

static void unread_headers_never_make_the_time_longer(void **state)
{
    struct scene *scene = *state;
    int64_t exact[FILES];
    uint64_t seed = 1;

    for (size_t file = 0; file < FILES; file++)
        exact[file] = stand(scene, file, 4).loss_in_ms;
    for (int round = 0; round < FILES; round++) {
        size_t unread = 1 + test_random_below(&seed, FILES - 1);

        scene->files[unread].begun_at_ms = scene->files[unread - 1].ended_at_ms = 0;
        for (size_t file = 0; file < FILES; file++)
            assert_in_range(stand(scene, file, 4).loss_in_ms, 50 * HOUR_MS, exact[file]);
    }
    scene->files[0].begun_at_ms = scene->files[0].ended_at_ms = 0;
    assert_int_equal(stand(scene, 0, 4).loss_in_ms, TIME_UNKNOWN);
}

static void a_limit_on_size_may_come_first(void **state)
{
    struct scene *scene = *state;

    scene->source.size_limit_bytes = (uint64_t)60 * FILE_BYTES;
    assert_int_equal(stand(scene, 0, 4).loss_in_ms, 51 * HOUR_MS);
    scene->source.write_bytes_per_second = 100;
    assert_int_equal(stand(scene, 0, 4).loss_in_ms, 100000);
    scene->source.retention_ms = TIME_NEVER;
    assert_int_equal(stand(scene, 10, 4).loss_in_ms, 200000);
}

/* The rule binlog-loss must fire for a table in the oldest file, with this in its fix. */
static void assert_fix_for_loss(struct scene *scene, const char *part)
{
    struct facts facts = {.pipeline = &(struct pipeline){0},
                          .parts = {[PART_SOURCE].is_wanted = true, [PART_LAKE].is_wanted = true},
                          .source = &scene->source,
                          .needed = stand(scene, 0, 4)};
    struct assessment assessment;

    assessment_init(&assessment, 0);
    assessment.outcomes[rule_find("binlog-loss")].is_chosen = true;
    assessment_run(&assessment, &facts);
    assert_int_equal(assessment.findings.count, 1);
    assert_contains(assessment.findings.items[0].fix, part);
    assessment_free(&assessment);
}

static void the_fix_raises_the_limit_that_comes_first(void **state)
{
    struct scene *scene = *state;

    scene->source.retention_setting = RETENTION_IN_SECONDS;
    scene->source.retention_ms = FILES * HOUR_MS;
    scene->source.size_limit_bytes = (uint64_t)60 * FILE_BYTES;
    assert_fix_for_loss(scene, RETENTION_IN_SECONDS);
    scene->source.write_bytes_per_second = 100;
    assert_fix_for_loss(scene, "binlog_space_limit");
}

static void a_commit_since_the_source_was_asked_is_not_beyond_its_binlog(void **state)
{
    struct scene *scene = *state;

    scene->lake.stats.committed_at_ms = NOW_MS + 1;
    assert_int_equal(stand(scene, FILES - 1, FILE_BYTES + 5).kind, STANDING_RETAINED);
    assert_int_equal(stand(scene, FILES - 1, FILE_BYTES + 5).bytes_behind, 0);
    scene->lake.stats.committed_at_ms = NOW_MS - HOUR_MS;
    assert_int_equal(stand(scene, FILES - 1, FILE_BYTES + 5).kind, STANDING_LOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_file_goes_a_retention_after_its_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(unread_headers_never_make_the_time_longer, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_limit_on_size_may_come_first, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_fix_raises_the_limit_that_comes_first, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_commit_since_the_source_was_asked_is_not_beyond_its_binlog, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
