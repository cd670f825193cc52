#include "lake/paimon/options.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/units.h"
#include "lake/paimon/folders.h"

#define LEVEL_COUNT_MAX 1000
#define ZSTD_LEVEL_MAX 22
#define DERIVED 0 /* The default follows from another option. */

enum value_kind {
    VALUE_NUMBER,
    VALUE_SIZE,
    VALUE_DURATION,
    VALUE_FLAG,
    VALUE_NAME,
    VALUE_TEXT,
    VALUE_FILE_CODEC,
    VALUE_MANIFEST_CODEC,
    VALUE_STATS_MODE,
};

#define MEMBER(name) offsetof(struct paimon_options, name)

static const struct honoured_option {
    const char *key;
    const char *other_key;
    enum value_kind kind;
    size_t offset;
    const char *fallback; /* Without one the member stays zero. */
    int64_t min;
    int64_t max; /* 0 is the most that the kind holds. */
} honoured[] = {
    {"bucket", .offset = MEMBER(bucket), .fallback = "-1", .min = -1},
    {"dynamic-bucket.target-row-num", .offset = MEMBER(dynamic_target_rows), .fallback = "2000000",
     .min = 1, .max = INT64_MAX},
    {"dynamic-bucket.initial-buckets", .offset = MEMBER(dynamic_initial_buckets), .min = 1},
    {"dynamic-bucket.max-buckets", .offset = MEMBER(dynamic_max_buckets), .fallback = "-1",
     .min = -1},
    {"write-only", "write.compaction-skip", .kind = VALUE_FLAG, .offset = MEMBER(write_only)},
    {"num-sorted-run.compaction-trigger", .offset = MEMBER(compaction_trigger), .fallback = "5",
     .min = 1},
    {"num-sorted-run.stop-trigger", .offset = MEMBER(stop_trigger), .min = 1},
    {"num-levels", .offset = MEMBER(level_count), .min = 2, .max = LEVEL_COUNT_MAX},
    {"compaction.max-size-amplification-percent", .offset = MEMBER(max_size_amplification_percent),
     .fallback = "200"},
    {"compaction.size-ratio", .offset = MEMBER(size_ratio), .fallback = "1"},
    {"target-file-size", .kind = VALUE_SIZE, .offset = MEMBER(target_file_bytes),
     .fallback = "128mb", .min = 1},
    {"file.compression", .kind = VALUE_FILE_CODEC, .offset = MEMBER(file_codec),
     .fallback = "zstd"},
    {"file.compression.zstd-level", .offset = MEMBER(file_codec_level), .min = -ZSTD_LEVEL_MAX,
     .max = ZSTD_LEVEL_MAX},
    {"file.block-size", "parquet.block.size", .kind = VALUE_SIZE, .offset = MEMBER(row_group_bytes),
     .fallback = "128mb", .min = 1},
    {"data-file.thin-mode", .kind = VALUE_FLAG, .offset = MEMBER(thin_mode)},
    {"data-file.prefix", .kind = VALUE_NAME, .offset = MEMBER(data_file_prefix),
     .fallback = "data-"},
    {"metadata.stats-mode", .kind = VALUE_STATS_MODE, .offset = MEMBER(stats_mode),
     .fallback = "truncate(16)"},
    {"manifest.compression", .kind = VALUE_MANIFEST_CODEC, .offset = MEMBER(manifest_codec),
     .fallback = "zstd"},
    {"manifest.target-file-size", .kind = VALUE_SIZE, .offset = MEMBER(manifest_target_bytes),
     .fallback = "8mb", .min = 1},
    {"manifest.merge-min-count", .offset = MEMBER(manifest_merge_min_count), .fallback = "30"},
    {"manifest.full-compaction-threshold-size", .kind = VALUE_SIZE,
     .offset = MEMBER(manifest_full_compaction_bytes), .fallback = "16mb"},
    {"snapshot.num-retained.min", .offset = MEMBER(snapshots_retained_min), .fallback = "10",
     .min = 1},
    {"snapshot.num-retained.max", .offset = MEMBER(snapshots_retained_max),
     .fallback = "2147483647", .min = 1},
    {"snapshot.time-retained", .kind = VALUE_DURATION, .offset = MEMBER(snapshot_retention_ms),
     .fallback = "1h"},
    {"snapshot.expire.limit", .offset = MEMBER(snapshot_expire_limit), .fallback = "50", .min = 1},
    {"consumer.expiration-time", .kind = VALUE_DURATION, .offset = MEMBER(consumer_expiration_ms)},
    {"partition.default-name", .kind = VALUE_TEXT, .offset = MEMBER(default_partition_name),
     .fallback = "__DEFAULT_PARTITION__"},
    {"partition.legacy-name", .kind = VALUE_FLAG, .offset = MEMBER(legacy_partition_names),
     .fallback = "true"},
};

