#include "lake/paimon/tags.h"

#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/damage.h"
#include "lake/json.h"

bool paimon_tags_read(struct paimon_root root, struct paimon_tags *tags, struct error *err)
{
    struct strings names = {0};
    bool ok = paimon_list_names(root, PAIMON_TAGS, PAIMON_TAG_PREFIX, &names, err);

    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = paimon_path(root, PAIMON_TAGS, names.items[i]);
        struct paimon_snapshot tag;

        /* One that is gone by now may only have been renamed. */
        ok = paimon_snapshot_read_file(root.store, path, &tag, err) &&
             (tag.id != PAIMON_NO_SNAPSHOT ||
              error_set(err, ERROR_TRANSIENT, "%s vanished while it was read", path));
        if (ok) {
            *ARRAY_PUSH(tags->items, tags->count) = tag;
            strings_add(&tags->files, names.items[i]);
        }
        free(path);
    }
    strings_free(&names);
    return ok;
}

void paimon_tags_free(struct paimon_tags *tags)
{
    for (size_t i = 0; i < tags->count; i++)
        paimon_snapshot_free(&tags->items[i]);
    free(tags->items);
    strings_free(&tags->files);
    *tags = (struct paimon_tags){0};
}

/* Paimon counts from a time on the local wall clock. We go by a member of our own, which means the
 * same in every zone and tells our tags from others'. */
static void add_retention(json_t *tag, int64_t keep_ms)
{
    int64_t now_ms = clock_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm local;

    keep_ms = MIN(keep_ms, INT64_MAX - now_ms);
    localtime_r(&seconds, &local);
    json_object_set_new(tag, "tagCreateTime",
                        json_pack("[iiiiiii]", local.tm_year + 1900, local.tm_mon + 1,
                                  local.tm_mday, local.tm_hour, local.tm_min, MIN(local.tm_sec, 59),
                                  (int)(now_ms % 1000 * 1000000)));
    json_object_set_new(tag, "tagTimeRetained", json_real((double)keep_ms / 1000));
    json_object_set_new(tag, PAIMON_TAG_EXPIRY, json_integer(now_ms + keep_ms));
}

bool paimon_tag_create(struct paimon_root root, int64_t snapshot_id, const char *name,
                       int64_t keep_ms, struct error *err)
{
    char *source = paimon_numbered_path(root, PAIMON_SNAPSHOTS, snapshot_id);
    char *path = xasprintf("%s/" PAIMON_TAGS "/" PAIMON_TAG_PREFIX "%s", root.location, name);
    struct buf snapshot = {0};
    json_t *tag = NULL;
    bool created;
    bool ok = store_read(root.store, source, &snapshot, err) &&
              ((json_file_parse(buf_span(&snapshot), &tag, err) && json_is_object(tag)) ||
               error_damaged(err, "%s is damaged", source));

    if (ok) {
        add_retention(tag, keep_ms);

        char *text = json_file_text(tag);

        ok = store_create(root.store, path, span_of_text(text), &created, err);
        free(text);
    }
    json_decref(tag);
    buf_free(&snapshot);
    free(path);
    free(source);
    return ok;
}
