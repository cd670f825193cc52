#include "base/checksum.h"

#include <zlib.h>

#include "base/alloc.h"
#include "support/test.h"

static void every_length_agrees_with_zlib(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (size_t len = 1; len < 1000; len++) {
        uint8_t *bytes = xmalloc(len); /* So that a read past either end is noticed. */

        for (size_t i = 0; i < len; i++)
            bytes[i] = (uint8_t)test_random(&seed);
        assert_int_equal(checksum_crc32((struct span){bytes, len}), crc32_z(0, bytes, len));
        free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_length_agrees_with_zlib)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
