#include "support/pipelines.h"

#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "support/warehouse.h"

bool try_pipeline(const char *folder, struct span text, struct pipeline *pipeline,
                  struct error *err)
{
    char *authority = xasprintf("%s/ca.pem", folder);
    char *path = xasprintf("%s/pipeline.yaml", folder);

    if (access(authority, F_OK) != 0)
        overwrite_file(authority, span_of_text(""));
    overwrite_file(path, text.len > 0 ? text : span_of_text(""));

    bool ok = pipeline_read(pipeline, path, err);

    free(path);
    free(authority);
    return ok;
}

struct pipeline read_pipeline(const char *folder, const char *text)
{
    struct pipeline pipeline;
    struct error err;

    assert_ok(try_pipeline(folder, span_of_text(text), &pipeline, &err));
    return pipeline;
}

void read_project_file(const char *path, struct buf *text)
{
    char *whole = xasprintf("%s/%s", CDCLAKE_SOURCE_DIR, path);
    FILE *file = fopen(whole, "r");

    if (!file)
        test_fail(__FILE__, __LINE__, "cannot open %s", whole);
    text->len += fread(buf_reserve(text, MIB), 1, MIB, file);
    assert_true(feof(file));
    fclose(file);
    free(whole);
}
