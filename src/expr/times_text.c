/* The functions that write moments as text, and read them from text or from epoch numbers. */
#include "expr/casts.h"
#include "expr/date_pattern.h"
#include "expr/function.h"

#define USUAL_PATTERN "yyyy-MM-dd HH:mm:ss"

static bool compile_zone(const char *name, void **compiled, struct error *err)
{
    struct zone *zone;
    bool ok = zone_open(name, &zone, err);

    *compiled = zone;
    return ok;
}

static void free_zone(void *zone)
{
    zone_free(zone);
}

static const struct compiler zone_compiler = {compile_zone, free_zone};

static void add_default(struct node *node, size_t arg, const char *text)
{
    if (node->arg_count == arg)
        node_add_arg(node, node_constant(node_beside(node, NULL, NULL), plain_type(TYPE_STRING),
                                         &(union value){.text = span_of_text(text)}));
}

/* The pattern is the second argument, and a zone, if there is one, the third. */
static struct node *finish_patterned(struct node *node, struct field type, kernel *run)
{
    add_default(node, 1, USUAL_PATTERN);

    const struct node *pattern = node->args[1];
    struct error cause;

    if (pattern->family != FAMILY_STRING)
        return node_refuse(node);
    if (pattern->is_constant && pattern->states[0] == HAS_VALUE &&
        !pattern_check(pattern->values->text, type.type.id != TYPE_STRING, &cause)) {
        place_format_error(node->owner->err, pattern->place, "%s", cause.message);
        return NULL;
    }
    if (node->arg_count > 2 && !node_use_compiler(node, 2, &zone_compiler))
        return NULL;
    return node_finish(node, type, run);
}

static const struct zone *zone_of(struct node *node, size_t row)
{
    return node->arg_count > 2 ? node_compiled(node, node_arg(node, 2, row)->text)
                               : node->owner->zone;
}

/* The keyword is the pattern's style, here and below. */
static enum state format(struct node *node, size_t row, union value *out)
{
    const struct zone *zone = zone_of(node, row);
    int64_t wall = node_arg(node, 0, row)->whole, instant = wall;

    if (!zone)
        return FAILS_ARGUMENT;
    if (node->args[0]->family == FAMILY_TIMESTAMP && node->in_transform)
        instant = zone_to_instant(zone, wall);
    if (node->args[0]->family == FAMILY_INSTANT || node->in_transform)
        wall = zone_to_wall(zone, instant);
    return pattern_write(node_arg(node, 1, row)->text, (enum pattern_style)node->keyword, wall,
                         wall - instant, node_start_text(node))
               ? node_end_text(node, out)
               : FAILS_ARGUMENT;
}
KERNEL(format)

static struct node *bind_date_format_tz(struct node *node)
{
    if (node->args[0]->family == FAMILY_DATE)
        return node_refuse(node);
    if (node->arg_count == 2) {
        struct node *zone = node->args[1];

        add_default(node, 2, USUAL_PATTERN);
        node->args[1] = node->args[2];
        node->args[2] = zone;
    }
    node->keyword = PATTERN_FORMATTER;
    node->in_transform = true;
    return finish_patterned(node, plain_type(TYPE_STRING), format_rows);
}

/* The variant is the precision, unless a second argument gives it. With the keyword set, a moment
 * out of range is NULL. */
static enum state from_epoch(struct node *node, size_t row, union value *out)
{
    int64_t precision = node->arg_count > 1 ? node_arg(node, 1, row)->whole : node->variant;
    int128 micros =
        (int128)node_arg(node, 0, row)->whole * (precision == 0 ? MICROS_PER_SECOND : 1000);

    if (precision != 0 && precision != MILLIS_PRECISION)
        return FAILS_ARGUMENT;
    out->whole = (int64_t)micros;
    return moment_is_in_range(micros) ? HAS_VALUE : node->keyword ? IS_NULL : FAILS_RANGE;
}
KERNEL(from_epoch)

static struct node *bind_from_unixtime(struct node *node)
{
    node->args[0] = node_finish(node_beside(node, node->args[0], NULL),
                                plain_type(TYPE_TIMESTAMPTZ), from_epoch_rows);
    node->keyword = PATTERN_SIMPLE;
    return finish_patterned(node, plain_type(TYPE_STRING), format_rows);
}

static bool read_patterned(const struct node *node, size_t row, struct parsed_moment *moment)
{
    return pattern_read(node_arg(node, 1, row)->text, (enum pattern_style)node->keyword,
                        node_arg(node, 0, row)->text, moment);
}

/* Of a time that the clock repeats, SimpleDateFormat takes the second. */
static int64_t later_instant(const struct parsed_moment *moment, const struct zone *zone)
{
    int64_t instant = moment_instant(moment, zone);
    int64_t later = zone_to_instant(zone, moment->wall + MICROS_PER_DAY) - MICROS_PER_DAY;

    return !moment->has_offset && zone_to_wall(zone, later) == moment->wall ? later : instant;
}

static enum state unix_timestamp(struct node *node, size_t row, union value *out)
{
    struct parsed_moment moment;

    if (node->arg_count == 0)
        out->whole = node->owner->now / MICROS_PER_SECOND;
    else if (read_patterned(node, row, &moment))
        out->whole = later_instant(&moment, node->owner->zone) / MICROS_PER_SECOND;
    else
        out->whole = INT64_MIN;
    return HAS_VALUE;
}
KERNEL(unix_timestamp)

