/* config/option_file.h - reads the option files of the mysql client, such as ~/.my.cnf.
 *
 * An error gives a line and never quotes it, since the line may hold a password.
 */
#ifndef CDCLAKE_CONFIG_OPTION_FILE_H
#define CDCLAKE_CONFIG_OPTION_FILE_H

#include "base/error.h"
#include "base/strings.h"

struct option_file_reader {
    struct strings groups; /* The [groups] to heed, in any letter case. */
    /* The name is in lower case, with - for _ and no "loose-". A bare name has a NULL value. */
    bool (*take)(void *context, const char *name, const char *value, struct error *err);
    void *context;
};

/* Follows !include and !includedir. A file that is not `required` may be absent or forbidden. */
MUST_CHECK bool option_file_read(const struct option_file_reader *reader, const char *path,
                                 bool required, struct error *err);

#endif
