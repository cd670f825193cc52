#include "lake/iceberg/write_settings.h"

#include <stdlib.h>
#include <strings.h>

#include "lake/iceberg/options.h"
#include "lake/iceberg/retention.h"
#include "lake/orphans.h"

#define FORMAT_VERSION "format-version"
#define CODEC "write.parquet.compression-codec"
#define LEVEL "write.parquet.compression-level"
#define TARGET_FILE_SIZE "write.target-file-size-bytes"
#define DELTA_ENCODINGS "write.parquet.delta-encodings.enabled"
#define VECTORIZED_READS "read.parquet.vectorization.enabled"

#define DEFAULT_FILE_BYTES (128 * MIB)
/* Other engines' default. Their files are not split just because ours would be smaller. */
#define USUAL_FILE_BYTES (512 * MIB)
#define OUR_PREFIX "cdclake."

static const struct codec_name {
    const char *name;
    enum codec codec;
    int max_level; /* 0 if it has no levels. */
} codecs[] = {
    {.name = "zstd", .codec = CODEC_ZSTD, .max_level = 22},
    {.name = "gzip", .codec = CODEC_GZIP, .max_level = 9},
    {.name = "snappy", .codec = CODEC_SNAPPY},
    {.name = "uncompressed", .codec = CODEC_NONE},
};

/* Properties of which we honour one value, or none. */
static const struct restriction {
    const char *key;
    const char *only;
} restrictions[] = {
    {.key = FORMAT_VERSION, .only = "2"},
    {.key = "write.format.default", .only = "parquet"},
    {.key = "write.delete.format.default", .only = "parquet"},
    {.key = "write.metadata.compression-codec", .only = "none"},
    {.key = "write.object-storage.enabled", .only = "false"},
    {.key = "write.data.path"},
    {.key = "write.metadata.path"},
    {.key = "write.location-provider.impl"},
    {.key = "encryption.key-id"},
};

/* These three give nothing for NULL, and for text that they cannot use. */
static const struct codec_name *find_codec(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(codecs); i++) {
        if (strcasecmp(name, codecs[i].name) == 0)
            return &codecs[i];
    }
    return NULL;
}

static int64_t parse_count(const char *text)
{
    int64_t count = 0;

    iceberg_parse_count(text, &count);
    return count;
}

static bool is_word(const char *text, const char *word)
{
    return text && word && strcasecmp(text, word) == 0;
}

static bool refuse(struct error *err, const char *key, const char *value, const char *wanted)
{
    return error_set(err, ERROR_CONFIG,
                     "table.properties.%s: %.100s is not supported; remove the property%s%s", key,
                     value, wanted ? " or set it to " : "", wanted ? wanted : "");
}

static bool check_property(const char *key, const char *value, const struct codec_name *codec,
                           struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(restrictions); i++) {
        if (strcmp(key, restrictions[i].key) == 0 && !is_word(value, restrictions[i].only))
            return refuse(err, key, value, restrictions[i].only);
    }
    if (strncmp(key, OUR_PREFIX, strlen(OUR_PREFIX)) == 0 && strcmp(key, ORPHANS_MIN_AGE) != 0)
        return error_set(err, ERROR_CONFIG,
                         "table.properties.%s: names that start with " OUR_PREFIX
                         " hold what resuming needs; choose another name",
                         key);
    if (strcmp(key, CODEC) == 0 && !find_codec(value))
        return refuse(err, key, value, "zstd, gzip, snappy or uncompressed");
    if (strcmp(key, LEVEL) == 0 && codec->max_level > 0 &&
        (parse_count(value) == 0 || parse_count(value) > codec->max_level))
        return refuse(err, key, value, "1 to 22 for zstd, or 1 to 9 for gzip");
    if (strcmp(key, TARGET_FILE_SIZE) == 0 && parse_count(value) == 0)
        return refuse(err, key, value, "a number of bytes");
    if (strcmp(key, DELTA_ENCODINGS) == 0 && !is_word(value, "true") && !is_word(value, "false"))
        return refuse(err, key, value, "true or false");
    return true;
}

bool write_settings_check(const struct properties *pipeline, struct error *err)
{
    const struct codec_name *codec = find_codec(properties_get(pipeline, CODEC));

    for (size_t i = 0; i < pipeline->keys.count; i++) {
        if (!check_property(pipeline->keys.items[i], pipeline->values.items[i],
                            codec ? codec : &codecs[0], err))
            return false;
    }
    if (retention_check(pipeline, err) && orphans_min_age(pipeline, &(int64_t){0}, err))
        return true;
    err->kind = ERROR_CONFIG;
    return false;
}

static const char *lookup(const struct properties *pipeline, const struct properties *table,
                          const char *key)
{
    const char *value = properties_get(pipeline, key);

    return value ? value : properties_get(table, key);
}

struct write_settings write_settings_choose(const struct properties *pipeline,
                                            const struct properties *table)
{
    const struct codec_name *codec = find_codec(lookup(pipeline, table, CODEC));
    int64_t level = parse_count(lookup(pipeline, table, LEVEL));
    int64_t target = parse_count(lookup(pipeline, table, TARGET_FILE_SIZE));

    if (!codec)
        codec = &codecs[0];
    return (struct write_settings){
        .parquet = {.codec = codec->codec,
                    .level = (int)MIN(level, codec->max_level),
                    .no_delta_encodings =
                        is_word(lookup(pipeline, table, DELTA_ENCODINGS), "false")},
        .target_file_bytes = target > 0 ? (uint64_t)target : DEFAULT_FILE_BYTES,
        .max_file_bytes = (target > 0 ? (uint64_t)target : USUAL_FILE_BYTES) / 2 * 3};
}

struct write_settings write_settings_choose_cautious(const struct properties *pipeline,
                                                     const struct properties *table)
{
    struct write_settings settings = write_settings_choose(pipeline, table);

    settings.parquet.no_delta_encodings |=
        !is_word(properties_get(table, VECTORIZED_READS), "false");
    return settings;
}

void write_settings_list_updates(const struct properties *pipeline, const struct properties *table,
                                 struct properties *updates)
{
    for (size_t i = 0; i < pipeline->keys.count; i++) {
        const char *key = pipeline->keys.items[i];
        const char *current = properties_get(table, key);

        /* The format version is a field of the metadata, and never stored as a property. */
        if (strcmp(key, FORMAT_VERSION) != 0 &&
            (!current || strcmp(current, pipeline->values.items[i]) != 0))
            properties_set(updates, key, pipeline->values.items[i]);
    }
    /* Without it, other engines would write gzip. */
    if (!lookup(pipeline, table, CODEC))
        properties_set(updates, CODEC, codecs[0].name);
    /* Iceberg's vectorized Spark reader refuses delta-encoded integers before 1.10, and
     * delta-encoded strings before 1.11. Its row reader takes both. */
    if (!write_settings_choose(pipeline, table).parquet.no_delta_encodings &&
        !lookup(pipeline, table, VECTORIZED_READS))
        properties_set(updates, VECTORIZED_READS, "false");
}
