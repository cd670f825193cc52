#include "row/projection.h"

#include "base/alloc.h"
#include "row/cast.h"

static bool can_move(const struct batch *from, size_t from_field, const struct field *to)
{
    const uint8_t *nulls = from->columns[from_field].nulls;

    return cast_is_needless(&from->schema->fields[from_field], to) &&
           (to->nullable || !nulls || !memchr(nulls, 1, from->count));
}

/* Each side keeps having, or lacking, its NULL marks. */
static void swap_columns(struct column *from, struct column *to, size_t count)
{
    struct column moved = *from;

    *from = *to;
    *to = moved;
    if (from->nulls && to->nulls)
        return;
    to->nulls = from->nulls;
    from->nulls = moved.nulls;
    if (to->nulls)
        memset(to->nulls, 0, count);
}

static bool fill_column(const struct fill *fill, const struct batch *from, struct batch *to,
                        size_t field, struct error *err)
{
    if (fill->kind == FILL_FIELD)
        return cast_column(from, fill->field, to, field, err);
    if (fill->kind == FILL_CONSTANT)
        return cast_text(buf_span(&fill->constant), from->count, to, field, err);
    return cast_nulls(from->count, to, field, err);
}

bool projection_move(const struct fill *fills, struct batch *from, struct batch *to,
                     struct error *err)
{
    batch_truncate(to, 0);
    if (from->count == 0)
        return true;

    /* The column that takes each of `from`. They move last, as a cast may still read them. */
    struct column **takers = (struct column **)xcalloc(from->schema->field_count, sizeof *takers);
    bool ok = true;

    /* All columns of a batch have one capacity, whichever batch they come from. */
    batch_reserve(to, from->capacity);
    to->capacity = from->capacity;
    for (size_t i = 0; ok && i < to->schema->field_count; i++) {
        if (fills[i].kind == FILL_FIELD && !takers[fills[i].field] &&
            can_move(from, fills[i].field, &to->schema->fields[i]))
            takers[fills[i].field] = &to->columns[i];
        else
            ok = fill_column(&fills[i], from, to, i, err);
    }
    for (size_t i = 0; ok && i < from->schema->field_count; i++) {
        if (takers[i])
            swap_columns(&from->columns[i], takers[i], from->count);
    }
    batch_truncate(to, ok ? from->count : 0);
    batch_truncate(from, 0);
    free((void *)takers);
    return ok;
}

void fills_free(struct fill *fills, size_t count)
{
    for (size_t i = 0; fills && i < count; i++)
        buf_free(&fills[i].constant);
    free(fills);
}
