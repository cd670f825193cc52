#include "config/pipeline.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/files.h"
#include "base/units.h"
#include "config/draft.h"
#include "config/option_value.h"
#include "config/script.h"
#include "config/table_pattern.h"
#include "config/yaml_settings.h"

#define MAX_FILE_BYTES MIB

static bool cannot_read(struct error *err)
{
    return error_set(
        err, ERROR_CONFIG,
        "cannot read it: %s; give the path of a pipeline YAML file or a Flink SQL script",
        strerror(errno));
}

/* Reads to the end, not by size, so that a pipe will do. */
static bool read_file(const char *path, struct buf *text, struct error *err)
{
    FILE *file = fopen(path, "rbe");

    if (!file)
        return cannot_read(err);
    text->len = fread(buf_reserve(text, MAX_SCRIPT_BYTES + 1), 1, MAX_SCRIPT_BYTES + 1, file);

    bool ok = !ferror(file) || cannot_read(err);

    fclose(file);
    return ok;
}

/* A pipe lies in no folder of the user's, so the working folder stands in. */
static bool find_folder(const char *path, char **folder, struct error *err)
{
    struct stat info;
    bool is_file =
        stat(path, &info) == 0 && S_ISREG(info.st_mode) && strcmp(path, "/dev/stdin") != 0;
    char *parent = files_parent(is_file ? path : ".");
    bool ok = (*folder = realpath(parent, NULL)) || cannot_read(err);

    free(parent);
    return ok;
}

static bool read_settings(struct pipeline *pipeline, const char *path, struct buf *text,
                          bool source_only, struct error *err)
{
    bool is_script = script_is_one(path, buf_text(text));

    if (text->len > (is_script ? MAX_SCRIPT_BYTES : MAX_FILE_BYTES))
        return error_set(err, ERROR_CONFIG, "a %s may hold %zu MiB at most; name tables by pattern",
                         is_script ? "script" : "pipeline file",
                         (is_script ? MAX_SCRIPT_BYTES : MAX_FILE_BYTES) / MIB);
    return is_script ? script_read(buf_span(text), source_only, pipeline, err)
                     : settings_from_yaml(buf_span(text), &pipeline->written, err);
}

static bool build(struct pipeline *pipeline, bool source_only, const char *folder,
                  struct error *err)
{
    struct draft draft = {.pipeline = pipeline,
                          .folder = folder,
                          .source_only = source_only,
                          .given = xcalloc(option_count, sizeof *draft.given)};
    bool ok = draft_fill(&draft, &pipeline->written, err) && draft_finish(&draft, err);

    free(draft.given);
    return ok;
}

static bool read_pipeline(struct pipeline *pipeline, const char *path, bool source_only,
                          struct error *err)
{
    struct buf text = {0};
    char *folder = NULL;

    *pipeline = (struct pipeline){.is_source_only = source_only};

    bool ok = read_file(path, &text, err) && find_folder(path, &folder, err) &&
              read_settings(pipeline, path, &text, source_only, err) &&
              build(pipeline, source_only, folder, err);

    if (!ok) {
        error_prefix(err, "%s", path);
        pipeline_free(pipeline);
    }
    free(folder);
    buf_free(&text);
    return ok;
}

bool pipeline_read(struct pipeline *pipeline, const char *path, struct error *err)
{
    return read_pipeline(pipeline, path, false, err);
}

bool pipeline_read_source(struct pipeline *pipeline, const char *path, struct error *err)
{
    return read_pipeline(pipeline, path, true, err);
}

void pipeline_free(struct pipeline *pipeline)
{
    for (size_t i = 0; i < option_count; i++)
        option_clear(&option_table[i], pipeline);
    transforms_free(&pipeline->transforms);
    routing_free(&pipeline->routing);
    strings_free(&pipeline->notes);
    settings_free(&pipeline->written);
    flows_free(&pipeline->flows);
    free(pipeline->source.server.socket);
    free(pipeline->sink.catalog_file);
    *pipeline = (struct pipeline){0};
}

uint64_t pipeline_default_memory_limit(void)
{
    int64_t bytes;

    return units_parse_size(options_find("pipeline.memory-limit")->default_value, &bytes)
               ? (uint64_t)bytes
               : 0;
}

int64_t pipeline_default_parallelism(void)
{
    cpu_set_t cores;
    /* The call fails only on a machine with more cores than the set can hold. */
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;

    return MAX(2, MIN(count, 8));
}

bool pipeline_selects(const struct pipeline *pipeline, const char *database, const char *table)
{
    static const char *const system_databases[] = {"mysql", "sys", "information_schema",
                                                   "performance_schema"};
    const struct source_config *source = &pipeline->source;

    for (size_t i = 0; i < COUNT_OF(system_databases); i++) {
        if (strcmp(database, system_databases[i]) == 0)
            return false;
    }
    return table_pattern_matches(source->tables, database, table) &&
           !(source->excluded_tables &&
             table_pattern_matches(source->excluded_tables, database, table));
}
