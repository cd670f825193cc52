#include "base/alloc.h"
#include "engine/stored/dossier.h"
#include "engine/stored/progress.h"
#include "support/damage.h"
#include "support/test.h"

#define DEFINITION(name)                                                                           \
    "\"database\":\"shop\",\"name\":\"" name "\",\"columns\":[{\"name\":\"id\",\"type\":\"int\","  \
    "\"nullable\":false}],\"hidden\":0,\"indexes\":[]"

/* As lakes hold them. Every release must go on reading these very texts. */
static const char stored_dossier[] = "{" DEFINITION(
    "t") ",\"history\":[{\"kind\":\"reload\",\"at_ms\":5,\"text\":\"why\",\"tag\":\"before\"}],"
         "\"shadows\":[{\"name\":\"_t_new\",\"tool\":1,\"created_at_ms\":7,\"instant\":true,"
         "\"definition\":{" DEFINITION("_t_new") "},\"lineage\":[[-1,2,\"37\"]]}]}";
static const char stored_progress[] =
    "{\"version\":1,\"pipeline\":\"shop\",\"phase\":\"reloading\",\"rows_loaded\":0,\"chunks\":0,"
    "\"largest_chunk\":0,\"changes\":0,\"zero_dates\":0,\"reload\":\"why\",\"dropped\":true,"
    "\"repairs\":{\"reloads\":2,\"reread_keys\":3,\"reread_reason\":\"image\",\"reread_at_ms\":4},"
    "\"dossier\":\"0000000000000001\",\"shadows\":[[9,\"fffffffffffffffe\"]]}";

static void the_stored_forms_read_and_write_back(void **state)
{
    struct progress progress;
    struct dossier dossier;
    struct error err;

    (void)state;
    assert_ok(progress_from_text(stored_progress, &progress, &err));
    assert_ok(dossier_from_text(stored_dossier, &progress, &dossier, &err));
    assert_int_equal(dossier.shadows[0].rows, 9);
    assert_true(dossier.shadows[0].digest == UINT64_MAX - 1);
    assert_string_equal(buf_text(&dossier.shadows[0].alteration.columns[0].constant), "7");
    assert_false(dossier_belongs_to(&dossier, stored_dossier, &progress));

    char *progress_text = progress_to_text(&progress);
    char *dossier_text = dossier_to_text(&dossier);

    assert_string_equal(progress_text, stored_progress);
    assert_string_equal(dossier_text, stored_dossier);
    progress.dossier_hash = dossier_hash(dossier_text);
    assert_true(dossier_belongs_to(&dossier, stored_dossier, &progress));
    free(progress_text);
    free(dossier_text);
    dossier_free(&dossier);
    progress_free(&progress);
}

static void the_history_keeps_the_newest_entries(void **state)
{
    struct history history = {0};

    (void)state;
    for (int i = 0; i < 3 * HISTORY_LENGTH; i++)
        history_add(&history, i % 2 ? HAPPENING_DROP : HAPPENING_TRUNCATE,
                    i == 2 * HISTORY_LENGTH ? "first" : "", NULL);
    history_take_back(&history, HAPPENING_TRUNCATE);
    assert_int_equal(history.count, HISTORY_LENGTH);
    history_take_back(&history, HAPPENING_DROP);
    assert_int_equal(history.count, HISTORY_LENGTH - 1);
    assert_string_equal(history.items[0].text, "first");
    history_free(&history);
}

static void a_damaged_dossier_blocks_its_table(void **state)
{
    struct progress progress = {0};
    struct dossier dossier;
    struct error err;
    uint64_t seed = 11;

    (void)state;
    for (int round = 0; round < 10000; round++) {
        struct buf text = damaged_copy(span_of_text(stored_dossier), &seed);

        if (dossier_from_text(buf_text(&text), &progress, &dossier, &err))
            dossier_free(&dossier);
        else
            assert_int_equal(err.kind, ERROR_TABLE);
        buf_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_forms_read_and_write_back),
        cmocka_unit_test(the_history_keeps_the_newest_entries),
        cmocka_unit_test(a_damaged_dossier_blocks_its_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
