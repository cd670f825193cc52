/* mysql/binlog_files.h - reads a binlog file from its start, to search it. */
#ifndef CDCLAKE_MYSQL_BINLOG_FILES_H
#define CDCLAKE_MYSQL_BINLOG_FILES_H

#include "mysql/binlog.h"

const struct binlog_options *binlog_options_of(const struct binlog *binlog);
MUST_CHECK bool binlog_start_file(struct binlog *binlog, const struct place *file,
                                  struct error *err);
/* As binlog_next, but it neither lets events gather nor looks back for XA transactions. */
MUST_CHECK bool binlog_read_step(struct binlog *binlog, const struct transaction **step,
                                 struct error *err);

#endif
