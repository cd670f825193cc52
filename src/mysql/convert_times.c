/* Converters for DATE, TIME, DATETIME and TIMESTAMP. Sessions run in UTC, so a TIMESTAMP in a
 * result reads like a DATETIME. */
#include "mysql/convert.h"

#define SECONDS_PER_DAY 86400

/* A result leaves out the parts at the end that are zero. */
static inline struct moment read_result_datetime(struct span cell)
{
    struct moment moment = {0};

    if (cell.len >= 4)
        moment.date = (struct civil_date){(int)load_le(cell.data, 2), cell.data[2], cell.data[3]};
    if (cell.len >= 7) {
        moment.hour = cell.data[4];
        moment.minute = cell.data[5];
        moment.second = cell.data[6];
    }
    if (cell.len >= 11)
        moment.micros = (uint32_t)load_le(cell.data + 7, 4);
    return moment;
}

static inline struct moment read_result_time(struct span cell)
{
    struct moment moment = {0};

    if (cell.len >= 8) {
        moment.negative = cell.data[0];
        moment.hour = (uint32_t)load_le(cell.data + 1, 4) * 24 + cell.data[5];
        moment.minute = cell.data[6];
        moment.second = cell.data[7];
    }
    if (cell.len >= 12)
        moment.micros = (uint32_t)load_le(cell.data + 8, 4);
    return moment;
}

struct moment moment_of_result(struct span cell, enum column_kind kind)
{
    return kind == COLUMN_TIME ? read_result_time(cell) : read_result_datetime(cell);
}

/* The bytes after the first `whole` hold two digits of a second each. */
static ALWAYS_INLINE uint32_t read_fraction(struct span cell, size_t whole)
{
    const uint8_t *at = cell.data + whole;

    if (cell.len == whole)
        return 0;
    if (cell.len == whole + 1)
        return at[0] * 10000U;
    return cell.len == whole + 2 ? (uint32_t)load_be(at, 2) * 100
                                 : (uint32_t)load_be(at, 2) << 8 | at[2];
}

static inline struct moment read_date(struct span cell)
{
    int bits = (int)load_le(cell.data, 2) | cell.data[2] << 16;

    return (struct moment){.date = {bits >> 9, bits >> 5 & 15, bits & 31}};
}

static inline struct moment read_datetime(struct span cell)
{
    return moment_of_packed_datetime(load_be(cell.data, 4) << 8 | cell.data[4],
                                     read_fraction(cell, 5));
}

/* All bytes together are one number, offset by half its range. */
static inline struct moment read_time(struct span cell)
{
    static const uint32_t units[] = {0, 10000, 100, 1};
    size_t fraction_bits = 8 * (cell.len - 3);
    int64_t number = (int64_t)load_be(cell.data, cell.len) - (INT64_C(1) << (8 * cell.len - 1));
    int64_t size = number < 0 ? -number : number;
    int64_t packed = (size >> fraction_bits << MOMENT_FRACTION_BITS) +
                     (size & ((1 << fraction_bits) - 1)) * units[cell.len - 3];

    return moment_of_packed_time(number < 0 ? -packed : packed);
}

static struct moment moment_of_instant(uint32_t seconds, uint32_t micros)
{
    if (seconds == 0 && micros == 0)
        return (struct moment){0};
    return (struct moment){.date = calendar_date((int32_t)(seconds / SECONDS_PER_DAY)),
                           .hour = seconds / 3600 % 24,
                           .minute = seconds / 60 % 60,
                           .second = seconds % 60,
                           .micros = micros};
}

static inline struct moment read_timestamp(struct span cell)
{
    return moment_of_instant((uint32_t)load_be(cell.data, 4), read_fraction(cell, 4));
}

/* The formats from before 5.6.4: seconds, and the numbers HHMMSS and YYYYMMDDHHMMSS. */
static inline struct moment read_old_timestamp(struct span cell)
{
    return moment_of_instant((uint32_t)load_le(cell.data, 4), 0);
}

