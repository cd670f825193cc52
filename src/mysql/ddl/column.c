/* A column as information_schema would show it. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "mysql/ddl/edit.h"

#define MAX_VARCHAR_BYTES 65535
#define MAX_SET_LABELS 64
#define DEFAULT_DECIMAL_DIGITS 10
#define DEFAULT_VECTOR_LENGTH 2048

unsigned column_character_bytes(const struct dialect *dialect, const struct source_column *column)
{
    const struct collation *collation = collations_find(&dialect->collations, column->collation);

    return collation ? collation->max_bytes : column->charset ? UTF8_MAX_BYTES : 1;
}

bool column_extends_labels(const struct source_column *old, const struct source_column *now)
{
    struct strings start = {now->labels.items, MIN(now->labels.count, old->labels.count)};

    return strings_equal(&old->labels, &start);
}

static void print_integer(const struct dialect *dialect, const struct type_spec *type,
                          struct buf *out)
{
    static const uint8_t widths[][2] = {
        [1] = {4, 3}, [2] = {6, 5}, [3] = {9, 8}, [4] = {11, 10}, [8] = {20, 20}};
    uint64_t width = type->length > 0 ? type->length : widths[type->size][type->is_unsigned];
    bool is_boolean = type->size == 1 && width == 1 && !type->is_unsigned;

    if (type->is_zerofill || is_boolean || !dialect_since(dialect, 80019, NEVER))
        buf_printf(out, "(%" PRIu64 ")", width);
}

static void print_lengths(const struct dialect *dialect, const struct type_spec *type,
                          struct buf *out)
{
    uint64_t length = type->length;

    switch (type->kind) {
    case COLUMN_INTEGER:
        print_integer(dialect, type, out);
        return;
    case COLUMN_DECIMAL:
        buf_printf(out, "(%" PRIu64 ",%" PRIu64 ")", length > 0 ? length : DEFAULT_DECIMAL_DIGITS,
                   type->scale);
        return;
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        if (type->has_scale && length > 0)
            buf_printf(out, "(%" PRIu64 ",%" PRIu64 ")", length, type->scale);
        return;
    case COLUMN_YEAR:
        length = dialect_since(dialect, 80019, NEVER) ? 0 : length == 2 ? 2 : 4;
        break;
    case COLUMN_BIT:
        length = MAX(length, 1);
        break;
    case COLUMN_VECTOR:
        length = type->has_length ? length : DEFAULT_VECTOR_LENGTH;
        break;
    default:
        break;
    }
    if (length > 0)
        buf_printf(out, "(%" PRIu64 ")", length);
}

static void print_plain(const struct dialect *dialect, const struct type_spec *type,
                        struct buf *out)
{
    bool is_renamed =
        strcmp(type->name, "geometrycollection") == 0 && dialect_since(dialect, 80000, NEVER);

    buf_append_text(out, is_renamed ? "geomcollection" : type->name);
    print_lengths(dialect, type, out);
    if (type->kind == COLUMN_YEAR)
        return;
    buf_append_text(out, type->is_unsigned ? " unsigned" : "");
    buf_append_text(out, type->is_zerofill ? " zerofill" : "");
}

static void print_string(const struct dialect *dialect, const struct type_spec *type,
                         const struct collation *collation, struct buf *out)
{
    static const char *const sizes[] = {NULL, "tiny", "", "medium", "long"};
    uint64_t length = type->has_length ? type->length : type->kind == COLUMN_CHAR;
    uint64_t bytes = length * collation->max_bytes;
    unsigned size = type->size;

    if (type->kind == COLUMN_BLOB || bytes > MAX_VARCHAR_BYTES) {
        if (bytes > 0 || (type->has_length && dialect_since(dialect, 80000, NEVER))) {
            for (size = 1; size < 4 && bytes > blob_bytes(size);)
                size++;
        }
        buf_printf(out, "%s%s", sizes[size], collation->charset ? "text" : "blob");
    } else {
        buf_printf(out, "%s%s(%" PRIu64 ")", type->kind == COLUMN_VARCHAR ? "var" : "",
                   collation->charset ? "char" : "binary", length);
    }
    if (type->is_compressed)
        buf_append_text(out, " /*M!100301 COMPRESSED*/");
}

/* The server prints a type in three-byte UTF-8. */
static void print_label(const char *label, struct buf *out)
{
    buf_append_byte(out, '\'');
    for (const uint8_t *at = (const uint8_t *)label; *at; at++) {
        if (*at >= 0xf0) {
            buf_append_byte(out, '?');
            at += UTF8_MAX_BYTES - 1;
        } else if (*at == '\n' || *at == '\r') {
            buf_append_text(out, *at == '\n' ? "\\n" : "\\r");
        } else {
            if (*at == '\'' || *at == '\\')
                buf_append_byte(out, *at);
            buf_append_byte(out, *at);
        }
    }
    buf_append_byte(out, '\'');
}

static bool is_readable_label(const struct literal *label, const struct collation *collation)
{
    struct span text = buf_span(&label->text);
    const struct charset *unicode = collation->charset ? charset_unicode(collation->charset) : NULL;

    if (text.len > 0 && memchr(text.data, 0, text.len))
        return false;
    if (label->kind == LITERAL_TEXT)
        return collation->charset || ascii_prefix(text) == text.len;
    return (label->kind == LITERAL_BYTES || label->kind == LITERAL_BITS) &&
           (unicode ? unicode->form == CHARSET_UTF8 : ascii_prefix(text) == text.len);
}

