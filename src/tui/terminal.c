#include "tui/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/clock.h"
#include "base/console.h"

#define CONTROL(letter) ((letter)&0x1f)

enum {
    ESCAPE_DELAY_MS = 20,
    MAX_SIDE = 2000,
    DEFAULT_COLOUR = -1,
    NEAR_BLACK = 233,
};

/* The plain shades have middle lightness, so one palette reads on dark and on light terminals.
 * The other papers are dark everywhere, and set their own foreground. */
static const struct shade {
    short plain, on_dark, basic;
    attr_t always, without_colour;
} shades[INK_COUNT] = {
    [INK_TEXT] = {.plain = DEFAULT_COLOUR, .on_dark = 253, .basic = DEFAULT_COLOUR},
    [INK_STRONG] = {.plain = DEFAULT_COLOUR,
                    .on_dark = 231,
                    .basic = DEFAULT_COLOUR,
                    .always = A_BOLD},
    [INK_LABEL] = {.plain = 245, .on_dark = 248, .basic = DEFAULT_COLOUR},
    [INK_FRAME] = {.plain = 240, .on_dark = 243, .basic = DEFAULT_COLOUR, .without_colour = A_DIM},
    [INK_ACCENT] = {.plain = 38, .on_dark = 81, .basic = COLOR_CYAN},
    [INK_SECOND] = {.plain = 140, .on_dark = 183, .basic = COLOR_MAGENTA},
    [INK_GOOD] = {.plain = 71, .on_dark = 114, .basic = COLOR_GREEN},
    [INK_WARNING] = {.plain = 172, .on_dark = 215, .basic = COLOR_YELLOW, .without_colour = A_BOLD},
    [INK_CRITICAL] = {.plain = 203, .on_dark = 210, .basic = COLOR_RED, .always = A_BOLD},
};

static const short dark_papers[PAPER_COUNT] = {[PAPER_BAND] = 236, [PAPER_SELECTED] = 238};

static const struct {
    wint_t code;
    int key;
} function_keys[] = {
    {KEY_UP, PRESS_UP},
    {KEY_DOWN, PRESS_DOWN},
    {KEY_LEFT, PRESS_LEFT},
    {KEY_RIGHT, PRESS_RIGHT},
    {KEY_PPAGE, PRESS_PAGE_UP},
    {KEY_NPAGE, PRESS_PAGE_DOWN},
    {KEY_HOME, PRESS_HOME},
    {KEY_END, PRESS_END},
    {KEY_BTAB, PRESS_BACK_TAB},
    {KEY_ENTER, PRESS_ENTER},
    {KEY_F(1), PRESS_HELP},
    {KEY_F(10), PRESS_QUIT},
    {KEY_BACKSPACE, PRESS_BACKSPACE},
};

static const int fatal_signals[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                    SIGXCPU, SIGILL, SIGABRT, SIGBUS,  SIGFPE,  SIGSEGV};

/* Global, because a signal handler reads it and a process has one terminal. */
static struct {
    SCREEN *screen;
    struct look {
        attr_t attributes;
        short pair;
    } looks[PAPER_COUNT][INK_COUNT];
    struct termios modes_before;
    struct buf farewell; /* Undoes what ncurses set up, where endwin may not be called. */
    struct sigaction actions_before[COUNT_OF(fatal_signals)];
    sigset_t mask_before;
    int real_stderr; /* -1 unless it is diverted, like the pipe that it then goes to. */
    int diverted;
} tty;

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

bool terminal_lacks_unicode(void)
{
    const char *kind = variable("TERM");

    return (kind && (strcmp(kind, "linux") == 0 || strncmp(kind, "vt", 2) == 0)) ||
           !console_locale_is_utf8(true);
}

static void take_side(int *side, long measured, const char *name)
{
    const char *text = variable(name);
    long value = measured > 0 ? measured : text ? strtol(text, NULL, 10) : 0;

    if (value > 0)
        *side = (int)MIN(value, MAX_SIDE);
}

void terminal_measure(int *width, int *height)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    take_side(width, size.ws_col, "COLUMNS");
    take_side(height, size.ws_row, "LINES");
}

