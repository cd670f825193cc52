/* format/parquet/spec.h - the numbers that Parquet's Thrift definition assigns, as far as used. */
#ifndef CDCLAKE_FORMAT_PARQUET_SPEC_H
#define CDCLAKE_FORMAT_PARQUET_SPEC_H

#include "base/damage.h"
#include "format/codec.h"

#define PARQUET_MAGIC "PAR1"
#define PARQUET_MAGIC_ENCRYPTED "PARE"
#define PARQUET_MAGIC_BYTES 4
#define MICROS_PER_MILLI 1000

enum physical_type {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY,
    PHYSICAL_FIXED,
};

enum encoding {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
};

enum {
    PAGE_DATA,
    PAGE_INDEX,
    PAGE_DICTIONARY,
    PAGE_DATA_V2
};
enum {
    REPETITION_REQUIRED,
    REPETITION_OPTIONAL,
    REPETITION_REPEATED
};

enum {
    CONVERTED_UTF8 = 0,
    CONVERTED_ENUM = 4,
    CONVERTED_DECIMAL = 5,
    CONVERTED_DATE = 6,
    CONVERTED_TIME_MILLIS = 7,
    CONVERTED_TIME_MICROS = 8,
    CONVERTED_TIMESTAMP_MILLIS = 9,
    CONVERTED_TIMESTAMP_MICROS = 10,
    CONVERTED_UINT_8 = 11,
    CONVERTED_UINT_64 = 14,
    CONVERTED_INT_8 = 15,
    CONVERTED_INT_16 = 16,
    CONVERTED_INT_64 = 18,
    CONVERTED_JSON = 19,
};

/* Field ids, one group for each struct or union. */
enum {
    FILE_VERSION = 1,
    FILE_SCHEMA,
    FILE_ROWS,
    FILE_ROW_GROUPS,
    FILE_CREATED_BY = 6,
    FILE_ORDERS
};
enum {
    ORDER_OF_TYPE = 1
};

enum {
    ELEMENT_TYPE = 1,
    ELEMENT_LENGTH,
    ELEMENT_REPETITION,
    ELEMENT_NAME,
    ELEMENT_CHILDREN,
    ELEMENT_CONVERTED,
    ELEMENT_SCALE,
    ELEMENT_PRECISION,
    ELEMENT_ID,
    ELEMENT_LOGICAL,
};

enum {
    LOGICAL_STRING = 1,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTEGER = 10,
    LOGICAL_JSON = 12,
    LOGICAL_UUID = 14,
};

enum {
    LOGICAL_DECIMAL_SCALE = 1,
    LOGICAL_DECIMAL_PRECISION
};
/* A time has the same two. */
enum {
    LOGICAL_TIMESTAMP_IS_UTC = 1,
    LOGICAL_TIMESTAMP_UNIT
};
enum {
    LOGICAL_INTEGER_BITS = 1,
    LOGICAL_INTEGER_IS_SIGNED
};
enum {
    TIME_UNIT_MILLIS = 1,
    TIME_UNIT_MICROS,
    TIME_UNIT_NANOS
};

enum {
    GROUP_COLUMNS = 1,
    GROUP_RAW_BYTES,
    GROUP_ROWS,
    GROUP_OFFSET = 5,
    GROUP_BYTES
};
enum {
    CHUNK_FILE_PATH = 1,
    CHUNK_FILE_OFFSET,
    CHUNK_METADATA
};

enum {
    METADATA_TYPE = 1,
    METADATA_ENCODINGS,
    METADATA_PATH,
    METADATA_CODEC,
    METADATA_VALUES,
    METADATA_RAW_BYTES,
    METADATA_BYTES,
    METADATA_DATA_OFFSET = 9,
    METADATA_DICTIONARY_OFFSET = 11,
    METADATA_STATISTICS,
};

enum {
    STATISTICS_OLD_MAX = 1,
    STATISTICS_OLD_MIN,
    STATISTICS_NULLS,
    STATISTICS_MAX = 5,
    STATISTICS_MIN,
    STATISTICS_MAX_IS_EXACT,
    STATISTICS_MIN_IS_EXACT,
};

enum {
    HEADER_TYPE = 1,
    HEADER_RAW_BYTES,
    HEADER_BYTES,
    HEADER_CRC,
    HEADER_DATA,
    HEADER_DICTIONARY = 7,
    HEADER_DATA_V2,
};

/* A dictionary page's header has the first two as well. */
enum {
    DATA_COUNT = 1,
    DATA_ENCODING,
    DATA_DEFINITION_ENCODING,
    DATA_REPETITION_ENCODING
};

enum {
    DATA_V2_COUNT = 1,
    DATA_V2_ENCODING = 4,
    DATA_V2_DEFINITION_BYTES,
    DATA_V2_REPETITION_BYTES,
    DATA_V2_IS_COMPRESSED,
};

/* How a column's values are stored. */
struct physical {
    enum physical_type type;
    size_t width; /* Bytes of a plain value; 0 for booleans and byte arrays. */
};

/* `length` counts only for PHYSICAL_FIXED. */
struct physical physical_of(enum physical_type type, size_t length);

/* Whether values are decoded as bytes rather than as words. */
static inline bool physical_is_bytes(struct physical physical)
{
    return physical.type == PHYSICAL_BYTE_ARRAY || physical.type == PHYSICAL_FIXED ||
           physical.type == PHYSICAL_INT96;
}

static inline bool physical_is_integer(struct physical physical)
{
    return physical.type == PHYSICAL_INT32 || physical.type == PHYSICAL_INT64;
}

/* Gives -1 for a codec that Parquet lacks. */
int32_t compression_of_codec(enum codec codec);
MUST_CHECK bool codec_of_compression(int32_t compression, enum codec *codec, struct error *err);

/* A footer's seal is the build in the writer's name: unlike its key-value pairs, no other program
 * copies that. parquet-java distrusts the statistics of a writer whose name has another form. */
#define PARQUET_BEFORE_SEAL " (build checksum-"
#define PARQUET_AFTER_SEAL ")"

#define parquet_damaged(err, what) error_damaged(err, "%s is damaged", what)
#define parquet_unsupported(err, format, ...)                                                      \
    error_set(err, ERROR_TABLE, format ", which is not supported; rewrite the file without it",    \
              __VA_ARGS__)

#endif
