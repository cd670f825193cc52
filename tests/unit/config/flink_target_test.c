/* Nothing here connects: the address is only read. */
#include "config/flink_target.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "support/test.h"

#define JOB_ID "0123456789abcdef0123456789abcdef"

static struct flink_target target;
static struct error err;

static bool read_given(struct flink_arguments given)
{
    flink_target_free(&target);
    return flink_target_read(&given, &target, &err);
}

static bool read_url(const char *url)
{
    return read_given((struct flink_arguments){.url = (char *)url});
}

static void addresses_are_taken_as_people_copy_them(void **state)
{
    static const char *const cases[][2] = {
        {"jm:8081", "http://jm:8081"},
        {" HTTPS://jm/ ", "https://jm"},
        {"http://[::1]:8081//", "http://[::1]:8081"},
        {"http://rm:8088/proxy/application_1_2/#/overview", "http://rm:8088/proxy/application_1_2"},
        {"jm:8081/#/job/running/" JOB_ID "/overview", "http://jm:8081"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(read_url(cases[i][0]));
        assert_string_equal(target.url, cases[i][1]);
        assert_null(target.user);
    }
    assert_string_equal(target.job, JOB_ID);
}

static void the_account_leaves_the_address(void **state)
{
    char argument[] = "https://ann:h/u#s@h+%25@jm:8081/x";

    (void)state;
    assert_ok(read_url(argument));
    assert_string_equal(target.url, "https://jm:8081/x");
    assert_string_equal(target.user, "ann");
    assert_string_equal(target.password, "h/u#s@h+%");
    flink_url_wipe(argument);
    assert_memory_equal(argument, (char[sizeof argument]){"https://jm:8081/x"}, sizeof argument);
    setenv("FLINK_PASSWORD", "%41", 1);
    setenv("THE_HOST", "jm", 1);
    assert_ok(read_url("ann@${env:THE_HOST}"));
    assert_string_equal(target.password, "%41");
    assert_string_equal(target.url, "http://jm");
}

static void what_is_no_address_is_refused_and_not_repeated(void **state)
{
    static const char *const urls[] = {
        "ftp://ann:hush@jm", "http://ann:hush", "ann:hush@", "/hush", "http://jm?token=hush",
        "http://",           "[hush",           "jm hush",   "#"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        assert_fails(read_url(urls[i]), "Flink's web interface");
        assert_null(strstr(err.message, "hush"));
    }
    assert_fails(read_given((struct flink_arguments){.job = "x"}), "need --flink URL");
    assert_fails(read_given((struct flink_arguments){.url = "jm", .ca_file = "x"}), "https://");
    assert_fails(read_given((struct flink_arguments){.url = "https://jm", .ca_file = "/no/such"}),
                 "cannot read /no/such");
    assert_fails(read_given((struct flink_arguments){.url = "jm", .log_limit = "big"}), "a size");
    flink_target_free(&target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_taken_as_people_copy_them),
        cmocka_unit_test(the_account_leaves_the_address),
        cmocka_unit_test(what_is_no_address_is_refused_and_not_repeated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
