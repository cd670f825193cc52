#include "row/interleave.h"

#include "base/alloc.h"

/* From this average length on, copying whole stretches beats copying rows. */
#define LONG_STRETCH 16

struct plan {
    const struct pick *picks;
    size_t count;
    /* Where each stretch of a source's adjacent rows ends in `picks`; NULL to copy row by row. */
    uint32_t *ends;
    size_t stretch_count;
    /* For each source, the arrays of the column that is being copied. */
    const uint8_t **data;
    const uint32_t **offsets;
};

static void find_stretches(struct plan *plan)
{
    const struct pick *picks = plan->picks;
    uint32_t *ends = xmalloc(plan->count * sizeof *ends);
    size_t found = 0;

    for (size_t i = 1; i < plan->count; i++) {
        ends[found] = (uint32_t)i;
        found += (picks[i].source != picks[i - 1].source) | (picks[i].row != picks[i - 1].row + 1);
    }
    ends[found++] = (uint32_t)plan->count;
    if (found * LONG_STRETCH > plan->count) {
        free(ends);
        return;
    }
    plan->ends = ends;
    plan->stretch_count = found;
}

static ALWAYS_INLINE void copy_rows_of_width(struct plan plan, uint8_t *to, size_t width)
{
    for (size_t i = 0; i < plan.count; i++)
        memcpy(to + i * width, plan.data[plan.picks[i].source] + plan.picks[i].row * width, width);
}

static void copy_fixed(struct plan plan, uint8_t *to, size_t width)
{
    if (plan.ends) {
        for (size_t i = 0, start = 0; i < plan.stretch_count; start = plan.ends[i++]) {
            struct pick first = plan.picks[start];

            memcpy(to + start * width, plan.data[first.source] + first.row * width,
                   (plan.ends[i] - start) * width);
        }
    } else if (width == 1) {
        copy_rows_of_width(plan, to, 1);
    } else if (width == 4) {
        copy_rows_of_width(plan, to, 4);
    } else if (width == 8) {
        copy_rows_of_width(plan, to, 8);
    } else {
        copy_rows_of_width(plan, to, 16);
    }
}

static void copy_span_stretches(struct plan plan, struct buf *bytes, uint32_t *ends)
{
    for (size_t i = 0, start = 0; i < plan.stretch_count; start = plan.ends[i++]) {
        struct pick first = plan.picks[start];
        const uint32_t *offsets = plan.offsets[first.source] + first.row;
        size_t rows = plan.ends[i] - start;
        uint32_t shift = (uint32_t)bytes->len - offsets[0];

        buf_append(bytes, plan.data[first.source] + offsets[0], offsets[rows] - offsets[0]);
        for (size_t row = 0; row < rows; row++)
            ends[start + row] = offsets[row + 1] + shift;
    }
}

static void copy_span_rows(struct plan plan, struct buf *bytes, uint32_t *ends)
{
    size_t end = bytes->len;

    for (size_t i = 0; i < plan.count; i++) {
        const uint32_t *offsets = plan.offsets[plan.picks[i].source] + plan.picks[i].row;
        const uint8_t *value = plan.data[plan.picks[i].source] + offsets[0];
        size_t len = offsets[1] - offsets[0];

        if (end + len + INTERLEAVE_SLACK > bytes->capacity) {
            bytes->len = end;
            buf_reserve(bytes, len + INTERLEAVE_SLACK);
        }
        if (len <= INTERLEAVE_SLACK)
            memcpy(bytes->data + end, value, INTERLEAVE_SLACK);
        else
            memcpy(bytes->data + end, value, len);
        end += len;
        ends[i] = (uint32_t)end;
    }
    bytes->len = end;
}

static void copy_column(struct plan plan, struct batch *to, const struct batch *sources,
                        size_t source_count, size_t field)
{
    struct column *column = &to->columns[field];

    if (column->nulls) {
        for (size_t i = 0; i < source_count; i++)
            plan.data[i] = sources[i].columns[field].nulls;
        copy_fixed(plan, column->nulls + to->count, 1);
    }
    for (size_t i = 0; i < source_count; i++) {
        const struct column *source = &sources[i].columns[field];

        plan.data[i] = column->width > 0 ? source->values : source->bytes.data;
        plan.offsets[i] = source->offsets;
    }
    if (column->width > 0)
        copy_fixed(plan, (uint8_t *)column->values + to->count * column->width, column->width);
    else if (plan.ends)
        copy_span_stretches(plan, &column->bytes, column->offsets + to->count + 1);
    else
        copy_span_rows(plan, &column->bytes, column->offsets + to->count + 1);
}

void batch_interleave(struct batch *to, const struct batch *sources, size_t source_count,
                      const struct pick *picks, size_t count)
{
    if (count == 0)
        return;

    struct plan plan = {
        .picks = picks,
        .count = count,
        .data = (const uint8_t **)xcalloc(source_count, sizeof *plan.data),
        .offsets = (const uint32_t **)xcalloc(source_count, sizeof *plan.offsets),
    };

    find_stretches(&plan);
    batch_reserve(to, count);
    for (size_t field = 0; field < to->schema->field_count; field++)
        copy_column(plan, to, sources, source_count, field);
    to->count += count;
    free(plan.ends);
    free((void *)plan.data);
    free((void *)plan.offsets);
}
