#include "store/local/syncer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "support/test.h"

#define MANY 200

static int add_file(struct syncer *syncer, const char *folder, int number)
{
    char *path = xasprintf("%s/%d", folder, number);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    assert_true(fd >= 0);
    syncer_add_file(syncer, fd, path);
    free(path);
    return fd;
}

static void it_holds_few_descriptors_and_none_after_a_wait(void **state)
{
    struct syncer *syncer = syncer_new();
    struct error err;
    int fds[MANY];

    for (int i = 0; i < MANY; i++)
        fds[i] = add_file(syncer, *state, i);
    syncer_add_folder(syncer, *state);
    syncer_add_folder(syncer, "/no/such/folder");
    assert_ok(syncer_wait(syncer, &err));
    for (int i = 0; i < MANY; i++) {
        assert_true(fds[i] < fds[0] + MANY / 2);
        assert_int_equal(fcntl(fds[i], F_GETFD), -1);
    }
    syncer_free(syncer);
}

static void one_failure_fails_every_later_wait(void **state)
{
    struct syncer *syncer = syncer_new();
    struct error err;
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    syncer_add_file(syncer, ends[1], "a pipe");
    for (int i = 0; i < MANY; i++)
        add_file(syncer, *state, i);
    assert_fails(syncer_wait(syncer, &err), "cannot write a pipe");
    add_file(syncer, *state, MANY);
    assert_fails(syncer_wait(syncer, &err), "cannot write a pipe");
    syncer_free(syncer);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_holds_few_descriptors_and_none_after_a_wait,
                                        test_folder_setup, test_folder_teardown),
        cmocka_unit_test_setup_teardown(one_failure_fails_every_later_wait, test_folder_setup,
                                        test_folder_teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
