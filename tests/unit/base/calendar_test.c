#include <time.h>

#include "base/calendar.h"
#include "support/test.h"

static void every_day_mysql_can_hold_agrees_with_libc(void **state)
{
    (void)state;
    for (int32_t days = -719528; days <= 2932896; days++) {
        time_t seconds = (time_t)days * 86400;
        struct tm expected;
        struct civil_date date = calendar_date(days);

        gmtime_r(&seconds, &expected);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(calendar_days(date), days);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_day_mysql_can_hold_agrees_with_libc)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
