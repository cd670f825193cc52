/* format/avro_kit.h - a parsed schema with a record of it, which files of that schema pass on.
 *
 * Most manifests are so small that making these takes longer than the rest of reading or writing
 * them. Safe from any thread.
 */
#ifndef CDCLAKE_FORMAT_AVRO_KIT_H
#define CDCLAKE_FORMAT_AVRO_KIT_H

#include "format/avro_datum.h"

struct avro_kit {
    struct buf text;
    struct datum_type type;
    struct datum record; /* It may hold old values. */
};

/* Fails as datum_type_parse does. */
MUST_CHECK bool avro_kit_take(struct span schema, struct avro_kit **kit, struct error *err);
/* Accepts NULL. `bytes` is the most that its record may have held, encoded. */
void avro_kit_return(struct avro_kit *kit, size_t bytes);

#endif
