#include "config/option_file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/log.h"
#include "config/text.h"

#define MAX_FILE_BYTES MIB
#define MAX_DEPTH 10
#define MAX_FILES 1000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reading {
    const struct option_file_reader *reader;
    size_t depth;
    size_t files;
};

enum group {
    GROUP_NONE,
    GROUP_HEEDED,
    GROUP_OTHER,
};

static bool read_file(struct reading *reading, const char *path, bool required, struct error *err);

/* A # starts a comment anywhere but between quotes. */
static size_t length_before_comment(const char *line)
{
    char quote = 0;
    size_t len = 0;

    for (; line[len] && (quote || line[len] != '#'); len++) {
        if (quote && line[len] == '\\' && line[len + 1])
            len++;
        else if (line[len] == quote)
            quote = 0;
        else if (!quote && strchr("'\"", line[len]))
            quote = line[len];
    }
    return len;
}

/* A backslash before any other letter stays, as in a Windows path. */
static char *unquote(char *value)
{
    static const char letters[] = "ntrbs\"'\\";
    static const char meanings[] = "\n\t\r\b \"'\\";
    size_t len = strlen(value);
    size_t quoted = len >= 2 && strchr("'\"", value[0]) && value[len - 1] == value[0];
    char *out = value;

    for (size_t i = quoted; i < len - quoted; i++) {
        const char *escape =
            value[i] == '\\' && i + 1 < len - quoted ? strchr(letters, value[i + 1]) : NULL;

        *out++ = *(escape ? &meanings[escape - letters] : &value[i]);
        i += escape != NULL;
    }
    *out = '\0';
    return value;
}

static bool read_option(const struct option_file_reader *reader, const char *line,
                        struct error *err)
{
    size_t len = length_before_comment(line);
    size_t name_len = MIN(strcspn(line, "="), len);
    char *name = text_trimmed(line, name_len);
    char *value =
        name_len < len ? unquote(text_trimmed(line + name_len + 1, len - name_len - 1)) : NULL;

    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((uint8_t)*at));

    const char *loose = text_after(name, "loose-");
    bool ok = reader->take(reader->context, loose ? loose : name, value, err);

    free(name);
    free(value);
    return ok;
}

static bool read_group(const struct strings *heeded, const char *line, enum group *group,
                       struct error *err)
{
    size_t len = strcspn(line, "]");

    if (!line[len])
        return error_set(err, ERROR_CONFIG, "a group's name must end in ]");

    char *name = text_trimmed(line + 1, len - 1);

    *group = GROUP_OTHER;
    for (size_t i = 0; i < heeded->count; i++) {
        if (strcasecmp(name, heeded->items[i]) == 0)
            *group = GROUP_HEEDED;
    }
    free(name);
    return true;
}

static int is_option_file(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');

    return extension && strcmp(extension, ".cnf") == 0;
}

static bool read_folder(struct reading *reading, const char *folder, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_option_file, alphasort);
    bool ok = true;

    for (int i = 0; i < count; i++) {
        char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

        ok = ok && read_file(reading, path, false, err);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool read_directive(struct reading *reading, const char *line, struct error *err)
{
    const char *folder = text_after(line, "!includedir");
    const char *name = folder ? folder : text_after(line, "!include");

    if (!name || !*name || !strchr(TEXT_BLANKS, *name))
        return error_set(err, ERROR_CONFIG, "write !include FILE or !includedir FOLDER");
    name += strspn(name, TEXT_BLANKS);
    return folder ? read_folder(reading, name, err) : read_file(reading, name, false, err);
}

static bool read_line(struct reading *reading, const char *line, enum group *group,
                      struct error *err)
{
    if (!*line || strchr("#;", *line))
        return true;
    /* It would hide a group or an option, such as ssl-mode, from us. */
    if (memmem(line, strcspn(line, *group == GROUP_OTHER ? "=#" : "'\"#"), NO_BREAK_SPACE,
               strlen(NO_BREAK_SPACE)))
        return error_set(err, ERROR_CONFIG,
                         "it has a no-break space; retype it, or quote the value");
    if (*line == '!')
        return read_directive(reading, line, err);
    if (*line == '[')
        return read_group(&reading->reader->groups, line, group, err);
    if (*group == GROUP_NONE)
        return error_set(err, ERROR_CONFIG, "an option comes before any group; add [client]");
    return *group == GROUP_OTHER || read_option(reading->reader, line, err);
}

static bool read_lines(struct reading *reading, const char *text, struct error *err)
{
    const char *after_mark = text_after(text, BYTE_ORDER_MARK);
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    enum group group = GROUP_NONE;
    bool ok = true;

    text = after_mark ? after_mark : text;
    for (size_t number = 1; ok && *text; number++) {
        size_t len = strcspn(text, line_end);
        char *raw = xstrndup(text, len);
        char *line = text_trimmed(raw, len);

        if (!(ok = read_line(reading, line, &group, err)))
            error_prefix(err, "line %zu", number);
        free(line);
        free(raw);
        text += len + (text[len] != '\0');
    }
    return ok;
}

static bool cannot_read(struct error *err)
{
    return error_set(err, ERROR_CONFIG, "cannot read it: %s", strerror(errno));
}

/* Reads to the end, not by size, so that a pipe will do. */
static bool read_text(FILE *file, struct buf *text, struct error *err)
{
    text->len = fread(buf_reserve(text, MAX_FILE_BYTES + 1), 1, MAX_FILE_BYTES + 1, file);
    if (ferror(file))
        return cannot_read(err);
    if (text->len > MAX_FILE_BYTES)
        return error_set(err, ERROR_CONFIG, "an option file may hold %zu MiB at most",
                         MAX_FILE_BYTES / MIB);
    return !memchr(text->data, 0, text->len) ||
           error_set(err, ERROR_CONFIG, "it is UTF-16, encrypted or no text; save it as UTF-8");
}

/* Anyone could have pointed such a file at a server of theirs, to be sent the password. */
static bool is_open_to_all(FILE *file)
{
    struct stat info;

    return fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) && info.st_mode & S_IWOTH;
}

static bool read_opened(struct reading *reading, FILE *file, struct error *err)
{
    struct buf text = {0};

    if (reading->depth == MAX_DEPTH || ++reading->files > MAX_FILES)
        return error_set(err, ERROR_CONFIG,
                         "includes go over %d deep or %d files; does one include itself?",
                         MAX_DEPTH, MAX_FILES);
    reading->depth++;

    bool ok = read_text(file, &text, err) && read_lines(reading, buf_text(&text), err);

    reading->depth--;
    buf_free(&text);
    return ok;
}

static bool read_file(struct reading *reading, const char *path, bool required, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    bool ok = true;

    if (!file)
        ok = !required || cannot_read(err);
    else if (!is_open_to_all(file))
        ok = read_opened(reading, file, err);
    else if (required)
        ok = error_set(err, ERROR_CONFIG, "anyone may write to it; chmod 600 it");
    else
        log_warning("%s is ignored, since anyone may write to it; chmod o-w it", path);
    if (file)
        fclose(file);
    if (!ok)
        error_prefix(err, "%s", path);
    return ok;
}

bool option_file_read(const struct option_file_reader *reader, const char *path, bool required,
                      struct error *err)
{
    return read_file(&(struct reading){.reader = reader}, path, required, err);
}