static bool define_labels(struct edit *edit, const struct type_spec *type,
                          const struct collation *collation, struct source_column *column,
                          struct buf *out)
{
    struct buf all = {0};
    bool is_known = type->kind == COLUMN_ENUM || type->label_count <= MAX_SET_LABELS;

    buf_append_text(out, type->name);
    for (size_t i = 0; is_known && i < type->label_count; i++) {
        struct span text = buf_span(&type->labels[i].text);

        is_known = is_readable_label(&type->labels[i], collation) && utf8_is_valid(text);
        if (!is_known)
            break;
        while (collation->charset && text.len > 0 && text.data[text.len - 1] == ' ')
            text.len--;
        strings_adopt(&column->labels, xstrndup(text.len ? (const char *)text.data : "", text.len));
        buf_append(&all, text.data, text.len);
        buf_append_byte(out, i == 0 ? '(' : ',');
        print_label(column->labels.items[i], out);
    }
    buf_append_byte(out, ')');

    bool ok = !is_known ||
              dialect_can_store(edit->dialect, collation, buf_span(&all), &is_known, edit->err);

    buf_free(&all);
    return ok && (is_known || edit_fail(edit, "the server may have changed a label of column %s",
                                        column->name));
}

static void set_collation(struct source_column *column, const struct collation *collation)
{
    free(column->charset);
    free(column->collation);
    column->charset = collation->charset ? xstrdup(collation->charset) : NULL;
    column->collation = collation->charset ? xstrdup(collation->name) : NULL;
}

static bool set_type(struct edit *edit, struct source_column *column, struct buf *type)
{
    free(column->type);
    column->type = buf_take_text(type);
    if (column_type_parse(column->type, &column->parsed, edit->err))
        return true;
    error_prefix(edit->err, "column %s", column->name);
    return false;
}

static bool define_type(struct edit *edit, const struct type_spec *type,
                        struct source_column *column, struct buf *out)
{
    if (type->name && type->label_count == 0) {
        print_plain(edit->dialect, type, out);
        return true;
    }

    const struct collation *collation =
        dialect_resolve(edit->dialect, &edit->detail->session, &type->text, edit->collation);

    if (!collation)
        return edit_fail(edit, "the collation of column %s is not known", column->name);
    if (edit->conversion && collation->charset)
        collation = edit->conversion;
    set_collation(column, collation);
    if (type->name)
        return define_labels(edit, type, collation, column, out);
    print_string(edit->dialect, type, collation, out);
    return true;
}

static bool is_nullable(const struct edit *edit, const struct column_spec *spec)
{
    if (spec->nullability != NULL_UNSAID)
        return spec->nullability == NULL_ALLOWED &&
               !(spec->auto_increment && dialect_is_mariadb(edit->dialect));
    return spec->type.kind != COLUMN_TIMESTAMP ||
           (spec->generation != GENERATED_NEVER && dialect_is_mariadb(edit->dialect)) ||
           dialect_has_explicit_timestamps(edit->dialect, &edit->detail->session);
}

bool column_define(struct edit *edit, const struct column_spec *spec, struct source_column *column)
{
    struct buf type = {0};

    *column = (struct source_column){.name = xstrdup(spec->name),
                                     .nullable = is_nullable(edit, spec),
                                     .auto_increment = spec->auto_increment,
                                     .generation = spec->generation};
    strings_copy(&column->expression, &spec->expression);

    bool ok = define_type(edit, &spec->type, column, &type) && set_type(edit, column, &type);

    buf_free(&type);
    return ok;
}

static bool is_utf8(const char *charset)
{
    return charset && strncmp(charset, "utf8", 4) == 0;
}

/* The server leaves the labels' bytes as they are, and reads them in the new character set. */
static bool keeps_labels(const struct source_column *column, const struct collation *to)
{
    const struct charset *from_form = charset_unicode(column->charset);
    const struct charset *to_form = to->charset ? charset_unicode(to->charset) : NULL;

    if (definition_same_charset(column->charset, to->charset) ||
        (is_utf8(column->charset) && is_utf8(to->charset) && to->max_bytes == UTF8_MAX_BYTES))
        return true;
    for (size_t i = 0; i < column->labels.count; i++) {
        struct span label = span_of_text(column->labels.items[i]);

        if (ascii_prefix(label) < label.len)
            return false;
    }
    return (!from_form || from_form->keeps_ascii) && (!to_form || to_form->keeps_ascii);
}

bool column_convert(struct edit *edit, struct source_column *column)
{
    const struct column_type *old = &column->parsed;
    struct buf type = {0};

    if (column_type_has_labels(old)) {
        if (!keeps_labels(column, edit->conversion))
            return edit_fail(edit, "the server may have changed a label of column %s",
                             column->name);
        set_collation(column, edit->conversion);
        return true;
    }

    struct type_spec spec = {.kind = old->kind,
                             .size = old->size,
                             .has_length = true,
                             .length = old->length,
                             .is_compressed = old->is_compressed};

    /* A TEXT grows so as to hold as many characters. */
    if (old->kind == COLUMN_BLOB)
        spec.length = blob_bytes(old->size) / column_character_bytes(edit->dialect, column);
    print_string(edit->dialect, &spec, edit->conversion, &type);
    set_collation(column, edit->conversion);
    return set_type(edit, column, &type);
}
