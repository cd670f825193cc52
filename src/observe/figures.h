/* observe/figures.h - figures and names as findings spell them. */
#ifndef CDCLAKE_OBSERVE_FIGURES_H
#define CDCLAKE_OBSERVE_FIGURES_H

#include "base/buf.h"

/* As in base/units.h, for use among printf's arguments: figure_bytes(n).text. */
struct figure {
    char text[32];
};

struct figure figure_bytes(uint64_t bytes);
struct figure figure_count(uint64_t count);
/* Also for TIME_UNKNOWN and TIME_NEVER. */
struct figure figure_duration(int64_t ms);

/* For a command in a fix: in quotes, unless a shell takes it as it is. */
void append_shell_word(struct buf *out, const char *word);

#endif
