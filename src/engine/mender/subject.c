#include "engine/mender/subject.h"

#include "base/alloc.h"

struct visiting {
    const struct workshop *workshop;
    struct batch rows;
    struct batch whole; /* Held rows, before they are cut down to the fields asked for. */
    rows_visitor *visit;
    void *context;
};

struct forms *forms_new(struct shape *shape, const struct schema *removed)
{
    struct forms *forms = xcalloc(1, sizeof *forms);

    forms->shares = 1;
    forms->shape = shape;
    schema_of_key(&forms->decoded_key, &shape->decoded);
    for (size_t i = 0; i < forms->decoded_key.field_count; i++)
        forms->decoded_key.fields[i].nullable = false;
    schema_of_key(&forms->key, &shape->lake);
    schema_copy(&forms->removed, removed);
    return forms;
}

struct forms *forms_share(struct forms *forms)
{
    forms->shares++;
    return forms;
}

void forms_free(struct forms *forms)
{
    if (!forms || --forms->shares > 0)
        return;
    shape_free(forms->shape);
    schema_free(&forms->key);
    schema_free(&forms->decoded_key);
    schema_free(&forms->removed);
    free(forms);
}

void subject_add_field(const struct subject *subject, struct schema *fields, const char *name)
{
    const struct schema *lake = &subject->forms->shape->lake;
    size_t found = schema_find(lake, name);

    if (found < lake->field_count && schema_find(fields, name) == fields->field_count)
        schema_add_field(fields, lake->fields[found]);
}

static bool visit_rows(void *context, struct error *err)
{
    struct visiting *visiting = context;
    bool ok =
        visiting->workshop->may_go_on(visiting->workshop->context, err) &&
        (visiting->rows.count == 0 || visiting->visit(visiting->context, &visiting->rows, err));

    batch_truncate(&visiting->rows, 0);
    return ok;
}

static bool visit_held_rows(void *context, struct error *err)
{
    struct visiting *visiting = context;

    batch_append(&visiting->rows, &visiting->whole);
    return visit_rows(visiting, err);
}

bool subject_visit_lake(const struct subject *subject, const struct schema *fields,
                        rows_visitor *visit, void *context, struct error *err)
{
    const struct workshop *workshop = subject->workshop;
    struct visiting visiting = {.workshop = workshop, .visit = visit, .context = context};
    struct scan *scan = NULL;
    bool ok = workshop->open_scan(workshop->context, subject, fields, &scan, err);

    batch_init(&visiting.rows, fields);
    batch_init(&visiting.whole, &subject->forms->shape->lake);
    while (ok && (ok = scan_next(scan, &visiting.rows, err)) && visiting.rows.count > 0)
        ok = visit_rows(&visiting, err);
    scan_free(scan);
    ok = ok && journals_read_rows(&subject->held, ENTRY_ADDED, &visiting.whole,
                                  (struct drain){0, visit_held_rows, &visiting}, err);
    batch_free(&visiting.whole);
    batch_free(&visiting.rows);
    return ok;
}

bool subject_visit_source(struct subject *subject, const struct batch *keys, struct span condition,
                          rows_visitor *visit, void *context, struct error *err)
{
    const struct workshop *workshop = subject->workshop;
    const struct shape *shape = subject->forms->shape;
    struct visiting visiting = {.workshop = workshop, .visit = visit, .context = context};
    struct chunk_reader reader = {
        .connection = workshop->connection,
        .definition = &shape->definition,
        .decoder = decoder_new(&shape->definition, &shape->decoded, workshop->charsets),
        .rows = &visiting.rows,
        .rows_limit_bytes = workshop->memory_bytes / 4,
        .flush = visit_rows,
        .context = &visiting};
    uint64_t row_count;

    batch_init(&visiting.rows, &shape->decoded);

    bool ok = (keys ? key_reader_read(&reader, keys, err)
                    : chunk_read_where(&reader, condition, &row_count, err)) &&
              visit_rows(&visiting, err);

    subject->zero_dates += decoder_take_zero_dates(reader.decoder);
    decoder_free(reader.decoder);
    chunk_reader_free(&reader);
    batch_free(&visiting.rows);
    return ok;
}
