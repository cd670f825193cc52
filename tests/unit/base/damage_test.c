#include "base/damage.h"

#include <errno.h>

#include "support/test.h"

static void damage_outlasts_a_context_that_fills_the_message(void **state)
{
    struct error err;

    (void)state;
    assert_false(error_damaged(&err, "it fails its checksum"));
    damage_locate(&err, "shop", "orders");
    error_prefix(&err, "%2000s", "a long path");
    assert_true(err.is_damage);
    assert_true(damage_lies_in(&err, "shop", "orders"));
}

static void the_first_location_stands(void **state)
{
    struct error err;

    (void)state;
    assert_false(error_damaged(&err, "it is missing"));
    assert_false(damage_lies_in(&err, "a.b", "c"));
    damage_locate(&err, "a.b", "c");
    damage_locate(&err, "a", "b.c");
    assert_true(damage_lies_in(&err, "a.b", "c"));
    assert_false(damage_lies_in(&err, "a", "b.c"));
}

static void a_new_error_is_no_damage_whatever_it_quotes(void **state)
{
    struct error damage, err;

    (void)state;
    assert_false(error_damaged(&damage, "it is missing"));
    damage_locate(&damage, "shop", "orders");
    err = damage;
    error_format(&err, ERROR_TABLE, "the value '%s' does not fit", damage.message);
    damage_locate(&err, "shop", "orders");
    assert_false(err.is_damage || damage_lies_in(&err, "shop", "orders"));
    err = damage;
    errno = EIO;
    error_format_errno(&err, "cannot read it");
    assert_false(err.is_damage || damage_lies_in(&err, "shop", "orders"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_outlasts_a_context_that_fills_the_message),
        cmocka_unit_test(the_first_location_stands),
        cmocka_unit_test(a_new_error_is_no_damage_whatever_it_quotes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
