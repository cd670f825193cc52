/* config/tool_options.h - the command line that cdclake-analyze, cdclake-check and cdclake-top
 * share.
 *
 * It names a pipeline file, a server as the mysql client does, a warehouse, a Flink job, or several
 * of them, and yields one pipeline that is filled as far as it is known. No error repeats a
 * password, and one given as an argument is wiped from argv.
 */
#ifndef CDCLAKE_CONFIG_TOOL_OPTIONS_H
#define CDCLAKE_CONFIG_TOOL_OPTIONS_H

#include "config/catalog_list.h"
#include "config/flink_target.h"

enum tool_value {
    TOOL_FLAG,     /* bool */
    TOOL_TEXT,     /* const char *, pointing into argv */
    TOOL_INTEGER,  /* int64_t */
    TOOL_NUMBER,   /* double */
    TOOL_DURATION, /* int64_t milliseconds; a bare number is seconds */
    TOOL_CUSTOM,   /* Handed to `set`, each time it is given. */
};

/* One of a tool's own options. Its value goes to `offset` in the tool's own struct. */
struct tool_option {
    const char *name; /* "--json" */
    char letter;      /* 0 if it has no short form. -h -P -u -p -S -D -V and -? are taken. */
    enum tool_value type;
    size_t offset;
    int64_t min; /* For the three kinds of numbers; a max of 0 is no limit. */
    int64_t max;
    bool (*set)(void *own, const char *value, struct error *err);
};

struct tool_syntax {
    const char *program;
    const char *help; /* Usage and the tool's own options; the shared ones are added. */
    const struct tool_option *options;
    size_t option_count;
    /* A file with a sink or a route that we lack is still taken, with a warning, for its source. */
    bool source_suffices;
};

struct tool_options {
    char *answer; /* For --help and --version: print this, and exit with 0. Nothing else is set. */

    /* pipeline_selects tells which tables are meant, of the source and of the lake alike. */
    struct pipeline pipeline;
    const char *pipeline_path; /* NULL if no file was given. */
    char *tables;              /* Patterns that replace the file's; NULL if none were given. */
    bool has_source;           /* pipeline.source.server is set. */
    bool has_lake;             /* `catalogs` is set. */
    bool has_engine; /* We could run the file, so pipeline.state_dir and pipeline.sink are set. */
    struct catalog_list catalogs; /* The file's one, or --warehouse's. */
    struct flink_target flink;    /* With a URL, that job writes the lake, and no engine of ours. */
};

/* Set the defaults in `own` first. Errors are ERROR_CONFIG. A bare -p asks on the terminal. The
 * caller frees the options even if this fails. */
MUST_CHECK bool tool_options_read(int argc, char **argv, const struct tool_syntax *syntax,
                                  void *own, struct tool_options *options, struct error *err);
/* Whether the user said which tables are meant. */
bool tool_options_name_tables(const struct tool_options *options);
void tool_options_free(struct tool_options *options);

#endif
