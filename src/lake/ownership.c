#include "lake/ownership.h"

#define FROM_GIVEN                                                                                 \
    "with scan.startup.mode and its keys set to a position from before that writer's last commit"

bool ownership_refuse(const char *location, enum foreign_cause cause, struct error *err)
{
    static const char *const causes[] = {
        [FOREIGN_WRITTEN] = "holds data that cdclake did not write",
        [FOREIGN_CONTINUED] = "was continued by a Flink job after cdclake's last commit",
        [FOREIGN_STATE_LOST] = "has no source position, since another program has expired the last "
                               "snapshot that held one",
    };

    return error_set(err, ERROR_TABLE,
                     "lake table %s %s; to take it over, stop its writer and start `cdclake run "
                     "--adopt reload`, or `cdclake run --adopt position` %s",
                     location, causes[cause],
                     cause == FOREIGN_CONTINUED ? "to replay the binlog since that commit"
                                                : FROM_GIVEN);
}

bool ownership_refuse_rival(const char *location, struct error *err)
{
    return error_set(err, ERROR_TABLE,
                     "another job, such as Flink's, is still writing to lake table %s; stop that "
                     "job, then start `cdclake run --adopt reload`, or leave the table to it",
                     location);
}
