/* base/replace_file.h - writes a small file so that a reader sees all of it or the one before. */
#ifndef CDCLAKE_BASE_REPLACE_FILE_H
#define CDCLAKE_BASE_REPLACE_FILE_H

#include "base/buf.h"
#include "base/error.h"

/* Makes its folder if need be. Refuses to replace anything but a regular file. */
MUST_CHECK bool replace_file(const char *path, struct span bytes, struct error *err);

#endif
