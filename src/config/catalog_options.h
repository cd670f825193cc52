/* config/catalog_options.h - the options that say which catalog holds the tables, and how to reach
 * it. No error shows a value, since it may hold a secret. */
#ifndef CDCLAKE_CONFIG_CATALOG_OPTIONS_H
#define CDCLAKE_CONFIG_CATALOG_OPTIONS_H

#include "config/option_value.h"
#include "config/pipeline.h"

/* Gives a server's URI as it is, and a SQLite URI as an absolute path. */
MUST_CHECK bool catalog_uri_parse(const char *text, const char *folder, char **uri,
                                  struct error *err);
/* What a REST catalog calls a warehouse: a name, an ARN or a location. */
MUST_CHECK bool catalog_warehouse_name(const char *text, char **name, struct error *err);
MUST_CHECK bool catalog_property_set(struct properties *properties,
                                     const struct option_value *value, struct error *err);
/* Checks the URI, the warehouse and the properties against the catalog's type. `uri` is the
 * setting that gave the URI, or NULL. */
MUST_CHECK bool catalog_settle(struct pipeline *pipeline, const struct setting *uri,
                               struct error *err);

#endif
