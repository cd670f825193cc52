#include "config/catalog_list.h"

#include <unistd.h>

#include "base/alloc.h"
#include "config/paths.h"
#include "store/location.h"

bool catalog_list_of_warehouse(const char *uri, struct catalog_list *list, struct error *err)
{
    char *here = getcwd(NULL, 0);
    bool ok = paths_resolve_warehouse(uri, here ? here : "/", &list->folder, err);

    free(here);
    if (!ok) {
        error_prefix(err, "--warehouse");
        return false;
    }

    bool is_local = !location_object(list->folder);

    if (is_local && access(list->folder, F_OK) != 0)
        return error_set(err, ERROR_CONFIG, "--warehouse: %s does not exist", list->folder);
    list->catalog_file = xasprintf("%s/" DEFAULT_CATALOG_FILE, list->folder);
    if (is_local && access(list->catalog_file, F_OK) == 0)
        list->items[list->count++] = (struct sink_config){.catalog_type = CATALOG_JDBC,
                                                          .warehouse = list->folder,
                                                          .catalog_file = list->catalog_file,
                                                          .catalog_name = DEFAULT_CATALOG_NAME};
    list->items[list->count++] = (struct sink_config){.warehouse = list->folder};
    list->items[list->count++] =
        (struct sink_config){.type = SINK_PAIMON, .warehouse = list->folder};
    return true;
}

void catalog_list_free(struct catalog_list *list)
{
    free(list->folder);
    free(list->catalog_file);
    *list = (struct catalog_list){0};
}