static struct node *bind_unix_timestamp(struct node *node)
{
    node->keyword = PATTERN_SIMPLE;
    return (node->arg_count == 0 ? node_finish : finish_patterned)(node, plain_type(TYPE_LONG),
                                                                   unix_timestamp_rows);
}

static enum state to_date(struct node *node, size_t row, union value *out)
{
    struct parsed_moment moment;

    if (!read_patterned(node, row, &moment) || (node->in_transform && !moment.has_day))
        return IS_NULL;
    out->whole = floor_divide(moment.wall, MICROS_PER_DAY);
    return HAS_VALUE;
}
KERNEL(to_date)

static struct node *bind_to_date(struct node *node)
{
    struct field type = {.type.id = TYPE_DATE, .nullable = true};
    enum family family = node->args[0]->family;

    if (node->arg_count == 1 &&
        (family >= FAMILY_DATE || (family == FAMILY_STRING && !node->in_transform)))
        return node_cast(node->args[0], type, CAST_TRY);
    if (family != FAMILY_STRING)
        return node_refuse(node);
    add_default(node, 1, "yyyy-MM-dd");
    node->keyword = node->in_transform ? PATTERN_FORMATTER : PATTERN_SIMPLE;
    return finish_patterned(node, type, to_date_rows);
}

static enum state to_timestamp(struct node *node, size_t row, union value *out)
{
    const struct zone *zone = zone_of(node, row);
    struct parsed_moment moment;

    if (!zone)
        return FAILS_ARGUMENT;
    if (!read_patterned(node, row, &moment)) {
        if (node->in_transform)
            return FAILS_TEXT;
        if (node->keyword == PATTERN_SIMPLE || !moment_read(node_arg(node, 0, row)->text, &moment))
            return IS_NULL;
    }
    if (node->family == FAMILY_INSTANT)
        moment.wall = zone_to_instant(zone, moment.wall);
    else if (node->in_transform)
        moment.wall = zone_to_wall(zone, moment_instant(&moment, zone));
    out->whole = cast_cut_moment(&node->type, moment.wall);
    return HAS_VALUE;
}
KERNEL(to_timestamp)

static struct node *finish_reading(struct node *node, enum type_id id, enum pattern_style style)
{
    struct field type = timed_type(id, MILLIS_PRECISION);

    type.nullable = !node->in_transform;
    node->keyword = style;
    return finish_patterned(node, type, to_timestamp_rows);
}

static struct node *bind_to_timestamp(struct node *node)
{
    return finish_reading(node, TYPE_TIMESTAMP,
                          node->in_transform ? PATTERN_SIMPLE : PATTERN_FORMATTER);
}

static struct node *bind_to_timestamp_ltz(struct node *node)
{
    struct field type = timed_type(TYPE_TIMESTAMPTZ, MILLIS_PRECISION);

    if (node->args[0]->family == FAMILY_STRING) {
        add_default(node, 1, node->in_transform ? USUAL_PATTERN ".SSS" : USUAL_PATTERN);
        add_default(node, 2, "UTC");
        return finish_reading(node, TYPE_TIMESTAMPTZ, PATTERN_FORMATTER);
    }
    for (size_t i = 0; i < node->arg_count; i++) {
        if (node->args[i]->family != FAMILY_WHOLE)
            return node_refuse(node);
    }
    node->variant = MILLIS_PRECISION;
    node->keyword = type.nullable = !node->in_transform;
    return node_finish(node, type, from_epoch_rows);
}

static struct node *bind_date_format(struct node *node)
{
    enum family family = node->args[0]->family;
    bool is_timestamp = family >= FAMILY_TIMESTAMP;

    if (family < FAMILY_TIME && family != FAMILY_STRING)
        return node_refuse(node);
    node->keyword = family == FAMILY_STRING || (node->in_transform && is_timestamp)
                        ? PATTERN_SIMPLE
                        : PATTERN_FORMATTER;
    node->in_transform &= is_timestamp;
    if (family == FAMILY_STRING) {
        struct node *reading = node_beside(node, node->args[0], NULL);

        reading->in_transform = false;
        node->args[0] = finish_reading(reading, TYPE_TIMESTAMP, PATTERN_SIMPLE);
    } else if (!is_timestamp) {
        node->args[0] = node_widen(node->args[0], plain_type(TYPE_TIMESTAMP));
    }
    return finish_patterned(node, plain_type(TYPE_STRING), format_rows);
}

static struct node *bind_date_add(struct node *node)
{
    if (node->args[0]->family < FAMILY_DATE && node->args[0]->family != FAMILY_STRING)
        return node_refuse(node);

    struct node *sum =
        node_beside(node, node->args[1], node_widen(node->args[0], plain_type(TYPE_DATE)));

    sum->keyword = UNIT_DAY;
    sum = function_bind(function_find("TIMESTAMPADD"), sum);
    return node_widen(sum, plain_type(TYPE_STRING));
}

const struct function time_text_functions[] = {
    {"DATE_FORMAT", "?s", .bind = bind_date_format},
    {"DATE_FORMAT_TZ", "ts[s", .bind = bind_date_format_tz},
    {"DATE_ADD", "?i", .bind = bind_date_add},
    {"FROM_UNIXTIME", "i[s", .bind = bind_from_unixtime},
    {"UNIX_TIMESTAMP", "[ss", .bind = bind_unix_timestamp, .is_volatile = true},
    {"TO_DATE", "?[s", .bind = bind_to_date},
    {"TO_TIMESTAMP", "s[s", .bind = bind_to_timestamp},
    {"TO_TIMESTAMP_LTZ", "?[?s", .bind = bind_to_timestamp_ltz},
    {0},
};
