/* config/client_options.h - a server, named as the mysql client takes it.
 *
 * The command line wins over option files, and those over the environment.
 */
#ifndef CDCLAKE_CONFIG_CLIENT_OPTIONS_H
#define CDCLAKE_CONFIG_CLIENT_OPTIONS_H

#include "config/pipeline.h"

/* Starts as {0}. */
struct client_options {
    const char *file;       /* --defaults-file */
    const char *extra_file; /* --defaults-extra-file */
    const char *group_suffix;
    bool no_files;
    struct properties given; /* On the command line, by long name. */
    bool asks_password;
};

/* Whether `name`, without its dashes, is an option that says how to reach the server. */
bool client_options_know(const char *name, bool *needs_value);
/* For such a name. The value is NULL if the option came bare. */
void client_options_set(struct client_options *options, const char *name, const char *value);
bool client_options_name_a_server(const struct client_options *options);

/* Lays the options over the pipeline's server. One that has no host yet also takes what the usual
 * option files and variables say. *is_named tells whether anything named a server or an account. */
MUST_CHECK bool client_options_apply(const struct client_options *options, const char *program,
                                     struct pipeline *pipeline, bool *is_named, struct error *err);

#endif
