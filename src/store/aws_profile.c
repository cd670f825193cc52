#include "store/aws_profile.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "store/credentials.h"
#include "store/location.h"

#define FILE_LIMIT (16 * MIB)

const char *aws_variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

const char *aws_profile_asked(const char *name)
{
    name = name ? name : aws_variable("AWS_PROFILE");
    return name ? name : aws_variable("AWS_DEFAULT_PROFILE");
}

static char *trim(char *text)
{
    size_t len = strlen(text);

    while (len > 0 && isspace((unsigned char)text[len - 1]))
        text[--len] = '\0';
    return text + strspn(text, " \t");
}

static char *unquote(char *text)
{
    size_t len = strlen(text);

    if (len < 2 || (*text != '"' && *text != '\'') || text[len - 1] != *text)
        return text;
    text[len - 1] = '\0';
    return text + 1;
}

static void cut_comment(char *line)
{
    for (char *at = line; (at = strpbrk(at, "#;")); at++) {
        if (at == line || isspace((unsigned char)at[-1])) {
            *at = '\0';
            return;
        }
    }
}

static bool names_section(char *heading, const char *kind, const char *name)
{
    const size_t word = strlen(kind);

    heading[strcspn(heading, "]")] = '\0';
    heading = trim(heading + 1);
    if (strncmp(heading, kind, word) == 0 && isblank((unsigned char)heading[word]))
        heading = trim(heading + word);
    return strcmp(unquote(heading), name) == 0;
}

static void parse(char *text, const char *kind, const char *name, struct properties *settings)
{
    bool is_wanted = false;
    const char *parent = NULL; /* A key without a value, which those further in belong to. */
    size_t parent_indent = 0;

    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    for (char *line; (line = strsep(&text, "\r\n"));) {
        size_t indent = strspn(line, " \t");

        cut_comment(line);
        line = trim(line);
        if (*line == '[') {
            is_wanted = names_section(line, kind, name);
            parent = NULL;
        } else if (is_wanted && strpbrk(line, "=:")) {
            char *key = trim(strsep(&line, "=:"));
            char *value = unquote(trim(line));

            for (char *at = key; *at; at++)
                *at = (char)tolower((unsigned char)*at);
            if (indent <= parent_indent)
                parent = NULL;

            char *full = parent ? xasprintf("%s.%s", parent, key) : xstrdup(key);

            if (*value) {
                properties_set(settings, full, value);
            } else if (!parent) {
                parent = key;
                parent_indent = indent;
            }
            free(full);
        }
    }
}

static bool read_text(FILE *file, const char *path, struct buf *text, struct error *err)
{
    for (size_t got = 1; got > 0 && text->len <= FILE_LIMIT; text->len += got)
        got = fread(buf_reserve(text, 4 * KIB), 1, 4 * KIB, file);
    if (ferror(file))
        return error_errno(err, "cannot read %s", path);
    if (text->len > FILE_LIMIT)
        return error_set(err, ERROR_CONFIG, "%s is over 16 MiB; it is no file of profiles", path);
    return !memchr(text->data, '\0', text->len) ||
           error_set(err, ERROR_CONFIG, "%s is not in UTF-8; save it as that, not UTF-16", path);
}

static bool read_file(const char *variable, const char *usual, const char *kind, const char *name,
                      struct properties *settings, struct error *err)
{
    const char *home = aws_variable("HOME");
    const char *given = aws_variable(variable) ? aws_variable(variable) : usual;
    bool is_at_home = strncmp(given, "~/", 2) == 0;

    if (is_at_home && !home)
        return true;

    char *path = is_at_home ? xasprintf("%s%s", home, given + 1) : xstrdup(given);
    FILE *file = fopen(path, "re");
    struct buf bytes = {0};
    bool ok = file ? read_text(file, path, &bytes, err)
                   : errno_means_absent(errno) || error_errno(err, "cannot read %s", path);
    char *text = buf_take_text(&bytes);

    if (ok)
        parse(text, kind, name, settings);
    else
        err->kind = ERROR_CONFIG;
    if (file)
        fclose(file);
    free(text);
    free(path);
    return ok;
}

bool aws_profile_read(const char *name, struct properties *settings, struct error *err)
{
    const char *asked = aws_profile_asked(name);

    name = asked ? asked : "default";
    if (!read_file("AWS_CONFIG_FILE", "~/.aws/config", "profile", name, settings, err) ||
        !read_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", "profile", name, settings,
                   err))
        return false;

    const char *named = properties_get(settings, "services");
    char *services = named ? xstrdup(named) : NULL;
    bool ok = !services ||
              read_file("AWS_CONFIG_FILE", "~/.aws/config", "services", services, settings, err);

    free(services);
    return ok;
}

static char *variable_or_setting(const char *first_variable, const char *second_variable,
                                 const char *profile, const char *key)
{
    const char *value = aws_variable(first_variable);
    struct properties settings = {0};
    struct error unreadable; /* Reported if credentials are looked for there. */

    value = value ? value : aws_variable(second_variable);
    if (!value && aws_profile_read(profile, &settings, &unreadable))
        value = properties_get(&settings, key);

    char *copy = value ? xstrdup(value) : NULL;

    properties_free(&settings);
    return copy;
}

char *aws_standard_region(const char *profile)
{
    return variable_or_setting("AWS_REGION", "AWS_DEFAULT_REGION", profile, "region");
}

char *aws_standard_endpoint(const char *service, const char *variable, const char *profile)
{
    char *key = xasprintf("%s.endpoint_url", service);
    char *endpoint = variable_or_setting(variable, "AWS_ENDPOINT_URL", profile, key);

    free(key);
    return endpoint ? endpoint
                    : variable_or_setting(variable, "AWS_ENDPOINT_URL", profile, "endpoint_url");
}
