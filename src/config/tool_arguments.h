/* config/tool_arguments.h - cuts a tool's command line into options and words, and opens nothing.
 */
#ifndef CDCLAKE_CONFIG_TOOL_ARGUMENTS_H
#define CDCLAKE_CONFIG_TOOL_ARGUMENTS_H

#include "base/buf.h"
#include "config/client_options.h"
#include "config/tool_options.h"

/* Those that all tools share. Starts as {0}. */
struct tool_arguments {
    struct client_options client;
    const char *warehouse;
    struct flink_arguments flink;
    struct buf tables; /* Patterns, each after a comma. */
    bool wants_help;
    bool wants_version;
    const char **words; /* The arguments that are no options. */
    size_t word_count;
};

extern const char tool_arguments_help[];

/* The tool's own options go to `own`. The caller frees the arguments even if this fails. */
MUST_CHECK bool tool_arguments_read(char **rest, const struct tool_syntax *syntax, void *own,
                                    struct tool_arguments *arguments, struct error *err);
void tool_arguments_free(struct tool_arguments *arguments);

#endif
