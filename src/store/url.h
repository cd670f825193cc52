/* store/url.h - text in URLs, and their parts. */
#ifndef CDCLAKE_STORE_URL_H
#define CDCLAKE_STORE_URL_H

#include "base/buf.h"

/* Views into the URL; a part that it lacks is empty. */
struct url {
    struct span scheme;
    struct span host; /* With the port, without the user. */
    struct span path;
    struct span query;
};

struct url url_split(const char *text);
/* Escapes all but letters, digits and "-._~": for a path segment, a query or a form. */
void url_append_escaped(struct buf *out, struct span text);
/* The same, but keeps slashes. */
void url_append_path(struct buf *out, struct span path);
/* Appends "name=value", after "&" unless `out` is empty or ends in "?". */
void url_append_parameter(struct buf *out, const char *name, const char *value);
void url_append_unescaped(struct buf *out, struct span text);
/* The same for a query or a form, where "+" is a space. */
void url_append_unescaped_query(struct buf *out, struct span text);

#endif
