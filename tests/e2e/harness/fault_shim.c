/* Preloaded into a program, it fills the disk, fails a sync or moves the clock for that program
 * alone. The file that CDCLAKE_FAULTS names holds the switches, which faults.py sets. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct board {
    _Atomic int64_t is_disk_full;
    _Atomic int64_t syncs_until_failure; /* 1 fails the next one, and -1 all. */
    _Atomic int64_t clock_offset_seconds;
    _Atomic int64_t refused_writes;
    _Atomic int64_t failed_syncs;
    _Atomic int64_t shifted_readings;
};

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static struct board unset;
static struct board *board = &unset;
static int (*next_clock_gettime)(clockid_t clock, struct timespec *now);

__attribute__((constructor)) static void map_board(void)
{
    const char *path = getenv("CDCLAKE_FAULTS");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

    next_clock_gettime = NEXT(clock_gettime);
    if (fd < 0)
        return;
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static int refuse(void)
{
    board->refused_writes++;
    errno = ENOSPC;
    return -1;
}

/* As on a real disk, a write is cut short first, and one within the file still works. */
ssize_t pwrite64(int fd, const void *bytes, size_t len, off_t offset)
{
    struct stat info;

    if (board->is_disk_full && fstat(fd, &info) == 0 && offset + (off_t)len > info.st_size) {
        if (offset > 0 || len < 2)
            return refuse();
        len /= 2;
    }
    return NEXT(pwrite64)(fd, bytes, len, offset);
}

int mkdir(const char *path, mode_t mode)
{
    return board->is_disk_full && access(path, F_OK) != 0 ? refuse() : NEXT(mkdir)(path, mode);
}

static bool is_due_to_fail(void)
{
    int64_t left = board->syncs_until_failure;

    while (left > 0 && !atomic_compare_exchange_weak(&board->syncs_until_failure, &left, left - 1))
        continue;
    return left == 1 || left < 0;
}

/* Linux drops the pages that it could not write, and lets the next sync pass. So a new file turns
 * into zeros here, and whoever trusts a second try commits those. */
static int fail_sync(int fd)
{
    struct stat info;

    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY && fstat(fd, &info) == 0 &&
        (ftruncate(fd, 0) != 0 || ftruncate(fd, info.st_size) != 0))
        abort();
    board->failed_syncs++;
    errno = EIO;
    return -1;
}

int fsync(int fd)
{
    return is_due_to_fail() ? fail_sync(fd) : NEXT(fsync)(fd);
}

int fdatasync(int fd)
{
    return is_due_to_fail() ? fail_sync(fd) : NEXT(fdatasync)(fd);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = (next_clock_gettime ? next_clock_gettime : NEXT(clock_gettime))(clock, now);
    int64_t offset = board->clock_offset_seconds;

    if (clock == CLOCK_REALTIME && offset != 0) {
        now->tv_sec += offset;
        board->shifted_readings++;
    }
    return status;
}
