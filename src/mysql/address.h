/* mysql/address.h - MariaDB's UUID, INET4 and INET6 values, as it prints them. */
#ifndef CDCLAKE_MYSQL_ADDRESS_H
#define CDCLAKE_MYSQL_ADDRESS_H

#include "base/buf.h"
#include "mysql/column_type.h"

/* The bytes may lack the zeros at their end, as they do in the binlog. False if there are too many.
 */
MUST_CHECK bool address_append(const struct column_type *type, struct span bytes, struct buf *out);

#endif
