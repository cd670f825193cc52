/* support/test.h - cmocka, and what most unit tests need besides. */
#ifndef CDCLAKE_TESTS_SUPPORT_TEST_H
#define CDCLAKE_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Unlike cmocka's own, this is known not to return, which the analyser needs. */
_Noreturn void test_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
void test_check_contains(const char *file, int line, const char *text, const char *part);

/* For a call that takes `&err`: it must succeed, or must fail with `part` in its message. */
#define assert_ok(call) ((call) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", err.message))
#define assert_fails(call, part)                                                                   \
    ((call) ? test_fail(__FILE__, __LINE__, "%s did not fail", #call)                              \
            : assert_contains(err.message, part))
#define assert_contains(text, part) test_check_contains(__FILE__, __LINE__, text, part)

/* A seeded generator: the same seed gives the same numbers everywhere. */
uint64_t test_random(uint64_t *seed);
uint64_t test_random_below(uint64_t *seed, uint64_t bound);

/* cmocka fixtures: the state is the path of a new, empty folder. */
int test_folder_setup(void **state);
int test_folder_teardown(void **state);

#endif
