#include "format/parquet/row_group.h"

#include "base/alloc.h"
#include "format/parquet/layout.h"

#define LONGEST_BOUND 16
/* Keys often share a long start, and their bounds decide which files a lookup reads. */
#define LONGEST_KEY_BOUND 128

static size_t longest_bound(const struct row_group *group, size_t field)
{
    /* Readers take a bound of a fixed-length column for a value of it. */
    if (group->options->whole_bounds ||
        physical_of_field(&group->schema->fields[field]).type == PHYSICAL_FIXED)
        return SIZE_MAX;
    return schema_is_key(group->schema, field) ? LONGEST_KEY_BOUND : LONGEST_BOUND;
}

static size_t column_of(const struct row_group *group, size_t field)
{
    return group->options->sources ? group->options->sources[field] : field;
}

static struct chunk_source source_of(const struct row_group *group, size_t field)
{
    return (struct chunk_source){
        .field = &group->schema->fields[field],
        .column = &group->batch->columns[column_of(group, field)],
        .first = group->first,
        .rows = group->count,
        .longest_bound = longest_bound(group, field),
    };
}

static bool are_twins(const struct row_group *group, size_t a, size_t b)
{
    return a != b && column_of(group, a) == column_of(group, b) &&
           longest_bound(group, a) == longest_bound(group, b);
}

/* Another field with the very same chunk, or field_count. Paimon's files hold their keys twice. */
static size_t find_twin(const struct row_group *group, size_t field)
{
    size_t twin = group->options->sources ? 0 : group->schema->field_count;

    while (twin < group->schema->field_count && !are_twins(group, field, twin))
        twin++;
    return twin;
}

static bool is_light(const struct row_group *group)
{
    return group->count * group->batch->row_width < CREW_WORTHWHILE_BYTES;
}

static bool make_chunk_ahead(void *context, size_t field, size_t hand, struct error *err)
{
    struct row_group *group = context;
    struct chunk_source source = source_of(group, field);
    size_t twin = find_twin(group, field);
    bool waits = twin < group->schema->field_count
                     ? twin < field
                     : !group->holds_bulky && (is_light(group) || chunk_is_bulky(&source));

    return waits || chunk_writer_write(&group->hands[hand], &source, &group->made[field],
                                       &group->chunks[field], err);
}

/* Threads share out the columns. A bulky one is left to its turn, when they share out its pages. */
bool row_group_make_ahead(struct row_group *group, struct error *err)
{
    size_t field_count = group->schema->field_count;

    group->chunks = xcalloc(field_count, sizeof *group->chunks);
    group->made = xcalloc(field_count, sizeof *group->made);
    for (size_t i = 0; i < COUNT_OF(group->hands); i++)
        group->hands[i].options = group->options;
    return crew_do((struct chores){field_count, make_chunk_ahead, NULL, group, is_light(group)},
                   err);
}

static bool write_chunk(struct row_group *group, size_t field, struct page_stream *out,
                        struct error *err)
{
    struct chunk_source source = source_of(group, field);
    struct written_chunk *chunk = &group->chunks[field];

    if (group->made[field].pending.len > 0)
        return page_stream_add(out, buf_span(&group->made[field].pending), err);

    size_t twin = find_twin(group, field);

    if (twin > field)
        return chunk_writer_write(group->hands, &source, out, chunk, err);
    *chunk = group->chunks[twin];
    chunk->statistics.bounds = (struct column_bounds){0};
    bounds_merge(&chunk->statistics.bounds, source.field->type,
                 &group->chunks[twin].statistics.bounds);
    return page_stream_add(out, buf_span(&group->made[twin].pending), err);
}

bool row_group_write(struct row_group *group, struct upload *upload, struct error *err)
{
    struct page_stream out = {.upload = upload};
    bool ok = true;

    for (size_t i = 0; ok && i < group->schema->field_count; i++)
        ok = write_chunk(group, i, &out, err);
    ok = ok && page_stream_flush(&out, err);
    buf_free(&out.pending);
    return ok;
}

void row_group_free(struct row_group *group)
{
    for (size_t i = 0; group->chunks && i < group->schema->field_count; i++) {
        column_bounds_free(&group->chunks[i].statistics.bounds);
        buf_free(&group->made[i].pending);
    }
    for (size_t i = 0; i < COUNT_OF(group->hands); i++)
        chunk_writer_free(&group->hands[i]);
    free(group->chunks);
    free(group->made);
}
