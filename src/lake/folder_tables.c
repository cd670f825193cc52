#include "lake/folder_tables.h"

#include "base/alloc.h"
#include "base/crew.h"

struct testing {
    const void *catalog;
    table_test *test;
    const char *database;
    const struct strings *names;
    bool *are_tables;
};

static bool test_name(void *context, size_t item, size_t hand, struct error *err)
{
    const struct testing *testing = context;

    (void)hand;
    return testing->test(testing->catalog, testing->database, testing->names->items[item],
                         &testing->are_tables[item], err);
}

bool folder_tables_add(const void *catalog, table_test *test, const char *database,
                       const struct strings *names, struct strings *databases,
                       struct strings *tables, struct error *err)
{
    struct testing testing = {catalog, test, database, names, xcalloc(names->count, sizeof(bool))};
    bool ok = crew_do_waiting(
        (struct chores){.count = names->count, .run = test_name, .context = &testing},
        CREW_MAX_HANDS, err);

    for (size_t i = 0; ok && i < names->count; i++) {
        if (testing.are_tables[i]) {
            strings_add(databases, database);
            strings_add(tables, names->items[i]);
        }
    }
    free(testing.are_tables);
    return ok;
}
