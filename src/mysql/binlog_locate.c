/* Finds the position that a startup mode names. */
#include <inttypes.h>

#include "mysql/binlog_files.h"

static bool read_file_time(struct binlog *binlog, const struct place *file, int64_t *second,
                           struct error *err)
{
    const struct transaction *step;

    if (!binlog_start_file(binlog, file, err))
        return false;
    do {
        if (!binlog_read_step(binlog, &step, err))
            return false;
    } while (!step->opens_file);
    *second = step->step.end->file_time;
    return true;
}

/* The last file that was begun before that second, or else the first if none was ever purged. */
static bool find_file_at(struct binlog *binlog, const struct retained_binlog *retained,
                         int64_t second, size_t *file, struct error *err)
{
    int64_t begun;

    *file = 0;
    if (!read_file_time(binlog, retained->file_ends, &begun, err))
        return false;
    if (begun > second && place_file_number(retained->file_ends) > 1)
        return error_set(err, ERROR_CONFIG,
                         "the source has purged its binlog from before %" PRId64 "000; give a "
                         "later scan.startup.timestamp-millis, or use scan.startup.mode: initial",
                         begun);
    for (size_t last = retained->file_count - 1; *file < last;) {
        size_t middle = (*file + last + 1) / 2;

        if (!read_file_time(binlog, &retained->file_ends[middle], &begun, err))
            return false;
        if (begun < second)
            *file = middle;
        else
            last = middle - 1;
    }
    return true;
}

/* Reads from the start of a file, which also gives the GTID set, to the last boundary that is not
 * beyond `limit` and has no transaction of `second` or later before it. */
static bool scan(struct binlog *binlog, const struct place *file, const struct place *limit,
                 int64_t second, struct position *position, struct error *err)
{
    const struct server *server = binlog_options_of(binlog)->server;

    position->place = *file;
    position->place.offset = FIRST_EVENT_OFFSET;
    if (!binlog_start_file(binlog, file, err))
        return false;
    for (bool opened = false; !opened || place_compare(&position->place, &server->end) < 0;) {
        const struct transaction *next;

        if (!binlog_read_step(binlog, &next, err))
            return false;
        if (next->step.id != STEP_NO_TRANSACTION &&
            (place_compare(next->step.end, limit) > 0 || next->timestamp >= second)) {
            /* History from before GTIDs were turned on can be read only by its place. */
            position->has_gtids &= next->step.id == STEP_GTID;
            break;
        }
        position_advance(position, &next->step);
        if (next->earlier_gtids && server->uses_gtids) {
            position->has_gtids = true;
            gtid_set_add_all(&position->gtids, next->earlier_gtids);
        }
        opened |= next->earlier_gtids != NULL;
    }
    return true;
}

static bool locate_offset(struct binlog *binlog, const struct retained_binlog *retained,
                          struct position *position, struct error *err)
{
    const struct startup_config *startup = &binlog_options_of(binlog)->source->startup;
    size_t file = retained_find(retained, startup->file);

    if (file == retained->file_count)
        return error_set(err, ERROR_CONFIG,
                         "the source has no binlog file %s (its oldest is %s); correct "
                         "scan.startup.specific-offset.file, or use scan.startup.mode: initial",
                         startup->file, retained->file_ends[0].file);

    struct place limit = retained->file_ends[file];

    if ((uint64_t)startup->offset > limit.offset)
        return error_set(err, ERROR_CONFIG,
                         "%s ends at %" PRIu64 "; correct scan.startup.specific-offset.pos",
                         limit.file, limit.offset);
    limit.offset = (uint64_t)startup->offset;
    return scan(binlog, &limit, &limit, INT64_MAX, position, err);
}

static bool locate_gtids(struct binlog *binlog, const struct retained_binlog *retained,
                         struct position *position, struct error *err)
{
    static const char option[] = "scan.startup.specific-offset.gtid-set";
    const struct server *server = binlog_options_of(binlog)->server;

    position->place = retained_start(retained);
    position->has_gtids = true;
    if (!server->uses_gtids)
        return error_set(err, ERROR_CONFIG,
                         "%s needs gtid_mode = ON at the source; give a file and pos instead",
                         option);
    if (!gtid_set_parse(&position->gtids, binlog_options_of(binlog)->source->startup.gtid_set))
        return error_set(err, ERROR_CONFIG,
                         "%s is no GTID set; write it as the source prints gtid_executed", option);
    if (!gtid_set_has_all(&retained->logged, &position->gtids))
        return error_set(err, ERROR_CONFIG,
                         "%s holds transactions that the source lacks; correct it", option);
    if (!gtid_set_has_all(&position->gtids, &retained->purged))
        return error_set(err, ERROR_CONFIG,
                         "the source has purged transactions that %s lacks; give a later set, or "
                         "use scan.startup.mode: initial",
                         option);
    return true;
}

bool binlog_locate(struct binlog *binlog, const struct retained_binlog *retained,
                   struct position *position, struct error *err)
{
    const struct startup_config *startup = &binlog_options_of(binlog)->source->startup;
    int64_t second = startup->mode == STARTUP_TIMESTAMP ? startup->timestamp_ms / 1000 : 0;
    size_t file = 0;

    if (startup->mode == STARTUP_SPECIFIC_OFFSET)
        return startup->gtid_set ? locate_gtids(binlog, retained, position, err)
                                 : locate_offset(binlog, retained, position, err);
    return (second == 0 || find_file_at(binlog, retained, second, &file, err)) &&
           scan(binlog, &retained->file_ends[file], &binlog_options_of(binlog)->server->end, second,
                position, err);
}
