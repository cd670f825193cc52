#include "engine/load/kept_values.h"

#include <signal.h>
#include <sys/resource.h>

#include "support/test.h"

#define ROWS 8
#define VALUE_BYTES MIB /* Together more than SQLite caches. */

static void a_disk_that_takes_no_more_is_an_outage(void **state)
{
    struct fill fills[] = {{.kind = FILL_FIELD}, {.kind = FILL_NULL}};
    struct shape shape = {.fills = fills};
    struct kept_values *kept;
    struct rlimit usual;
    struct batch rows;
    struct error err;

    schema_add_field(&shape.lake, (struct field){.id = 1, .name = "id", .type = {.id = TYPE_LONG}});
    schema_add_field(
        &shape.lake,
        (struct field){.id = 2, .name = "dropped", .type = {.id = TYPE_BINARY}, .nullable = true});
    schema_add_key(&shape.lake, 0);
    assert_ok(kept_values_new(&shape.lake, &shape, *state, &kept, &err));
    batch_init(&rows, kept_values_schema(kept));
    batch_reserve(&rows, ROWS);
    for (; rows.count < ROWS; rows.count++) {
        struct column *dropped = &rows.columns[1];

        ((uint64_t *)rows.columns[0].values)[rows.count] = rows.count;
        dropped->nulls[rows.count] = 0;
        memset(buf_reserve(&dropped->bytes, VALUE_BYTES), 1, VALUE_BYTES);
        dropped->bytes.len += VALUE_BYTES;
        column_end_value(dropped, rows.count);
    }
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){VALUE_BYTES, usual.rlim_max});

    bool ok = kept_values_put(kept, &rows, &err);

    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(ok, "make room there");
    assert_int_equal(err.outage, OUTAGE_DISK);
    batch_free(&rows);
    kept_values_free(kept);
    schema_free(&shape.lake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_disk_that_takes_no_more_is_an_outage)};

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
