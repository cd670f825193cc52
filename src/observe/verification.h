/* observe/verification.h - the report of `cdclake verify`. */
#ifndef CDCLAKE_OBSERVE_VERIFICATION_H
#define CDCLAKE_OBSERVE_VERIFICATION_H

#include "engine/verify/verify.h"
#include "observe/report.h"

/* Each table that does not pass gives a critical finding. */
void collect_verification(const struct verification *verification, struct report *report);

#endif