static void write_all(int fd, const void *data, size_t len)
{
    for (ssize_t done; len > 0 && (done = write(fd, data, len)) > 0; len -= (size_t)done)
        data = (const char *)data + done;
}

/* Empties the pipe, into `fd` unless that is -1. */
static void pass_on_stderr(int fd)
{
    char bytes[1024];

    for (ssize_t len; (len = read(tty.diverted, bytes, sizeof bytes)) > 0;) {
        if (fd >= 0)
            write_all(fd, bytes, (size_t)len);
    }
}

static void restore_process(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &tty.actions_before[i], NULL);
    if (tty.real_stderr >= 0)
        dup2(tty.real_stderr, STDERR_FILENO);
}

static void restore_and_die(int number)
{
    write_all(STDOUT_FILENO, tty.farewell.data, tty.farewell.len);
    tcsetattr(STDIN_FILENO, TCSANOW, &tty.modes_before);
    restore_process();
    pass_on_stderr(STDERR_FILENO);
    raise(number);
}

static void add_to_farewell(const char *capability)
{
    const char *sequence = tigetstr(capability);

    if (sequence)
        buf_append(&tty.farewell, sequence, strcspn(sequence, "$")); /* Without its padding. */
}

static void guard_process(void)
{
    static const char *const undoings[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    struct sigaction action = {.sa_handler = restore_and_die};
    sigset_t resize;
    int ends[2];

    if (has_mouse())
        buf_append_text(&tty.farewell, "\033[?1006;1000l");
    for (size_t i = 0; i < COUNT_OF(undoings); i++)
        add_to_farewell(undoings[i]);
    tty.real_stderr = tty.diverted = -1;
    if (isatty(STDERR_FILENO) && pipe2(ends, O_NONBLOCK | O_CLOEXEC) == 0) {
        tty.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
        tty.diverted = ends[0];
        dup2(ends[1], STDERR_FILENO);
        close(ends[1]);
    }
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        if (tty.actions_before[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
    /* It is let in only while we wait, so that none slips in just before. */
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &resize, &tty.mask_before);
}

static struct look make_look(enum paper paper, enum ink ink, int colours)
{
    const struct shade *shade = &shades[ink];
    struct look look = {shade->always, (short)(1 + paper * INK_COUNT + ink)};

    if (colours >= 256 && paper == PAPER_PLAIN) {
        init_pair(look.pair, shade->plain, DEFAULT_COLOUR);
    } else if (colours >= 256 && paper == PAPER_BADGE) {
        init_pair(look.pair, NEAR_BLACK, shade->on_dark);
        look.attributes = A_BOLD;
    } else if (colours >= 256) {
        init_pair(look.pair, shade->on_dark, dark_papers[paper]);
    } else if (paper == PAPER_SELECTED) {
        look = (struct look){.attributes = A_REVERSE};
    } else {
        if (colours >= 8 && shade->basic != DEFAULT_COLOUR)
            init_pair(look.pair, shade->basic, DEFAULT_COLOUR);
        else
            look = (struct look){.attributes = shade->always | shade->without_colour};
        look.attributes |= paper == PAPER_BADGE ? A_REVERSE : 0;
    }
    return look;
}

static void choose_looks(bool wants_colour)
{
    bool has_colour = wants_colour && !variable("NO_COLOR") && has_colors() &&
                      start_color() == OK && use_default_colors() == OK &&
                      COLOR_PAIRS > PAPER_COUNT * INK_COUNT;
    /* With direct colour, only the first eight numbers name the usual colours. */
    int colours = !has_colour ? 0 : COLORS > 256 ? 8 : COLORS;

    for (int paper = 0; paper < PAPER_COUNT; paper++) {
        for (int ink = 0; ink < INK_COUNT; ink++)
            tty.looks[paper][ink] = make_look(paper, ink, colours);
    }
}

static bool start_curses(struct error *err)
{
    const char *kind = variable("TERM");

    /* ncurses would keep to these, and not follow a resize. */
    unsetenv("COLUMNS");
    unsetenv("LINES");
    tty.screen = kind ? newterm(kind, stdout, stdin) : NULL;
    if (tty.screen && tigetstr("cup"))
        return true;
    if (tty.screen) {
        endwin();
        delscreen(tty.screen);
    }
    return error_set(err, ERROR_CONFIG,
                     "cannot draw on a terminal of type \"%s\"; set TERM, as to xterm-256color, "
                     "or print one screen with --once",
                     kind ? kind : "");
}

bool terminal_open(bool wants_colour, struct error *err)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &tty.modes_before) != 0)
        return error_set(err, ERROR_CONFIG,
                         "this is not a terminal; print one screen as text with --once");
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], NULL, &tty.actions_before[i]);
    if (!start_curses(err))
        return false;
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    guard_process();
    raw();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    curs_set(0);
    choose_looks(wants_colour);
    return true;
}

