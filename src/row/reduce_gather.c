/* Copies added and removed rows into one batch, without a branch on which of the two a row is. */
#include "base/alloc.h"
#include "base/crew.h"
#include "row/reduce.h"

/* Rows this far ahead are fetched while one is copied, as gathers jump about in memory. */
#define PREFETCH_ROWS 16

struct pick {
    uint32_t row;
    uint32_t is_removed;
};

/* Each pair is for added rows, then for removed ones. A mask of 0 repeats the first row. */
struct sources {
    const struct pick *picks;
    size_t count;
    const struct column *columns[2];
    uint32_t masks[2];
};

static ALWAYS_INLINE uint32_t row_of(const struct sources *from, size_t i)
{
    return from->picks[i].row & from->masks[from->picks[i].is_removed];
}

static ALWAYS_INLINE const struct column *column_of(const struct sources *from, size_t i)
{
    return from->columns[from->picks[i].is_removed];
}

static ALWAYS_INLINE void copy_values(uint8_t *to, struct sources from, size_t width)
{
    for (size_t i = 0; i < from.count; i++)
        memcpy(to + i * width, (uint8_t *)column_of(&from, i)->values + row_of(&from, i) * width,
               width);
}

static void copy_spans(struct column *to, size_t first, struct sources from)
{
    for (size_t i = 0; i < from.count; i++) {
        struct span value = column_span(column_of(&from, i), row_of(&from, i));
        size_t near = i + PREFETCH_ROWS;
        size_t far = near + PREFETCH_ROWS;

        if (far < from.count) {
            __builtin_prefetch(&column_of(&from, far)->offsets[row_of(&from, far)]);
            __builtin_prefetch(column_span(column_of(&from, near), row_of(&from, near)).data);
        }
        buf_append(&to->bytes, value.data, value.len);
        column_end_value(to, first + i);
    }
}

static void copy_column(struct column *to, size_t first, struct sources from)
{
    for (size_t i = 0; to->nulls && i < from.count; i++)
        to->nulls[first + i] = column_is_null(column_of(&from, i), row_of(&from, i));
    if (to->width == 0)
        copy_spans(to, first, from);
    else if (to->width == 1)
        copy_values((uint8_t *)to->values + first, from, 1);
    else if (to->width == 4)
        copy_values((uint8_t *)to->values + first * 4, from, 4);
    else if (to->width == 8)
        copy_values((uint8_t *)to->values + first * 8, from, 8);
    else
        copy_values((uint8_t *)to->values + first * 16, from, 16);
}

struct gathering {
    struct batch *to;
    const struct changes *changes;
    const struct pick *picks;
    size_t count;
};

static void gather_field(void *context, size_t field)
{
    const struct gathering *gathering = context;
    const struct batch *added = &gathering->changes->added;
    const struct batch *removed = &gathering->changes->removed;
    struct batch *to = gathering->to;
    int32_t id = to->schema->fields[field].id;
    size_t index = schema_find_id(removed->schema, id);
    bool is_held = index < removed->schema->field_count;
    uint32_t zeros[4] = {0};
    uint8_t null = 1;
    struct column blank = {
        .nulls = &null, .values = zeros, .offsets = zeros, .bytes = {.data = &null}};
    struct column column = to->columns[field]; /* Or threads would share its cache line. */

    copy_column(&column, to->count,
                (struct sources){gathering->picks,
                                 gathering->count,
                                 {&added->columns[schema_find_id(added->schema, id)],
                                  is_held ? &removed->columns[index] : &blank},
                                 {UINT32_MAX, is_held ? UINT32_MAX : 0}});
    to->columns[field] = column;
}

void changes_gather(struct batch *to, const struct changes *changes,
                    const struct change_slice *slice, const uint32_t *numbers, size_t count)
{
    size_t shifts[2] = {slice->added.first, slice->removed.first - slice->added.count};
    struct pick *picks = xmalloc(count * sizeof *picks);

    for (size_t i = 0; i < count; i++) {
        bool is_removed = numbers[i] >= slice->added.count;

        picks[i] = (struct pick){(uint32_t)(numbers[i] + shifts[is_removed]), is_removed};
    }
    batch_reserve(to, count);
    crew_each(to->schema->field_count, gather_field, &(struct gathering){to, changes, picks, count},
              count * to->row_width < CREW_WORTHWHILE_BYTES);
    to->count += count;
    free(picks);
}
