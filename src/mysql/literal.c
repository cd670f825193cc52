#include "mysql/literal.h"

#include <math.h>

#include "base/bytes.h"
#include "base/digits.h"
#include "base/double_text.h"

bool literal_append_floating(double value, struct buf *sql)
{
    size_t start = sql->len;

    if (!isfinite(value))
        return false;
    double_text_append(value, sql);
    /* Without an exponent it would be a DECIMAL. */
    if (!memchr(sql->data + start, 'e', sql->len - start))
        buf_append_text(sql, "e0");
    return true;
}

bool literal_append_bits(struct span big_endian, struct buf *sql)
{
    if (big_endian.len == 0 || big_endian.len > sizeof(uint64_t))
        return false;
    digits_append(sql, load_be(big_endian.data, big_endian.len));
    return true;
}

void literal_append_string(const char *charset, struct span bytes, struct buf *sql)
{
    buf_printf(sql, "_%s x'", charset ? charset : "binary");
    buf_append_hex(sql, bytes);
    buf_append_byte(sql, '\'');
}
