#include "mysql/convert.h"

bool conversion_refuse_damaged(struct conversion *job)
{
    return error_set(job->err, ERROR_TABLE,
                     "a value is not a valid %.80s; check the table with CHECK TABLE",
                     job->plan->source->type);
}

bool conversion_refuse_null(struct conversion *job)
{
    return error_set(job->err, ERROR_TABLE,
                     "a value is NULL, but the lake table requires one; make the lake's column "
                     "optional, or if it partitions a Paimon table, change partition.key");
}

bool conversion_refuse_ambiguous(struct conversion *job, const char *value, const char *remedy)
{
    return error_set(job->err, ERROR_TABLE,
                     "a key holds %s, so two keys could become one in the lake; %s", value, remedy);
}
