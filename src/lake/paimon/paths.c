#include "lake/paimon/paths.h"

#include <float.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "base/random.h"
#include "base/utf8.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/types.h"
#include "lake/single_value.h"
#include "row/value_text.h"

#define ESCAPED "\"#%'*/:=?\\{}[]^\x7f"
#define FOLDER_NAME_MAX 255
/* The years 0 to 9999, which Java writes in four digits. */
#define FIRST_DAY (-719528)
#define LAST_DAY 2932896

/* Java spells reals in its own way, binaries by their address, and without legacy names it spells
 * instants in the local time zone. */
static bool can_spell(const struct field *field, bool legacy)
{
    enum type_id id = field->type.id;

    if (id == TYPE_FLOAT || id == TYPE_DOUBLE || id == TYPE_BINARY)
        return false;
    return legacy || (id != TYPE_TIMESTAMPTZ && field->detail.form != FORM_TIME);
}

bool paimon_check_partition_types(const struct paimon_schema *schema, struct error *err)
{
    for (size_t i = 0; i < schema->partition.field_count; i++) {
        const struct field *field = &schema->partition.fields[i];

        if (can_spell(field, schema->options.legacy_partition_names))
            continue;

        char *type = paimon_type_text(field);

        error_format(err, ERROR_TABLE,
                     "partition column '%s' has the type %s, which cannot name a folder; "
                     "partition by an integer, a date or a string",
                     field->name, type);
        free(type);
        return false;
    }
    return true;
}

static bool append_date(struct buf *out, int64_t days)
{
    if (days < FIRST_DAY || days > LAST_DAY)
        return false;

    struct civil_date date = calendar_date((int32_t)days);

    buf_printf(out, "%04d-%02d-%02d", date.year, date.month, date.day);
    return true;
}

/* The legacy form drops what is zero at the end; the other has at least the declared digits. */
static bool append_timestamp(struct buf *out, int64_t micros, unsigned precision, bool legacy)
{
    int64_t days = floor_divide(micros, MICROS_PER_DAY);

    if (!append_date(out, days))
        return false;

    int64_t of_day = micros - days * MICROS_PER_DAY;
    int seconds = (int)(of_day / MICROS_PER_SECOND);
    int fraction = (int)(of_day % MICROS_PER_SECOND);

    if (legacy && fraction == 0)
        precision = 0;
    else if (legacy)
        precision = fraction % 1000 == 0 ? MILLIS_PRECISION : MICROS_PRECISION;
    buf_printf(out, "%c%02d:%02d", legacy ? 'T' : ' ', seconds / 3600, seconds / 60 % 60);
    if (!legacy || seconds % 60 != 0 || fraction != 0)
        buf_printf(out, ":%02d", seconds % 60);
    if (precision > 0 || fraction != 0) {
        buf_printf(out, ".%06d", fraction);
        for (unsigned digits = MICROS_PRECISION;
             digits > precision && out->data[out->len - 1] == '0'; digits--)
            out->len--;
    }
    return true;
}

static bool append_value(struct buf *out, const struct field *field, struct span value, bool legacy)
{
    enum type_id id = field->type.id;

    if (id == TYPE_STRING) {
        buf_append(out, value.data, value.len);
        return true;
    }

    int128 number = single_value_integer(value);

    if (id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMPTZ)
        return append_timestamp(out, (int64_t)number, field_time_precision(field), legacy);
    if (id == TYPE_DATE && !legacy)
        return append_date(out, (int64_t)number);
    if (id == TYPE_BOOLEAN)
        buf_append_text(out, number != 0 ? "true" : "false");
    else
        value_text_append_number(number, field->type.scale, out);
    return true;
}

/* As Java's Character.isWhitespace, which leaves out the no-break spaces. */
static bool is_space(uint32_t c)
{
    return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ') || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a && c != 0x2007) || c == 0x2028 || c == 0x2029 ||
           c == 0x205f || c == 0x3000;
}

static bool is_blank(struct span text)
{
    uint32_t code_point;

    for (size_t len; (len = utf8_decode(text, &code_point)) > 0 && is_space(code_point);)
        text = (struct span){text.data + len, text.len - len};
    return text.len == 0;
}

static void append_escaped(struct buf *out, struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < ' ' || strchr(ESCAPED, text.data[i]))
            buf_printf(out, "%%%02X", text.data[i]);
        else
            buf_append_byte(out, text.data[i]);
    }
}

static bool append_level(struct buf *path, const struct field *field, struct paimon_value value,
                         const struct paimon_options *options, struct error *err)
{
    struct buf text = {0};
    bool ok =
        value.is_null || append_value(&text, field, value.bytes, options->legacy_partition_names);

    buf_append_byte(path, '/');

    size_t start = path->len;

    append_escaped(path, span_of_text(field->name));
    buf_append_byte(path, '=');
    append_escaped(path, is_blank(buf_span(&text)) ? span_of_text(options->default_partition_name)
                                                   : buf_span(&text));
    buf_free(&text);
    return (ok && path->len - start <= FOLDER_NAME_MAX) ||
           error_set(err, ERROR_TABLE,
                     "a value of partition column '%s' is too long or too large to name a folder; "
                     "partition by another column",
                     field->name);
}

bool paimon_bucket_folder(const char *table_location, const struct paimon_schema *schema,
                          struct span partition, int32_t bucket, char **folder, struct error *err)
{
    const struct schema *fields = &schema->partition;
    struct buf path = {0};
    struct batch values;

    batch_init(&values, fields);
    buf_append_text(&path, table_location);

    bool ok = paimon_row_decode(partition, &values) ||
              error_set(err, ERROR_TABLE, "a manifest of %s holds a damaged partition value",
                        table_location);

    for (size_t i = 0; ok && i < fields->field_count; i++)
        ok = append_level(&path, &fields->fields[i], paimon_value_at(&values.columns[i], 0),
                          &schema->options, err);
    buf_printf(&path, "/bucket-%" PRId32, bucket);
    *folder = ok ? buf_take_text(&path) : NULL;
    buf_free(&path);
    batch_free(&values);
    return ok;
}

static bool append_readable(struct buf *out, const struct field *field, struct paimon_value value)
{
    if (value.is_null)
        buf_append_text(out, "NULL");
    else if (field->type.id == TYPE_FLOAT || field->type.id == TYPE_DOUBLE)
        buf_printf(out, "%.*g", field->type.id == TYPE_FLOAT ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG,
                   single_value_real(value.bytes));
    else if (field->type.id == TYPE_BINARY)
        buf_append_hex(out, value.bytes);
    else
        return append_value(out, field, value.bytes, false);
    return true;
}

bool paimon_partition_label(const struct schema *fields, struct span partition, struct buf *label)
{
    struct batch values;

    batch_init(&values, fields);

    bool ok = paimon_row_decode(partition, &values);

    for (size_t i = 0; ok && i < fields->field_count; i++) {
        buf_printf(label, "%s%s=", i > 0 ? "/" : "", fields->fields[i].name);
        ok = append_readable(label, &fields->fields[i], paimon_value_at(&values.columns[i], 0));
    }
    batch_free(&values);
    return ok;
}

char *paimon_new_data_file_name(const struct paimon_options *options)
{
    char *uuid = random_uuid();
    char *name = xasprintf("%s%s-0.parquet", options->data_file_prefix, uuid);

    free(uuid);
    return name;
}
