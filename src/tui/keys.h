/* tui/keys.h - what the operator pressed: a Unicode character, or one of these. */
#ifndef CDCLAKE_TUI_KEYS_H
#define CDCLAKE_TUI_KEYS_H

#include "base/macros.h"

enum {
    PRESS_NOTHING = 0,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ERASE_LINE = 21, /* Control-U. */
    PRESS_ESCAPE = 27,
    PRESS_BACKSPACE = 127,
    PRESS_UP = 0x110000, /* Past all characters. */
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_HELP,
    PRESS_QUIT,  /* Also when the terminal is gone. */
    PRESS_CLICK, /* At x, y. */
    PRESS_ROW,   /* What a click on a row or on a column's title becomes, with its index. */
    PRESS_COLUMN,
    PRESS_MOMENT, /* A click on the history; the index is the moment in seconds since 1970. */
};

struct press {
    int key;
    int x, y;
    size_t index;
};

#endif