/* Each changes which rows a table has, where its files lie, or what a writer owes its readers. */
static const struct restricted_option {
    const char *key;
    const char *only; /* The one value that we implement; NULL if it must not be set. */
} restricted[] = {
    {"type", "table"},
    {"branch", "main"},
    {"file.format", "parquet"},
    {"manifest.format", "avro"},
    {"bucket-function.type", "default"},
    {"merge-engine", "deduplicate"},
    {"changelog-producer", "none"},
    {"deletion-vectors.enabled", "false"},
    {"force-lookup", "false"},
    {"ignore-delete", "false"},
    {"deduplicate.ignore-delete", "false"},
    {"first-row.ignore-delete", "false"},
    {"partial-update.ignore-delete", "false"},
    {"sequence.snapshot-ordering", "false"},
    {"pk-clustering-override", "false"},
    {"primary-key.nullable", "false"},
    {"row-tracking.enabled", "false"},
    {"data-evolution.enabled", "false"},
    {"chain-table.enabled", "false"},
    {"index-file-in-data-file-dir", "false"},
    {"data-file.external-paths.strategy", "none"},
    {"metadata.iceberg.storage", "disabled"},
    {.key = "file.format.per.level"},
    {.key = "data-file.path-directory"},
    {.key = "sequence.field"},
    {.key = "rowkind.field"},
    {.key = "record-level.expire-time"},
    {.key = "partition.expiration-time"},
    {.key = "cross-partition-upsert.index-ttl"},
    {.key = "changelog.num-retained.min"},
    {.key = "changelog.num-retained.max"},
    {.key = "changelog.time-retained"},
    {.key = "pk-vector.index.columns"},
    {.key = "pk-btree.index.columns"},
    {.key = "pk-bitmap.index.columns"},
    {.key = "pk-multivalue.index.columns"},
    {.key = "pk-full-text.index.columns"},
    {.key = "pk-fm.index.columns"},
};

static const struct {
    const char *name;
    enum codec codec;
    bool in_files;
    bool in_manifests;
} codecs[] = {
    {"zstd", CODEC_ZSTD, true, true},          {"zstandard", CODEC_ZSTD, false, true},
    {"snappy", CODEC_SNAPPY, true, true},      {"gzip", CODEC_GZIP, true, false},
    {"deflate", CODEC_DEFLATE, false, true},   {"lz4", CODEC_LZ4_RAW, true, false},
    {"lz4_raw", CODEC_LZ4_RAW, true, false},   {"none", CODEC_NONE, true, true},
    {"uncompressed", CODEC_NONE, true, false}, {"null", CODEC_NONE, false, true},
};

static const char *const expectations[] = {
    [VALUE_NUMBER] = "a whole number within Paimon's range for it",
    [VALUE_SIZE] = "a size such as 128mb",
    [VALUE_DURATION] = "a duration such as 1h",
    [VALUE_FLAG] = "true or false",
    [VALUE_NAME] = "the start of a file name",
    [VALUE_TEXT] = "text that is not empty",
    [VALUE_FILE_CODEC] = "zstd, snappy, gzip, lz4 or none",
    [VALUE_MANIFEST_CODEC] = "zstd, snappy, deflate or null",
    [VALUE_STATS_MODE] = "none, counts, truncate(N) or full",
};

/* `rest` is what must follow the digits. */
static bool parse_number(const char *text, const char *rest, int64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno == 0 && end != text && strcmp(end + strspn(end, " "), rest) == 0;
}

static bool parse_codec(const char *text, bool for_files, enum codec *codec)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (strcasecmp(text, codecs[i].name) == 0) {
            *codec = codecs[i].codec;
            return for_files ? codecs[i].in_files : codecs[i].in_manifests;
        }
    }
    return false;
}

static bool parse_stats_mode(const char *text, struct paimon_stats_mode *mode)
{
    static const char truncate[] = "truncate(";
    int64_t length = 0;

    *mode = (struct paimon_stats_mode){PAIMON_STATS_BOUNDS, SIZE_MAX};
    if (strcasecmp(text, "none") == 0)
        mode->kind = PAIMON_STATS_NONE;
    else if (strcasecmp(text, "counts") == 0)
        mode->kind = PAIMON_STATS_COUNTS;
    else if (strncasecmp(text, truncate, strlen(truncate)) == 0 &&
             parse_number(text + strlen(truncate), ")", &length) && length > 0)
        mode->length = (size_t)length;
    else
        return strcasecmp(text, "full") == 0;
    return true;
}

