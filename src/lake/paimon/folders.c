#include "lake/paimon/folders.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/random.h"

#define ID_DIGITS_MAX 18
#define NAME_BYTES_MAX 255

char *paimon_path(struct paimon_root root, const char *folder, const char *name)
{
    return xasprintf("%s/%s/%s", root.location, folder, name);
}

char *paimon_numbered_path(struct paimon_root root, const char *folder, int64_t id)
{
    return xasprintf("%s/%s/%s-%" PRId64, root.location, folder, folder, id);
}

bool paimon_is_bare_name(struct span name)
{
    return name.len > 0 && name.len <= NAME_BYTES_MAX && name.data[0] != '.' &&
           !memchr(name.data, '/', name.len) && !memchr(name.data, '\0', name.len);
}

const char *paimon_take_id(const char *text, int64_t *id)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > ID_DIGITS_MAX || (digits > 1 && *text == '0'))
        return NULL;
    *id = strtoll(text, NULL, 10);
    return text + digits;
}

bool paimon_list_names(struct paimon_root root, const char *folder, const char *prefix,
                       struct strings *names, struct error *err)
{
    char *path = paimon_path(root, folder, "");
    struct strings all = {0};
    bool ok = store_list(root.store, path, &all, err);

    for (size_t i = 0; i < all.count; i++) {
        if (strncmp(all.items[i], prefix, strlen(prefix)) == 0)
            strings_add(names, all.items[i]);
    }
    strings_free(&all);
    free(path);
    return ok;
}

static int compare_ids(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;

    return (first > second) - (first < second);
}

bool paimon_list_ids(struct paimon_root root, const char *folder, struct paimon_ids *ids,
                     struct error *err)
{
    char *prefix = xasprintf("%s-", folder);
    struct strings names = {0};
    bool ok = paimon_list_names(root, folder, prefix, &names, err);

    *ids = (struct paimon_ids){0};
    for (size_t i = 0; i < names.count; i++) {
        int64_t id;
        const char *rest = paimon_take_id(names.items[i] + strlen(prefix), &id);

        if (rest && !*rest)
            *ARRAY_PUSH(ids->items, ids->count) = id;
    }
    if (ids->count > 1)
        qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    strings_free(&names);
    free(prefix);
    return ok;
}

bool paimon_find_id_range(struct paimon_root root, const char *folder,
                          struct paimon_id_range *range, struct error *err)
{
    struct paimon_ids ids;
    bool ok = paimon_list_ids(root, folder, &ids, err);

    *range = (struct paimon_id_range){0};
    if (ids.count > 0)
        *range = (struct paimon_id_range){true, ids.items[0], ids.items[ids.count - 1]};
    free(ids.items);
    return ok;
}

bool paimon_numbered_exists(struct paimon_root root, const char *folder, int64_t id, bool *exists,
                            struct error *err)
{
    char *path = paimon_numbered_path(root, folder, id);
    bool ok = store_exists(root.store, path, exists, err);

    free(path);
    return ok;
}

bool paimon_read_if_present(struct store *store, const char *path, struct buf *out, bool *present,
                            struct error *err)
{
    *present = true;
    if (store_read(store, path, out, err))
        return true;
    if (!store_exists(store, path, present, err))
        return false;
    /* It may have appeared between the two looks. */
    return !*present || store_read(store, path, out, err);
}

bool paimon_remove_surely(struct store *store, const char *path, struct error *err)
{
    bool exists;

    store_discard(store, path);
    return store_exists(store, path, &exists, err) &&
           (!exists || error_set(err, ERROR_TABLE,
                                 "cannot remove %s; check the permissions of its folder", path));
}

bool paimon_write_new(struct paimon_root root, const char *folder, const char *prefix,
                      struct span bytes, char **name, struct error *err)
{
    char *uuid = random_uuid();
    char *chosen = xasprintf("%s-%s-0", prefix, uuid);
    char *path = paimon_path(root, folder, chosen);
    struct upload *upload = NULL;
    bool ok = upload_begin(root.store, path, &upload, err) && upload_write(upload, bytes, err) &&
              upload_finish(upload, err);

    *name = ok ? xstrdup(chosen) : NULL;
    upload_free(upload);
    free(path);
    free(chosen);
    free(uuid);
    return ok;
}
