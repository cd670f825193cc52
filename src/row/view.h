/* row/view.h - a batch that shows other batches' columns, and copies nothing.
 *
 * It can only be read, and only while those columns stay as they are.
 */
#ifndef CDCLAKE_ROW_VIEW_H
#define CDCLAKE_ROW_VIEW_H

#include "row/batch.h"

/* Borrows the schema. A column must be set before it is read. */
void view_init(struct batch *view, const struct schema *schema);
/* Accepts a zeroed view. */
void view_release(struct batch *view);
/* Shows those columns of `from` whose ids it has, and takes its count. Their types must agree. */
void view_show(struct batch *view, const struct batch *from);

#endif
