/* mysql/inflate.h - MariaDB's compressed form, which its row events and its columns share. */
#ifndef CDCLAKE_MYSQL_INFLATE_H
#define CDCLAKE_MYSQL_INFLATE_H

#include "base/buf.h"

/* Appends what was compressed. False if it is damaged or larger than any packet can be. */
MUST_CHECK bool inflate_append(struct span compressed, struct buf *out);

#endif
