#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/crew.h"

#define HANDS 3

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void test_check_contains(const char *file, int line, const char *text, const char *part)
{
    if (!strstr(text, part))
        test_fail(file, line, "\"%s\" lacks \"%s\"", text, part);
}

uint64_t test_random(uint64_t *seed)
{
    uint128 product = (uint128)(*seed += 0x9e3779b97f4a7c15) * 0xd1342543de82ef95;
    uint64_t mixed = (uint64_t)(product >> 64) ^ (uint64_t)product;

    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 ^ mixed >> 32;
}

uint64_t test_random_below(uint64_t *seed, uint64_t bound)
{
    return (uint64_t)((uint128)test_random(seed) * bound >> 64);
}

int test_folder_setup(void **state)
{
    const char *parent = getenv("TMPDIR");

    crew_set_size(HANDS); /* As in the programs that write files. */
    *state = xasprintf("%s/cdclake-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

int test_folder_teardown(void **state)
{
    int status = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return status;
}
