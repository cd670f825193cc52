#include "row/view.h"

#include "base/alloc.h"

void view_init(struct batch *view, const struct schema *schema)
{
    batch_init(view, schema);

    size_t row_width = view->row_width;

    batch_free(view);
    *view = (struct batch){.schema = schema,
                           .columns = xcalloc(schema->field_count + 1, sizeof *view->columns),
                           .row_width = row_width};
}

void view_release(struct batch *view)
{
    free(view->columns);
    *view = (struct batch){0};
}

void view_show(struct batch *view, const struct batch *from)
{
    for (size_t i = 0; i < from->schema->field_count; i++) {
        int32_t id = from->schema->fields[i].id;
        size_t field = i < view->schema->field_count && view->schema->fields[i].id == id
                           ? i
                           : schema_find_id(view->schema, id);

        if (field < view->schema->field_count)
            view->columns[field] = from->columns[i];
    }
    view->count = view->capacity = from->count;
}
