#include "config/paths.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "config/text.h"
#include "store/location.h"

static void append_components(struct buf *path, const char *text)
{
    for (size_t len; *(text += strspn(text, "/")); text += len) {
        len = strcspn(text, "/");
        if (len == 2 && text_after(text, "..")) {
            while (path->len > 0 && path->data[--path->len] != '/')
                continue;
        } else if (len != 1 || *text != '.') {
            buf_append_byte(path, '/');
            buf_append(path, text, len);
        }
    }
}

static size_t scheme_length(const char *text)
{
    size_t len = 0;

    while (isalnum((uint8_t)text[len]) || (text[len] && strchr("+-.", text[len])))
        len++;
    return text_after(text + len, ":/") ? len : 0;
}

static bool strip_file_scheme(const char **text, struct error *err)
{
    const char *path = text_after(*text, "file:");

    if (!path && scheme_length(*text) > 0)
        return error_set(err, ERROR_CONFIG,
                         "%.*s:// is not supported by this version; give a local path",
                         (int)scheme_length(*text), *text);
    if (!path)
        return true;
    if (text_after(path, "//localhost/"))
        path += strlen("//localhost");
    else if (text_after(path, "//") && path[2] != '/')
        return error_set(err, ERROR_CONFIG,
                         "a host follows file://; write file:///PATH, with three slashes");
    *text = path;
    return true;
}

static bool find_home(const char **home, struct error *err)
{
    *home = getenv("HOME");
    if (*home && **home == '/')
        return true;

    const struct passwd *user = getpwuid(getuid());

    if (!user)
        return error_set(err, ERROR_CONFIG, "there is no home folder; set HOME, or give a path");
    *home = user->pw_dir;
    return true;
}

bool paths_resolve(const char *text, const char *folder, char **path, struct error *err)
{
    struct buf joined = {0};

    if (!strip_file_scheme(&text, err))
        return false;
    if (text[0] == '~') {
        if (*++text && *text != '/')
            return error_set(err, ERROR_CONFIG, "~USER is not expanded; give the whole path");
        if (!find_home(&folder, err))
            return false;
    } else if (text[0] == '/') {
        folder = "/";
    }
    append_components(&joined, folder);
    append_components(&joined, text);
    if (joined.len == 0 || joined.len >= PATH_MAX) {
        buf_free(&joined);
        return error_set(err, ERROR_CONFIG, "it must be a path below /, of under %d bytes",
                         PATH_MAX);
    }
    *path = buf_take_text(&joined);
    return true;
}

bool paths_resolve_warehouse(const char *text, const char *folder, char **path, struct error *err)
{
    const char *object = location_object(text);

    if (!object && scheme_length(text) > 0 && !text_after(text, "file:"))
        return error_set(
            err, ERROR_CONFIG,
            "%.*s:// is not supported by this version; give a local path or s3://BUCKET/PREFIX",
            (int)scheme_length(text), text);
    if (!object)
        return paths_resolve(text, folder, path, err);
    if (!location_check_bucket(object, err))
        return false;
    /* S3 would take these for names, while Hadoop's paths lose them. */
    for (const char *slash = object; (slash = strchr(slash, '/')); slash++) {
        size_t len = strcspn(slash + 1, "/");

        if (len <= 2 && strspn(slash + 1, ".") == len && slash[strspn(slash, "/")])
            return error_set(err, ERROR_CONFIG,
                             "a prefix in S3 cannot hold ., .. or //; remove it");
    }

    size_t len = strlen(text);

    while (text[len - 1] == '/')
        len--;
    *path = xstrndup(text, len);
    for (char *at = *path; *at != ':'; at++)
        *at = (char)tolower((uint8_t)*at);
    return true;
}

bool paths_resolve_sqlite(const char *uri, const char *folder, char **path, struct error *err)
{
    const char *file = text_after(uri, "jdbc:sqlite:");

    if (!file)
        file = text_after(uri, "sqlite:///");
    if (!file) {
        const char *driver = text_after(uri, "jdbc:");
        int len = (int)(driver ? driver - uri + strcspn(driver, ":/@") : scheme_length(uri));

        return error_set(err, ERROR_CONFIG,
                         "%.*s%s not supported by this version; write jdbc:sqlite:PATH or "
                         "sqlite:///PATH",
                         len, uri, len > 0 ? " catalogs are" : "this form is");
    }
    if (!*file || strstr(file, ":memory:") || strchr(file, '?'))
        return error_set(err, ERROR_CONFIG,
                         "the catalog must be a file, with no parameters; write jdbc:sqlite:PATH");
    return paths_resolve(file, folder, path, err);
}