static bool parse_value(const struct honoured_option *option, const char *text, void *member)
{
    int64_t *number = member;

    switch (option->kind) {
    case VALUE_NUMBER:
        return parse_number(text, "", number) && *number >= option->min &&
               *number <= (option->max != 0 ? option->max : INT32_MAX);
    case VALUE_SIZE:
        return units_parse_size(text, number) && *number >= option->min;
    case VALUE_DURATION:
        return units_parse_duration(text, number);
    case VALUE_FLAG:
        *(bool *)member = strcasecmp(text, "true") == 0;
        return *(bool *)member || strcasecmp(text, "false") == 0;
    case VALUE_NAME:
    case VALUE_TEXT:
        *(const char **)member = text;
        return option->kind == VALUE_NAME ? paimon_is_bare_name(span_of_text(text)) : *text != '\0';
    case VALUE_FILE_CODEC:
    case VALUE_MANIFEST_CODEC:
        return parse_codec(text, option->kind == VALUE_FILE_CODEC, member);
    case VALUE_STATS_MODE:
        break;
    }
    return parse_stats_mode(text, member);
}

static bool parse_option(const struct honoured_option *option, const struct properties *map,
                         struct paimon_options *options, struct error *err)
{
    const char *key =
        option->other_key && !properties_get(map, option->key) ? option->other_key : option->key;
    const char *given = properties_get(map, key);
    const char *text = given ? given : option->fallback;

    return !text || parse_value(option, text, (char *)options + option->offset) ||
           error_set(err, ERROR_TABLE, "option '%s' = '%.80s' is not supported; set it to %s", key,
                     text, expectations[option->kind]);
}

static bool check_restriction(const struct restricted_option *option, const struct properties *map,
                              struct error *err)
{
    const char *text = properties_get(map, option->key);

    if (!text || strcasecmp(text, option->only ? option->only : "") == 0)
        return true;
    return error_set(err, ERROR_TABLE, "option '%s' = '%.80s' is not supported; use a table %s%s",
                     option->key, text, option->only ? "where it is " : "without it",
                     option->only ? option->only : "");
}

static void derive_defaults(struct paimon_options *options)
{
    if (options->stop_trigger == DERIVED)
        options->stop_trigger = options->compaction_trigger + 3;
    options->stop_trigger = MAX(options->stop_trigger, options->compaction_trigger);
    if (options->level_count == DERIVED)
        options->level_count = MIN(options->compaction_trigger + 1, LEVEL_COUNT_MAX);
    if (options->file_codec != CODEC_ZSTD)
        options->file_codec_level = 0;
}

bool paimon_options_parse(struct paimon_options *options, const struct properties *map,
                          struct error *err)
{
    *options = (struct paimon_options){0};
    for (size_t i = 0; i < COUNT_OF(restricted); i++) {
        if (!check_restriction(&restricted[i], map, err))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(honoured); i++) {
        if (!parse_option(&honoured[i], map, options, err))
            return false;
    }
    derive_defaults(options);
    if (options->bucket == 0 || options->dynamic_max_buckets == 0)
        return error_set(err, ERROR_TABLE, "option '%s' is 0; set it to -1 or a count",
                         options->bucket == 0 ? "bucket" : "dynamic-bucket.max-buckets");
    if (options->snapshots_retained_max < options->snapshots_retained_min)
        return error_set(err, ERROR_TABLE,
                         "option 'snapshot.num-retained.max' is below "
                         "'snapshot.num-retained.min', which is %" PRId64 "; lower that too",
                         options->snapshots_retained_min);
    return true;
}

void paimon_options_survey(struct paimon_options *options, const struct properties *map)
{
    const char *bucket = properties_get(map, "bucket");
    struct error ignored;
    int64_t count;

    *options = (struct paimon_options){0};
    for (size_t i = 0; i < COUNT_OF(honoured); i++) {
        struct paimon_options tried = *options;

        if (parse_option(&honoured[i], map, &tried, &ignored))
            *options = tried;
        else
            parse_option(&honoured[i], &(struct properties){0}, options, &ignored);
    }
    derive_defaults(options);
    if (bucket && parse_number(bucket, "", &count) && count == PAIMON_POSTPONED_BUCKETS)
        options->bucket = count;
}
