#include "format/parquet/spec.h"

/* In the order of Parquet's numbers. */
static const struct {
    const char *name;
    bool supported;
    enum codec codec;
} compressions[] = {
    {.name = "UNCOMPRESSED", .supported = true, .codec = CODEC_NONE},
    {.name = "SNAPPY", .supported = true, .codec = CODEC_SNAPPY},
    {.name = "GZIP", .supported = true, .codec = CODEC_GZIP},
    {.name = "LZO"},
    {.name = "BROTLI", .supported = true, .codec = CODEC_BROTLI},
    {.name = "LZ4", .supported = true, .codec = CODEC_LZ4_HADOOP},
    {.name = "ZSTD", .supported = true, .codec = CODEC_ZSTD},
    {.name = "LZ4_RAW", .supported = true, .codec = CODEC_LZ4_RAW},
};

int32_t compression_of_codec(enum codec codec)
{
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        if (compressions[i].supported && compressions[i].codec == codec)
            return (int32_t)i;
    }
    return -1;
}

bool codec_of_compression(int32_t compression, enum codec *codec, struct error *err)
{
    if (compression < 0 || (size_t)compression >= COUNT_OF(compressions))
        return parquet_unsupported(err, "it uses compression number %d", compression);
    if (!compressions[compression].supported)
        return parquet_unsupported(err, "it uses %s", compressions[compression].name);
    *codec = compressions[compression].codec;
    return true;
}

struct physical physical_of(enum physical_type type, size_t length)
{
    switch (type) {
    case PHYSICAL_INT32:
    case PHYSICAL_FLOAT:
        return (struct physical){type, 4};
    case PHYSICAL_INT64:
    case PHYSICAL_DOUBLE:
        return (struct physical){type, 8};
    case PHYSICAL_INT96:
        return (struct physical){type, 12};
    case PHYSICAL_FIXED:
        return (struct physical){type, length};
    default:
        return (struct physical){type, 0};
    }
}