void terminal_close(void)
{
    endwin();
    restore_process();
    delscreen(tty.screen);
    buf_free(&tty.farewell);
}

struct area terminal_begin(struct canvas *canvas)
{
    return canvas_begin(canvas, MIN(COLS, MAX_SIDE), MIN(LINES, MAX_SIDE));
}

void terminal_show(const struct canvas *canvas)
{
    static cchar_t line[MAX_SIDE];
    const struct canvas_cell *cell = canvas->cells;

    for (int y = 0; y < canvas->height; y++) {
        int count = 0;

        for (int x = 0; x < canvas->width; x++, cell++) {
            struct look look = tty.looks[cell->paper][cell->ink];
            wchar_t text[CELL_CODE_POINTS + 1] = {0};

            for (size_t i = 0; i < CELL_CODE_POINTS; i++)
                text[i] = (wchar_t)cell->text[i];
            if (text[0])
                setcchar(&line[count++], text, look.attributes, look.pair, NULL);
        }
        mvadd_wchnstr(y, 0, line, count);
    }
    refresh();
}

static struct press read_mouse(void)
{
    MEVENT event;

    if (getmouse(&event) != OK)
        return (struct press){0};
    if (event.bstate & BUTTON1_PRESSED)
        return (struct press){.key = PRESS_CLICK, .x = event.x, .y = event.y};
    return (struct press){.key = event.bstate & BUTTON4_PRESSED   ? PRESS_UP
                                 : event.bstate & BUTTON5_PRESSED ? PRESS_DOWN
                                                                  : PRESS_NOTHING};
}

/* A key that ncurses does not know comes as a control sequence, whose letters are no keys. */
static bool skips_unknown_key(void)
{
    wint_t code;
    int status = get_wch(&code);

    if (status == OK && code == '[') {
        while (get_wch(&code) == OK && code < '@')
            continue;
        return true;
    }
    if (status == OK)
        unget_wch((wchar_t)code);
    else if (status == KEY_CODE_YES)
        ungetch((int)code);
    return false;
}

static int key_of_character(wint_t character)
{
    switch (character) {
    case CONTROL('C'):
    case CONTROL('\\'):
        return PRESS_QUIT;
    case PRESS_ESCAPE:
        return skips_unknown_key() ? PRESS_NOTHING : PRESS_ESCAPE;
    case CONTROL('H'):
        return PRESS_BACKSPACE;
    case CONTROL('L'):
        clearok(curscr, TRUE);
        return PRESS_NOTHING;
    case CONTROL('Z'):
        kill(0, SIGTSTP);
        return PRESS_NOTHING;
    default:
        return (int)character;
    }
}

static bool read_press(struct press *press)
{
    wint_t code;
    int status = get_wch(&code);

    *press = (struct press){0};
    if (status == OK)
        press->key = key_of_character(code);
    else if (status == KEY_CODE_YES && code == KEY_MOUSE)
        *press = read_mouse();
    for (size_t i = 0; status == KEY_CODE_YES && i < COUNT_OF(function_keys); i++) {
        if (function_keys[i].code == code)
            press->key = function_keys[i].key;
    }
    return status != ERR;
}

struct press terminal_wait(int64_t timeout_ms)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    struct timespec patience = clock_timespec(timeout_ms);
    struct press press;

    pass_on_stderr(-1);
    if (read_press(&press))
        return press;
    ppoll(&input, 1, &patience, &tty.mask_before);
    if (input.revents & (POLLHUP | POLLERR | POLLNVAL))
        return (struct press){.key = PRESS_QUIT};
    read_press(&press);
    return press;
}
