#include "engine/transform/mapped_load.h"

#include "base/alloc.h"
#include "engine/transform/mapper.h"

struct mapped_load {
    const struct recipe *recipe;
    struct sink_load *inner;
    struct mapper *mapper;
};

void *mapped_load_new(const struct recipe *recipe, struct sink_load *inner)
{
    struct mapped_load *load = xmalloc(sizeof *load);

    *load = (struct mapped_load){.recipe = recipe, .inner = inner};
    return load;
}

bool mapped_load_write(void *self, const struct batch *rows, struct error *err)
{
    struct mapped_load *load = self;
    const struct schema *lake = recipe_schema(load->recipe, STAGE_LAKE);
    struct mapped mapped;

    return (load->mapper || mapper_new(load->recipe, lake, true, &load->mapper, err)) &&
           mapper_run(load->mapper, rows, NULL, &mapped, err) &&
           (mapped.rows->count == 0 || sink_load_write(load->inner, mapped.rows, err));
}

bool mapped_load_is_full(const void *self)
{
    return sink_load_is_full(((const struct mapped_load *)self)->inner);
}

bool mapped_load_finish(void *self, struct error *err)
{
    struct mapped_load *load = self;

    mapper_free(load->mapper);
    load->mapper = NULL;
    return sink_load_finish(load->inner, err);
}

bool mapped_load_add(void *self, struct error *err)
{
    return sink_load_add(((struct mapped_load *)self)->inner, err);
}

void mapped_load_free(void *self)
{
    struct mapped_load *load = self;

    sink_load_free(load->inner);
    mapper_free(load->mapper);
    free(load);
}