static inline struct moment read_old_time(struct span cell)
{
    uint32_t bits = (uint32_t)load_le(cell.data, 3);
    bool negative = bits >> 23;
    uint32_t number = negative ? (1U << 24) - bits : bits;

    return (struct moment){.negative = negative,
                           .hour = number / 10000,
                           .minute = number / 100 % 100,
                           .second = number % 100};
}

static inline struct moment read_old_datetime(struct span cell)
{
    uint64_t number = load_le(cell.data, 8);
    int date = (int)(number / 1000000 % 100000000);

    return (struct moment){.date = {date / 10000, date / 100 % 100, date % 100},
                           .hour = number / 10000 % 100,
                           .minute = number / 100 % 100,
                           .second = number % 100};
}

static enum outcome take_zero_date(struct conversion *job)
{
    if (!job->plan->is_key && job->out->nulls) {
        job->zero_dates++;
        return OUTCOME_NULL;
    }
    return error_set(job->err, ERROR_TABLE,
                     "%s holds a zero or impossible date, which the lake's type cannot; list the "
                     "column in source.dates-as-string.columns and move the lake table away",
                     job->plan->is_key ? "a key" : "a required column");
}

static ALWAYS_INLINE enum outcome to_days(struct conversion *job, struct moment moment,
                                          int128 *value)
{
    if (!moment_has_real_date(&moment))
        return take_zero_date(job);
    *value = calendar_days(moment.date);
    return OUTCOME_VALUE;
}

static ALWAYS_INLINE enum outcome to_micros(struct conversion *job, struct moment moment,
                                            int128 *value)
{
    if (!moment_has_real_date(&moment))
        return take_zero_date(job);

    int64_t seconds = (int64_t)calendar_days(moment.date) * SECONDS_PER_DAY + moment.hour * 3600 +
                      moment.minute * 60 + moment.second;

    *value = seconds * MICROS_PER_SECOND + moment.micros;
    return OUTCOME_VALUE;
}

static inline enum outcome result_days(struct conversion *job, struct span cell, int128 *value)
{
    return to_days(job, read_result_datetime(cell), value);
}

static inline enum outcome result_micros(struct conversion *job, struct span cell, int128 *value)
{
    return to_micros(job, read_result_datetime(cell), value);
}

static inline enum outcome date_days(struct conversion *job, struct span cell, int128 *value)
{
    return to_days(job, read_date(cell), value);
}

static inline enum outcome datetime_micros(struct conversion *job, struct span cell, int128 *value)
{
    return to_micros(job, read_datetime(cell), value);
}

static inline enum outcome timestamp_micros(struct conversion *job, struct span cell, int128 *value)
{
    *value = (int64_t)load_be(cell.data, 4) * MICROS_PER_SECOND + read_fraction(cell, 4);
    return *value == 0 ? take_zero_date(job) : OUTCOME_VALUE;
}

static inline enum outcome old_micros(struct conversion *job, struct span cell, int128 *value)
{
    return to_micros(job, cell.len == 8 ? read_old_datetime(cell) : read_old_timestamp(cell),
                     value);
}

/* Only an adopted table has such a type: microseconds in 8 bytes, or milliseconds in 4. */
static enum outcome to_time_of_day(struct conversion *job, struct moment moment, int128 *value)
{
    int64_t seconds = (int64_t)moment.hour * 3600 + moment.minute * 60 + moment.second;
    int64_t micros = seconds * MICROS_PER_SECOND + moment.micros;

    *value = job->plan->type.id == TYPE_LONG ? micros : micros / 1000;
    if (seconds < SECONDS_PER_DAY && !(moment.negative && micros > 0))
        return OUTCOME_VALUE;
    return error_set(job->err, ERROR_TABLE,
                     "a TIME lies outside one day, which the lake's time type cannot hold; correct "
                     "that row, or drop the lake table's column to have it loaded as text");
}

