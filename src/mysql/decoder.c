#include "base/alloc.h"
#include "mysql/decoder_state.h"

static struct column_plan plan_column(const struct decoder *decoder, size_t index)
{
    const struct source_column *column = &decoder->definition->columns[index];
    struct column_plan plan = {.source = column,
                               .type = decoder->schema->fields[index].type,
                               .is_key = definition_is_key(decoder->definition, index),
                               .json_dialect = charsets_json_dialect(decoder->charsets)};

    if (column->parsed.kind == COLUMN_JSON)
        plan.charset = charset_unicode("utf8mb4");
    else if (column->charset)
        plan.charset = charsets_find(decoder->charsets, column->charset);
    if (column->parsed.kind == COLUMN_DECIMAL)
        decimal_layout_init(&plan.decimal, column->parsed.length, column->parsed.scale);
    return plan;
}

struct decoder *decoder_new(const struct table_definition *definition, const struct schema *schema,
                            const struct charsets *charsets)
{
    struct decoder *decoder = xmalloc(sizeof *decoder);

    *decoder = (struct decoder){.definition = definition, .schema = schema, .charsets = charsets};
    decoder->plans = xcalloc(definition->column_count, sizeof *decoder->plans);
    for (size_t i = 0; i < definition->column_count; i++)
        decoder->plans[i] = plan_column(decoder, i);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    free(decoder->plans);
    free(decoder->result_layouts);
    free(decoder->result_fields);
    buf_free(&decoder->map);
    logged_table_free(&decoder->logged);
    for (size_t i = 0; i < COUNT_OF(decoder->sides); i++) {
        row_image_free(&decoder->images[i]);
        row_image_free(&decoder->picked_images[i]);
        free(decoder->sides[i].fields);
    }
    free(decoder);
}

uint64_t decoder_take_zero_dates(struct decoder *decoder)
{
    uint64_t count = decoder->zero_dates;

    decoder->zero_dates = 0;
    return count;
}

/* Copying such text would put bytes that are not UTF-8 into the lake. */
static bool refuse_unlearnt(struct conversion *job)
{
    return error_set(job->err, ERROR_TABLE, "the server's mapping of character set %s is not known",
                     job->plan->source->charset);
}

converter *decoder_pick_converter(const struct column_plan *plan, enum origin origin, uint8_t wire)
{
    switch (plan->source->parsed.kind) {
    case COLUMN_INTEGER:
    case COLUMN_YEAR:
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
    case COLUMN_DECIMAL:
        return number_converter(plan, origin);
    case COLUMN_BIT:
        return plan->type.id == TYPE_BOOLEAN ? number_converter(plan, origin)
                                             : string_converter(plan, origin);
    case COLUMN_DATE:
    case COLUMN_TIME:
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return time_converter(plan, origin, wire);
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_BLOB:
        return plan->source->charset && !plan->charset ? refuse_unlearnt
                                                       : string_converter(plan, origin);
    default:
        return string_converter(plan, origin);
    }
}

bool decoder_convert_block(const struct decoder *decoder, const struct field_source *fields,
                           struct conversion *job, struct batch *batch)
{
    const struct span *cells = job->cells;

    batch_reserve(batch, job->count);
    job->first_row = batch->count;
    for (size_t i = 0, count = batch->schema->field_count; i < count; i++) {
        job->plan = &decoder->plans[fields[i].column];
        job->cells = cells + fields[i].cell;
        job->out = &batch->columns[i];
        if (!fields[i].convert(job)) {
            error_prefix(job->err, "column %s", job->plan->source->name);
            return false;
        }
    }
    batch->count += job->count;
    return true;
}
