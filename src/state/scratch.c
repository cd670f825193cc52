#include "state/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"

#define SET_UP                                                                                     \
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -4096; BEGIN"

int scratch_open(const char *folder, const char *tables, sqlite3 **database)
{
    char *path = xasprintf("%s/scratch-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC), code = SQLITE_CANTOPEN;

    if (file >= 0) {
        close(file);
        code = sqlite3_open_v2(path, database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
        code = code ? code : sqlite3_exec(*database, SET_UP, NULL, NULL, NULL);
        code = code ? code : sqlite3_exec(*database, tables, NULL, NULL, NULL);
        unlink(path);
    }
    free(path);
    return code;
}

bool scratch_check(int code, const char *held, const char *folder, struct error *err)
{
    bool is_disk = code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN;

    return code == SQLITE_OK ||
           error_outage(err, is_disk ? OUTAGE_DISK : OUTAGE_NONE, "cannot keep %s in %s: %s%s",
                        held, folder, sqlite3_errstr(code), is_disk ? "; make room there" : "");
}
