#include "lake/set_aside.h"

#include "base/alloc.h"
#include "base/random.h"
#include "store/move.h"

bool set_aside_folders(struct store *store, const char *location, const struct strings *names,
                       struct buf *where, struct error *err)
{
    char *uuid = random_uuid();
    bool ok = true;

    buf_printf(where, "%s/.damaged-%.8s", location, uuid);
    for (size_t i = 0; ok && i < names->count; i++) {
        char *from = xasprintf("%s/%s", location, names->items[i]);
        char *to = xasprintf("%s/%s", buf_text(where), names->items[i]);

        ok = store_move_folder(store, from, to, err);
        free(from);
        free(to);
    }
    free(uuid);
    return ok;
}
