#include <stdlib.h>

#include "engine/stored/progress.h"
#include "support/damage.h"
#include "support/test.h"

/* Format 1 as lakes hold it. Every release must go on reading this very text. */
static const char stored[] =
    "{\"version\":1,\"pipeline\":\"shop\",\"phase\":\"blocked\",\"reason\":\"why\","
    "\"binlog\":{\"server\":\"7\",\"file\":\"b.000002\",\"file_time\":9,\"offset\":4294967400},"
    "\"gtids\":\"0-7-15\","
    "\"defined_at\":{\"server\":\"7\",\"file\":\"b.000003\",\"file_time\":0,\"offset\":4},"
    "\"to_load\":{\"order\":{\"name\":\"PRIMARY\",\"parts\":[{\"column\":1,\"descending\":true,"
    "\"prefix\":false}]},\"ranges\":[{\"after\":[\"5\"],\"through\":[]}],\"rows_expected\":70},"
    "\"rows_loaded\":5,\"chunks\":2,\"largest_chunk\":3,\"changes\":11,\"zero_dates\":1}";

static void the_stored_form_reads_and_writes_back(void **state)
{
    struct progress progress;
    struct error err;

    (void)state;
    assert_ok(progress_from_text(stored, &progress, &err));
    assert_int_equal(progress.position.place.offset, 4294967400);
    assert_int_equal(progress.range_count, 1);
    assert_int_equal(progress.tally.changes, 11);

    char *text = progress_to_text(&progress);

    assert_string_equal(text, stored);
    free(text);
    progress_free(&progress);
}

static void a_commit_says_how_far_its_rows_may_be_ahead(void **state)
{
    struct progress progress, again;
    struct error err;

    (void)state;
    assert_ok(progress_from_text(stored, &progress, &err));
    assert_false(progress_is_ahead(&progress) || progress.owes_search);
    position_copy(&progress.ahead, &progress.position);
    progress.ahead.place.offset += 5;
    progress.owes_search = true;

    char *text = progress_to_text(&progress);

    assert_ok(progress_from_text(text, &again, &err));
    assert_true(progress_is_ahead(&again) && again.ahead.has_gtids && again.owes_search);
    assert_int_equal(again.ahead.place.offset, again.position.place.offset + 5);
    free(text);
    progress_free(&progress);
    progress_free(&again);
}

static void damaged_progress_blocks_its_table(void **state)
{
    struct progress progress;
    struct error err;
    uint64_t seed = 5;

    (void)state;
    assert_fails(progress_from_text("{\"version\":2}", &progress, &err), "newer cdclake");
    for (int round = 0; round < 10000; round++) {
        struct buf text = damaged_copy(span_of_text(stored), &seed);

        if (progress_from_text(buf_text(&text), &progress, &err))
            progress_free(&progress);
        else
            assert_int_equal(err.kind, ERROR_TABLE);
        buf_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_reads_and_writes_back),
        cmocka_unit_test(a_commit_says_how_far_its_rows_may_be_ahead),
        cmocka_unit_test(damaged_progress_blocks_its_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
