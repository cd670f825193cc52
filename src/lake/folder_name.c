#include "lake/folder_name.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buf.h"

/* Not '%': some readers decode it in paths and others do not. */
#define ESCAPE '@'
/* What paths, URIs or Hadoop's globs give a meaning. */
#define UNSAFE_IN_PATHS "@/\\%#?:;*[]{}\"<>|\x7f"

char *catalog_folder_name(const char *name)
{
    struct buf folder = {0};

    for (const char *at = name; *at; at++) {
        uint8_t byte = (uint8_t)*at;

        if (byte < ' ' || strchr(UNSAFE_IN_PATHS, byte) || (byte == '.' && at == name))
            buf_printf(&folder, "%c%02X", ESCAPE, byte);
        else
            buf_append_byte(&folder, byte);
    }
    return buf_take_text(&folder);
}

char *catalog_name_of_folder(const char *folder)
{
    struct buf name = {0};

    for (const char *at = folder; *at; at++) {
        if (*at == ESCAPE && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            buf_append_byte(&name, (uint8_t)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buf_append_byte(&name, (uint8_t)*at);
        }
    }

    char *again = catalog_folder_name(buf_text(&name));
    bool is_inverse = strcmp(again, folder) == 0;

    free(again);
    if (is_inverse)
        return buf_take_text(&name);
    buf_free(&name);
    return NULL;
}
