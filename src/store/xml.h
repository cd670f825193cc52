/* store/xml.h - as much XML as the replies of S3 and STS need: elements that hold text or others.
 */
#ifndef CDCLAKE_STORE_XML_H
#define CDCLAKE_STORE_XML_H

#include "base/buf.h"

/* Finds the next element of that name, at any depth, and moves *rest past it. */
bool xml_next(struct span *rest, const char *name, struct span *content);
/* The text of the first such element, its entities resolved. The caller frees it. NULL if none. */
char *xml_text(struct span xml, const char *name);
/* A time such as 2024-05-01T12:00:00.250Z or 2024-05-01T14:00:00+02:00. 0 for anything else. */
int64_t xml_time_ms(const char *text);

#endif
