/* config/flink_target.h - the Flink cluster and job that a tool is told to watch. */
#ifndef CDCLAKE_CONFIG_FLINK_TARGET_H
#define CDCLAKE_CONFIG_FLINK_TARGET_H

#include "base/error.h"

/* The options as they were given; NULL where they were not. */
struct flink_arguments {
    char *url;
    const char *job;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    const char *log_limit;
};

/* Starts as {0}. */
struct flink_target {
    char *url;  /* Holds no secret, and has no final slash. NULL if no job is watched. */
    char *user; /* NULL for none, like the password and the files. */
    char *password;
    char *job; /* A name or an id; NULL for the cluster's only job. */
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    int64_t log_limit; /* The most bytes of TaskManager logs that one look may fetch. */
};

/* No error repeats the URL. The caller frees the target even if this fails. */
MUST_CHECK bool flink_target_read(const struct flink_arguments *given, struct flink_target *target,
                                  struct error *err);
/* Takes the account out of a URL in argv. */
void flink_url_wipe(char *url);
void flink_target_free(struct flink_target *target);

#endif
