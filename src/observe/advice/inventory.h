/* observe/advice/inventory.h - the tables that a pipeline selects, with the server's figures. */
#ifndef CDCLAKE_OBSERVE_ADVICE_INVENTORY_H
#define CDCLAKE_OBSERVE_ADVICE_INVENTORY_H

#include "observe/advice/probe.h"

/* Adds the tables to the advice, with their names, rows, status_rows and data_bytes. */
MUST_CHECK bool inventory_take(struct probe *probe, const struct pipeline *pipeline,
                               struct advice *advice, struct error *err);

#endif
