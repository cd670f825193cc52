/* engine/process.h - signals and limits for the commands that write to a lake. */
#ifndef CDCLAKE_ENGINE_PROCESS_H
#define CDCLAKE_ENGINE_PROCESS_H

#include "config/pipeline.h"

/* From now on SIGTERM and SIGINT end the process with this status, unless stops are delayed. */
void process_set_up(int stop_status);
/* Sizes what all of the process shares: helper threads, spools' memory, and the allocator. */
void process_fit_to(const struct pipeline *pipeline);
/* While there is something to commit or to tidy, a first signal is only noted. */
void process_delay_stops(bool delay);
bool process_is_asked_to_stop(void);
/* From now on SIGHUP is only noted, and the second function tells once of each. */
void process_catch_hang_ups(void);
bool process_take_hang_up(void);

#endif
