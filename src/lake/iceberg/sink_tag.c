/* A tag is a ref with a maximum age, so any engine's expiry lets it go when it is due. */
#include "lake/iceberg/commit.h"
#include "lake/iceberg/sink_internal.h"

struct tag {
    const char *name;
    int64_t keep_ms;
};

static bool add_ref(const struct iceberg_table *base, json_t *document, void *context,
                    struct error *err)
{
    const struct tag *tag = context;
    json_t *refs = json_member_container(document, "refs", JSON_OBJECT);

    (void)err;
    if (!base->current || json_object_get(refs, tag->name) || strcmp(tag->name, "main") == 0)
        return true;

    /* A ref's age is that of its snapshot, which in a quiet table may be far older than the tag. */
    int64_t now_ms = json_integer_value(json_object_get(document, "last-updated-ms"));
    int64_t age_ms = MAX(now_ms - base->current->timestamp_ms, 0);
    int64_t max_age_ms = age_ms + MIN(MAX(tag->keep_ms, 1), INT64_MAX - age_ms);

    json_object_set_new(refs, tag->name,
                        json_pack("{s:I,s:s,s:I}", "snapshot-id", (json_int_t)base->current->id,
                                  "type", "tag", "max-ref-age-ms", (json_int_t)max_age_ms));
    return true;
}

static bool try_tag(struct iceberg_sink *sink, const void *context, struct iceberg_table **next,
                    struct error *err)
{
    struct tag tag = *(const struct tag *)context;

    return iceberg_commit_edit(sink->table, add_ref, &tag, next, err);
}

bool iceberg_sink_tag(void *self, const char *name, int64_t keep_ms, struct error *err)
{
    struct iceberg_sink *sink = self;

    return !sink->table->current ||
           iceberg_sink_publish(sink, try_tag, &(struct tag){name, keep_ms}, err);
}
