#include "engine/process.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cautious_clock.h"
#include "base/crew.h"
#include "base/spool.h"
#include "engine/memory.h"
#include "store/patience.h"

#define LEAST_MAPPED_BYTES (256 * KIB)
#define MOST_KEPT_BYTES (16 * MIB)

static volatile sig_atomic_t is_asked_to_stop;
static volatile sig_atomic_t is_asked_to_reread;
static volatile sig_atomic_t delays_stops;
static volatile sig_atomic_t status_on_stop;

static void on_stop_signal(int number)
{
    /* Dying at any instant is safe, so a second signal need not wait. */
    if (!delays_stops || is_asked_to_stop)
        _exit(delays_stops ? 128 + number : status_on_stop);
    is_asked_to_stop = 1;
}

void process_set_up(int stop_status)
{
    struct sigaction stop = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    struct rlimit files;

    status_on_stop = stop_status;
    cautious_clock_ms(); /* From here on, it notices jumps. */
    patience_watch(process_is_asked_to_stop);
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    signal(SIGXFSZ, SIG_IGN); /* The write that was too much then fails like any other. */
    /* A partitioned load writes many files at once. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
#ifdef M_MMAP_THRESHOLD
    /* Left to itself, glibc keeps large freed blocks in each thread's arena, past the limit. */
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED_BYTES);
#endif
}

void process_fit_to(const struct pipeline *pipeline)
{
    crew_set_size((size_t)pipeline->parallelism);
    spool_set_shared_memory(memory_for_small_spools(pipeline));
#ifdef M_MMAP_THRESHOLD
    /* With nothing kept, the buffers of every row group would be faulted in anew. */
    size_t kept = MIN(memory_kept_by_each_arena(pipeline), MOST_KEPT_BYTES);

    mallopt(M_MMAP_THRESHOLD, (int)MAX(kept / 4, LEAST_MAPPED_BYTES));
    mallopt(M_TRIM_THRESHOLD, (int)kept);
#endif
}

void process_delay_stops(bool delay)
{
    delays_stops = delay;
}

bool process_is_asked_to_stop(void)
{
    return is_asked_to_stop;
}

static void on_hang_up(int number)
{
    (void)number;
    is_asked_to_reread = 1;
}

void process_catch_hang_ups(void)
{
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hang_up, .sa_flags = SA_RESTART}, NULL);
}

bool process_take_hang_up(void)
{
    if (!is_asked_to_reread)
        return false;
    is_asked_to_reread = 0;
    return true;
}
