#include "state/requests.h"

#include <sqlite3.h>
#include <stdio.h>

#include "base/alloc.h"
#include "support/test.h"

static struct error err;

static struct requests *open_side(const char *folder)
{
    struct requests *requests;

    assert_ok(requests_open(folder, &requests, &err));
    return requests;
}

static int64_t send_kind(struct requests *requests, enum request_kind kind)
{
    struct request request = {.kind = kind};

    assert_ok(requests_send(requests, &request, &err));
    return request.id;
}

/* 0 if none waits. */
static int64_t take_id(struct requests *requests)
{
    struct request request;
    int64_t id = requests_take(requests, &request) ? request.id : 0;

    request_free(&request);
    return id;
}

static void assert_stands(struct requests *requests, int64_t id, enum request_state expected,
                          const char *text)
{
    enum request_state state;
    struct buf answer = {0};

    assert_ok(requests_look_up(requests, id, &state, &answer, &err));
    assert_int_equal(state, expected);
    assert_string_equal(buf_text(&answer), text);
    buf_free(&answer);
}

static void a_request_arrives_whole_and_is_answered(void **state)
{
    struct requests *sender = open_side(*state);
    struct requests *engine = open_side(*state);
    struct request sent = {.kind = REQUEST_REREAD,
                           .database = "o'db",
                           .table = "t; --",
                           .number = INT64_MAX,
                           .keys = {(uint8_t *)"a\0b", 3, 3}};
    struct request taken;

    assert_int_equal(take_id(engine), 0);
    assert_ok(requests_send(sender, &sent, &err));
    assert_stands(sender, sent.id, REQUEST_WAITING, "");
    assert_true(requests_take(engine, &taken));
    assert_int_equal(taken.kind, REQUEST_REREAD);
    assert_string_equal(taken.database, sent.database);
    assert_string_equal(taken.table, sent.table);
    assert_int_equal(taken.number, INT64_MAX);
    assert_true(span_equal(buf_span(&taken.keys), buf_span(&sent.keys)));
    assert_stands(sender, sent.id, REQUEST_TAKEN, "");
    requests_answer(engine, taken.id, false, "no such table");
    assert_stands(sender, sent.id, REQUEST_FAILED, "no such table");
    request_free(&taken);
    requests_free(sender);
    requests_free(engine);
}

static void only_unanswered_requests_come_back(void **state)
{
    struct requests *requests = open_side(*state);
    int64_t answered = send_kind(requests, REQUEST_PAUSE);
    int64_t withdrawn = send_kind(requests, REQUEST_COMPACT);
    int64_t left = send_kind(requests, REQUEST_RESYNC);

    assert_true(requests_withdraw(requests, withdrawn));
    assert_int_equal(take_id(requests), answered);
    assert_int_equal(take_id(requests), left);
    assert_false(requests_withdraw(requests, left));
    requests_answer(requests, answered, true, "paused");
    requests_put_back(requests);
    assert_int_equal(take_id(requests), left);
    assert_int_equal(take_id(requests), 0);
    assert_stands(requests, answered, REQUEST_DONE, "paused");
    requests_free(requests);
}

static void an_old_pause_is_not_given_but_an_old_resync_is(void **state)
{
    struct requests *requests = open_side(*state);
    char *path = xasprintf("%s/requests.db", (char *)*state);
    sqlite3 *db;

    send_kind(requests, REQUEST_PAUSE);

    int64_t resync = send_kind(requests, REQUEST_RESYNC);

    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "UPDATE requests SET expires_at_ms = expires_at_ms - 3600000",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(db);
    assert_int_equal(take_id(requests), resync);
    requests_free(requests);
    free(path);
}

static void a_damaged_file_is_replaced(void **state)
{
    char *path = xasprintf("%s/requests.db", (char *)*state);
    FILE *file = fopen(path, "w");

    assert_true(file && fprintf(file, "%4096s", "not a database") > 0 && fclose(file) == 0);

    struct requests *requests = open_side(*state);
    int64_t id = send_kind(requests, REQUEST_RESUME);

    assert_int_equal(take_id(requests), id);
    requests_free(requests);
    free(path);
}

#define IN_FOLDER(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_request_arrives_whole_and_is_answered),
        IN_FOLDER(only_unanswered_requests_come_back),
        IN_FOLDER(an_old_pause_is_not_given_but_an_old_resync_is),
        IN_FOLDER(a_damaged_file_is_replaced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
