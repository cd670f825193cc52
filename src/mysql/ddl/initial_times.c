/* What old rows get in an added column of dates or times. */
#include "mysql/ddl/filling.h"
#include "mysql/ddl/numeral.h"
#include "mysql/literal.h"

#define MAX_TIME_HOURS 838

/* Moves the time in `out` between UTC and the session's zone, by the server's own tables. */
static bool shift_zone(struct filling *filling, bool to_utc)
{
    struct span zone = filling->edit->detail->session.time_zone;
    struct buf sql = {0};

    if (span_equal(zone, span_of_text("+00:00")))
        return true;
    if (zone.len == 0)
        return false;
    buf_printf(&sql, "SELECT CONVERT_TZ(TIMESTAMP '%s', %s", buf_text(filling->out),
               to_utc ? "" : "'+00:00', ");
    literal_append_string("utf8mb4", zone, &sql);
    buf_append_text(&sql, to_utc ? ", '+00:00')" : ")");
    return fill_by_asking(filling, &sql);
}

static uint32_t cut_micros(uint32_t micros, unsigned digits)
{
    uint32_t unit = 1;

    for (; digits < MAX_FRACTION_DIGITS; digits++)
        unit *= 10;
    return micros - micros % unit;
}

bool fill_now(struct filling *filling)
{
    const struct ddl_detail *detail = filling->edit->detail;
    const struct column_type *type = &filling->column->parsed;
    uint32_t micros = cut_micros(detail->session.micros, type->length);
    struct moment now = moment_of_micros(detail->timestamp * MICROS_PER_SECOND + micros);
    /* MariaDB takes no digits to mean the column's own precision. */
    bool is_bare = !filling->literal.has_digits && dialect_is_mariadb(filling->edit->dialect);

    if ((type->kind != COLUMN_DATETIME && type->kind != COLUMN_TIMESTAMP) ||
        (filling->literal.digits != type->length && !is_bare) ||
        (type->length > 0 && !detail->session.has_micros) || micros >= MICROS_PER_SECOND)
        return false;
    moment_append(&now, COLUMN_DATETIME, type->length, filling->out);
    return type->kind == COLUMN_TIMESTAMP || shift_zone(filling, false);
}

enum old_values fill_moment(struct filling *filling)
{
    const struct column_type *type = &filling->column->parsed;
    struct moment moment = {0};
    bool is_time = type->kind == COLUMN_TIME;
    bool is_zero = !is_bytes(filling) && span_equal(filling->text, span_of_text("0"));

    if (!is_zero && (filling->literal.kind != LITERAL_TEXT ||
                     !numeral_to_moment(filling->text, !is_time, &moment)))
        return VALUES_UNKNOWN;
    if (moment.hour > (is_time ? MAX_TIME_HOURS - 1 : 23) &&
        !(is_time && moment.hour == MAX_TIME_HOURS && moment.micros == 0))
        return VALUES_UNKNOWN;
    if (cut_micros(moment.micros, type->length) != moment.micros)
        return VALUES_UNKNOWN;
    if (!is_time && !moment_has_real_date(&moment))
        return VALUES_NULL;
    moment_append(&moment, type->kind, type->length, filling->out);
    return constant_if(type->kind != COLUMN_TIMESTAMP || shift_zone(filling, true));
}
