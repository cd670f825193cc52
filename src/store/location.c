#include "store/location.h"

#include <errno.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/random.h"

#define BUCKET_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

const char *location_path(const char *location)
{
    const char *path = location;

    if (strncmp(path, "file:", strlen("file:")) == 0) {
        path += strlen("file:");
        if (strncmp(path, "//localhost/", strlen("//localhost/")) == 0)
            path += strlen("//localhost");
        else if (strncmp(path, "//", 2) == 0)
            path += 2;
    }
    return path[0] == '/' ? path : NULL;
}

bool location_resolve(const char *location, const char **path, struct error *err)
{
    *path = location_path(location);
    return *path ||
           error_set(err, ERROR_TABLE,
                     "%s is neither an absolute local path nor in S3; no other store is supported",
                     location);
}

bool errno_means_absent(int error_number)
{
    return error_number == ENOENT || error_number == ENOTDIR;
}

const char *location_object(const char *location)
{
    static const char *const schemes[] = {"s3://", "s3a://", "s3n://", "oss://"};

    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (strncasecmp(location, schemes[i], strlen(schemes[i])) == 0)
            return location + strlen(schemes[i]);
    }
    return NULL;
}

bool location_check_bucket(const char *object, struct error *err)
{
    size_t len = strspn(object, BUCKET_LETTERS);

    /* Not quoted: Hadoop once took keys here. */
    return (len > 0 && *object != '.' && (object[len] == '/' || object[len] == '\0')) ||
           error_set(err, ERROR_CONFIG,
                     "the name of a bucket must follow s3://, as in s3://BUCKET/PREFIX; the "
                     "endpoint and the keys have settings of their own");
}

bool path_is_within(const char *path, const char *folder)
{
    size_t len = strlen(folder);

    return strncmp(path, folder, len) == 0 && (path[len] == '/' || path[len] == '\0') &&
           !strstr(path + len, "/../");
}

char *location_temporary(const char *folder)
{
    char *uuid = random_uuid();
    char *path = xasprintf("%s/.%s.tmp", folder, uuid);

    free(uuid);
    return path;
}
