/* support/pipelines.h - pipeline files written into a test's folder and read back. */
#ifndef CDCLAKE_TESTS_SUPPORT_PIPELINES_H
#define CDCLAKE_TESTS_SUPPORT_PIPELINES_H

#include "base/buf.h"
#include "config/pipeline.h"
#include "support/test.h"

/* No message may show it. */
#define PASSWORD "hunter2"
/* Six lines and three. More keys may follow each, indented by two spaces. */
#define SOURCE                                                                                     \
    "source:\n  type: mysql\n  hostname: db\n  username: cdc\n  password: " PASSWORD "\n"          \
    "  tables: shop.*\n"
#define SINK "sink:\n  type: iceberg\n  catalog.properties.warehouse: /lake\n"

#define folder_test(test)                                                                          \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

/* The folder also gets a readable ca.pem. */
bool try_pipeline(const char *folder, struct span text, struct pipeline *pipeline,
                  struct error *err);
/* The text must be valid. */
struct pipeline read_pipeline(const char *folder, const char *text);
/* Appends a file of the source tree. */
void read_project_file(const char *path, struct buf *text);

#endif
