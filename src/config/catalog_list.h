/* config/catalog_list.h - the catalogs to look for lake tables in. */
#ifndef CDCLAKE_CONFIG_CATALOG_LIST_H
#define CDCLAKE_CONFIG_CATALOG_LIST_H

#include "config/pipeline.h"

#define MAX_LISTED_CATALOGS 3

/* Starts as {0}. Two catalogs may list one table: keep the first that has its location. */
struct catalog_list {
    struct sink_config items[MAX_LISTED_CATALOGS]; /* They borrow their texts. */
    size_t count;
    char *folder;
    char *catalog_file;
};

/* For the value of --warehouse: a JDBC catalog if its file is there, a Hadoop catalog, and Paimon.
 * The caller frees the list even if this fails. */
MUST_CHECK bool catalog_list_of_warehouse(const char *uri, struct catalog_list *list,
                                          struct error *err);
void catalog_list_free(struct catalog_list *list);

#endif