static enum outcome result_time_of_day(struct conversion *job, struct span cell, int128 *value)
{
    return to_time_of_day(job, read_result_time(cell), value);
}

static enum outcome logged_time_of_day(struct conversion *job, struct span cell, int128 *value)
{
    return to_time_of_day(job, read_time(cell), value);
}

static enum outcome old_time_of_day(struct conversion *job, struct span cell, int128 *value)
{
    return to_time_of_day(job, read_old_time(cell), value);
}

static bool convert_result_time_of_day(struct conversion *job)
{
    return convert_fixed(job, result_time_of_day, job->out->width);
}

static bool convert_time_of_day(struct conversion *job)
{
    return convert_fixed(job, logged_time_of_day, job->out->width);
}

static bool convert_old_time_of_day(struct conversion *job)
{
    return convert_fixed(job, old_time_of_day, job->out->width);
}

static ALWAYS_INLINE bool print(const struct conversion *job, struct moment moment, struct buf *out)
{
    const struct column_type *type = &job->plan->source->parsed;

    moment_append(&moment, type->kind, type->length, out);
    return true;
}

static inline bool print_result(struct conversion *job, struct span cell, struct buf *out)
{
    return print(job, moment_of_result(cell, job->plan->source->parsed.kind), out);
}

static inline bool print_date(struct conversion *job, struct span cell, struct buf *out)
{
    return print(job, read_date(cell), out);
}

static inline bool print_time(struct conversion *job, struct span cell, struct buf *out)
{
    return print(job, read_time(cell), out);
}

static inline bool print_datetime(struct conversion *job, struct span cell, struct buf *out)
{
    return print(job, read_datetime(cell), out);
}

static inline bool print_timestamp(struct conversion *job, struct span cell, struct buf *out)
{
    return print(job, read_timestamp(cell), out);
}

static inline bool print_old(struct conversion *job, struct span cell, struct buf *out)
{
    if (cell.len == 3)
        return print(job, read_old_time(cell), out);
    return print(job, cell.len == 8 ? read_old_datetime(cell) : read_old_timestamp(cell), out);
}

static ALWAYS_INLINE bool convert_moments(struct conversion *job, bytes_reader *as_text,
                                          fixed_reader *as_number, size_t width)
{
    return job->out->width == 0 ? convert_bytes(job, as_text)
                                : convert_fixed(job, as_number, width);
}

static bool convert_result_date(struct conversion *job)
{
    return convert_moments(job, print_result, result_days, 4);
}

static bool convert_result(struct conversion *job)
{
    return convert_moments(job, print_result, result_micros, 8);
}

static bool convert_date(struct conversion *job)
{
    return convert_moments(job, print_date, date_days, 4);
}

static bool convert_time(struct conversion *job)
{
    return convert_bytes(job, print_time);
}

static bool convert_datetime(struct conversion *job)
{
    return convert_moments(job, print_datetime, datetime_micros, 8);
}

static bool convert_timestamp(struct conversion *job)
{
    return convert_moments(job, print_timestamp, timestamp_micros, 8);
}

static bool convert_old(struct conversion *job)
{
    return convert_moments(job, print_old, old_micros, 8);
}

converter *time_converter(const struct column_plan *plan, enum origin origin, uint8_t wire)
{
    if (plan->source->parsed.kind == COLUMN_TIME && plan->type.id != TYPE_STRING)
        return origin == FROM_RESULT ? convert_result_time_of_day
               : wire == WIRE_TIME2  ? convert_time_of_day
                                     : convert_old_time_of_day;
    if (origin == FROM_RESULT)
        return plan->type.id == TYPE_DATE ? convert_result_date : convert_result;
    switch (wire) {
    case WIRE_DATE:
        return convert_date;
    case WIRE_TIME2:
        return convert_time;
    case WIRE_DATETIME2:
        return convert_datetime;
    case WIRE_TIMESTAMP2:
        return convert_timestamp;
    default:
        return convert_old;
    }
}
