#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "observe/export/model.h"
#include "observe/figures.h"
#include "observe/job/settings.h"

#define LINE_WIDTH 92

void remarks_add(struct remarks *remarks, const struct export_table *table, const char *column,
                 const char *format, ...)
{
    struct error said;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(said.message, sizeof said.message, format, arguments);
    va_end(arguments);

    size_t count = remarks->texts.count, index = strings_find(&remarks->texts, said.message);

    if (index == count) {
        *ARRAY_PUSH(remarks->subjects, count) = (struct strings){0};
        strings_add(&remarks->texts, said.message);
    }

    struct strings *subjects = &remarks->subjects[index];
    char *subject = column ? xasprintf("%s.%s", table->label, column)
                           : xstrdup(table ? table->label : "the job");

    if (subjects->count == 0 || strcmp(subjects->items[subjects->count - 1], subject) != 0)
        strings_add(subjects, subject);
    free(subject);
}

void remarks_log(const struct remarks *remarks)
{
    for (size_t i = 0; i < remarks->texts.count; i++) {
        for (size_t j = 0; j < remarks->subjects[i].count; j++)
            log_warning("%s: %s", remarks->subjects[i].items[j], remarks->texts.items[i]);
    }
}

static void append_wrapped(struct buf *out, const char *mark, const char *text)
{
    for (const char *indent = "- "; *text; indent = "  ") {
        size_t len = strcspn(text, " ");

        while (text[len] && len + 1 + strcspn(text + len + 1, " ") <= LINE_WIDTH)
            len += 1 + strcspn(text + len + 1, " ");
        job_append_comment(out, mark, "%s%.*s", indent, (int)len, text);
        text += len + (text[len] == ' ');
    }
}

void remarks_append_comments(const struct remarks *remarks, const char *mark, struct buf *out)
{
    for (size_t i = 0; i < remarks->texts.count; i++) {
        struct buf text = {0};

        append_joined(&text, &remarks->subjects[i], ", ");
        buf_printf(&text, ": %s.", remarks->texts.items[i]);
        append_wrapped(out, mark, buf_text(&text));
        buf_free(&text);
    }
}

void remarks_free(struct remarks *remarks)
{
    for (size_t i = 0; i < remarks->texts.count; i++)
        strings_free(&remarks->subjects[i]);
    free(remarks->subjects);
    strings_free(&remarks->texts);
}
