/* row/batch_spool.h - sets rows aside in a spool, as they lie in memory. */
#ifndef CDCLAKE_ROW_BATCH_SPOOL_H
#define CDCLAKE_ROW_BATCH_SPOOL_H

#include "base/spool.h"
#include "row/batch.h"

/* These two make and read a record, for a caller that stores it otherwise. Both append. */
void batch_pack(const struct batch *batch, struct buf *record);
void batch_unpack(struct span bytes, struct batch *batch);

/* Adds one record. The batch is not empty. */
MUST_CHECK bool batch_spool_write(struct spool *spool, const struct batch *batch,
                                  struct error *err);
/* Appends the rows of the record at `offset` to a batch of the same schema. */
MUST_CHECK bool batch_spool_read(struct spool *spool, uint64_t offset, struct batch *batch,
                                 struct error *err);

#endif
