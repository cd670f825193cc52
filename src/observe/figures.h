/* observe/figures.h - figures and names as findings spell them. */
#ifndef CDCLAKE_OBSERVE_FIGURES_H
#define CDCLAKE_OBSERVE_FIGURES_H

#include "base/buf.h"
#include "base/strings.h"
#include "mysql/connection.h"

/* As in base/units.h, for use among printf's arguments: figure_bytes(n).text. */
struct figure {
    char text[32];
};

/* Frees the text. */
struct figure figure_take(struct buf *text);
struct figure figure_bytes(uint64_t bytes);
struct figure figure_count(uint64_t count);
/* Also for TIME_UNKNOWN and TIME_NEVER. */
struct figure figure_duration(int64_t ms);

/* For a command in a fix: in quotes, unless a shell takes it as it is. */
void append_shell_word(struct buf *out, const char *word);
void append_joined(struct buf *out, const struct strings *texts, const char *separator);
/* How to set it for good on this server. Takes over the value, which is SQL. */
char *fix_server_variable(struct server_version version, const char *name, char *value);

#endif
