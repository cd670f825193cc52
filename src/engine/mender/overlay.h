/* engine/mender/overlay.h - makes the changes that give keys in doubt their rows in the source. */
#ifndef CDCLAKE_ENGINE_MENDER_OVERLAY_H
#define CDCLAKE_ENGINE_MENDER_OVERLAY_H

#include "engine/mender/subject.h"

/* Adds the keys of all the journal's changes to it, as entries of this kind. */
MUST_CHECK bool overlay_widen(const struct forms *forms, struct journal *journal,
                              enum entry_kind as, struct error *err);
/* Fills subject->overlay for the keys and arrivals that are held or were found. */
MUST_CHECK bool overlay_make(struct subject *subject, struct error *err);

#endif
