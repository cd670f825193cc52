#include "lake/paimon/design.h"

#include <inttypes.h>
#include <strings.h>

#include "base/alloc.h"
#include "lake/json.h"
#include "lake/ownership.h"
#include "lake/paimon/evolution.h"
#include "lake/paimon/schema_files.h"

#define DYNAMIC_OPTION_PREFIX "dynamic-bucket."

/* A lake takes about a third of InnoDB's bytes, so this gives buckets of at most 700 MB, and of at
 * least half that once there are two. */
#define SOURCE_BYTES_PER_BUCKET (3 * UINT64_C(700000000))
/* Each partition has its own buckets, and how many there will be is unknown. */
#define ASSUMED_PARTITIONS 32

static bool name_partition_columns(const struct paimon_design *design, struct strings *names,
                                   struct error *err)
{
    const struct schema *source = design->source;
    size_t key_columns = 0;

    for (size_t i = 0; design->partition_terms && i < design->partition_terms->count; i++) {
        const char *term = design->partition_terms->items[i];
        size_t index = schema_find_any_case(source, term);

        if (index == source->field_count && strchr(term, '('))
            return error_set(err, ERROR_CONFIG,
                             "partition.key has the transform `%s`, but Paimon partitions by plain "
                             "columns only; name a column, which may be a generated one",
                             term);
        if (index == source->field_count)
            return error_set(err, ERROR_CONFIG,
                             "partition.key names `%s`, but the table has no such column; correct "
                             "the name",
                             term);
        if (!strings_add_once(names, source->fields[index].name))
            return error_set(err, ERROR_CONFIG, "partition.key names `%s` twice; leave one out",
                             term);
        key_columns += key_has_id(source, source->fields[index].id);
    }
    return key_columns < source->key_count ||
           error_set(err, ERROR_CONFIG,
                     "partition.key takes the whole primary key, which would give each row a "
                     "partition of its own; leave a key column out of it");
}

static void choose_buckets(const struct paimon_design *design, bool is_partitioned,
                           struct properties *options)
{
    uint64_t bytes = design->size.source_bytes / (is_partitioned ? ASSUMED_PARTITIONS : 1);
    int64_t count = (int64_t)MIN(bytes / SOURCE_BYTES_PER_BUCKET + 1, PAIMON_MAX_DYNAMIC_BUCKETS);

    /* These mean nothing to fixed buckets, and under Flink no `bucket` means dynamic ones. */
    for (size_t i = 0; i < options->keys.count; i++) {
        if (strncmp(options->keys.items[i], DYNAMIC_OPTION_PREFIX, strlen(DYNAMIC_OPTION_PREFIX)) ==
            0)
            count = PAIMON_DYNAMIC_BUCKETS;
    }

    char *text = xasprintf("%" PRId64, count);

    properties_set(options, "bucket", text);
    free(text);
}

static bool blame_pipeline(struct error *err)
{
    err->kind = ERROR_CONFIG;
    error_prefix(err, "table.properties");
    return false;
}

static bool design_new(const struct paimon_design *design, const struct strings *partition_names,
                       struct paimon_schema *schema, struct error *err)
{
    struct properties options = {0};
    struct schema columns = {0};

    schema_copy(&columns, design->source);
    paimon_key_partition_columns(&columns, partition_names);
    strings_copy(&options.keys, &design->options->keys);
    strings_copy(&options.values, &design->options->values);
    if (!properties_get(&options, "bucket"))
        choose_buckets(design, partition_names->count > 0, &options);

    /* Making it first with no options tells the table's faults from the pipeline's. */
    bool ok = paimon_schema_create(schema, &columns, partition_names, &(struct properties){0}, err);

    if (ok) {
        paimon_schema_free(schema);
        ok = paimon_schema_create(schema, &columns, partition_names, &options, err) ||
             blame_pipeline(err);
    }
    properties_free(&options);
    schema_free(&columns);
    return ok;
}

/* What is wrong with the lake's column for `field`, or NULL. */
static const char *find_mismatch(const struct field *field, const struct schema *ours,
                                 const struct paimon_schema *lake)
{
    const struct schema *columns = &lake->columns;
    size_t index = schema_find_id(columns, field->id);

    if (index == columns->field_count || strcmp(columns->fields[index].name, field->name) != 0)
        return "is missing, renamed or under another field id";
    if (!type_equal(columns->fields[index].type, field->type) ||
        field_time_precision(&columns->fields[index]) != field_time_precision(field))
        return "has another type";
    if (key_has_id(&lake->partition, field->id))
        return key_has_id(columns, field->id) ? NULL : "is a partition column outside the key";
    if (field->nullable != columns->fields[index].nullable)
        return field->nullable ? "cannot hold NULL" : "has become nullable";
    if (key_has_id(ours, field->id) != key_has_id(columns, field->id))
        return key_has_id(ours, field->id) ? "is not in the key" : "is in the key";
    return NULL;
}

static bool check_columns(const struct schema *ours, const struct paimon_table *table,
                          struct error *err)
{
    const struct schema *lake = &table->schema->columns;

    for (size_t i = 0; i < ours->field_count; i++) {
        const char *mismatch = find_mismatch(&ours->fields[i], ours, table->schema);

        if (mismatch)
            return error_set(err, ERROR_TABLE, "column `%s` %s in lake table %s; " SCHEMA_REMEDY,
                             ours->fields[i].name, mismatch, table->location);
    }
    return lake->field_count == ours->field_count ||
           error_set(err, ERROR_TABLE,
                     "lake table %s has columns that the source lacks; " SCHEMA_REMEDY,
                     table->location);
}

static bool check_partition_names(const struct strings *names, const struct paimon_table *table,
                                  struct error *err)
{
    const struct schema *partition = &table->schema->partition;
    struct buf list = {0};
    bool same = names->count == partition->field_count;

    for (size_t i = 0; i < partition->field_count; i++) {
        same = same && strcmp(names->items[i], partition->fields[i].name) == 0;
        buf_printf(&list, "%s%s", i > 0 ? "," : "partitioned by ", partition->fields[i].name);
    }
    if (!same)
        error_format(err, ERROR_CONFIG,
                     "partition.key differs from lake table %s, which is %s; make partition.key "
                     "agree or leave it out, or remove the table to load it afresh",
                     table->location, list.len > 0 ? buf_text(&list) : "not partitioned");
    buf_free(&list);
    return same;
}

static bool same_fields(const struct schema *a, const struct schema *b)
{
    bool same = a->field_count == b->field_count;

    for (size_t i = 0; same && i < a->field_count; i++)
        same = a->fields[i].id == b->fields[i].id;
    return same;
}

/* An option that decides where rows lie and in which the two differ, or NULL. */
static const char *find_moving_option(const struct paimon_schema *a, const struct paimon_schema *b)
{
    if (a->options.bucket != b->options.bucket)
        return "bucket";
    if (!same_fields(&a->bucket_key, &b->bucket_key))
        return PAIMON_BUCKET_KEY;
    if (a->options.dynamic_initial_buckets != b->options.dynamic_initial_buckets)
        return DYNAMIC_OPTION_PREFIX "initial-buckets";
    if (strcmp(a->options.default_partition_name, b->options.default_partition_name) != 0)
        return "partition.default-name";
    if (a->options.legacy_partition_names != b->options.legacy_partition_names)
        return "partition.legacy-name";
    return NULL;
}

static bool check_option_changes(const struct paimon_schema *base, const struct paimon_schema *next,
                                 const struct paimon_table *table, struct error *err)
{
    const char *option = find_moving_option(next, base);
    int64_t had = base->options.bucket;
    int64_t asked = next->options.bucket;

    if (had != asked && had > 0 && asked > 0)
        return error_set(err, ERROR_CONFIG,
                         "table.properties.bucket is %" PRId64 ", but lake table %s has %" PRId64
                         "; run `cdclake compact --rescale %" PRId64 "` on it first, or make the "
                         "option agree",
                         asked, table->location, had, asked);
    return !option || error_set(err, ERROR_CONFIG,
                                "table.properties.%s differs from lake table %s, where it cannot "
                                "change; make it agree, or remove the table to load it afresh",
                                option, table->location);
}

typedef bool version_test(const struct paimon_schema *version, const struct paimon_design *design);

static bool has_partition_terms(const struct paimon_schema *version,
                                const struct paimon_design *design)
{
    const struct strings *terms = design->partition_terms;
    bool same = terms->count == version->partition.field_count;

    for (size_t i = 0; same && i < terms->count; i++)
        same = strcasecmp(terms->items[i], version->partition.fields[i].name) == 0;
    return same;
}

static bool has_bucket_key(const struct paimon_schema *version, const struct paimon_design *design)
{
    const json_t *options = json_object_get(version->document, "options");
    const char *had = json_string_value(json_object_get(options, PAIMON_BUCKET_KEY));

    return had && strcmp(had, properties_get(design->options, PAIMON_BUCKET_KEY)) == 0;
}

/* The pipeline goes on naming columns as they were called when it was written. */
static bool search_versions(const struct paimon_design *design, const struct paimon_table *table,
                            version_test *test, bool *found, struct error *err)
{
    struct paimon_root root = {table->store, table->location};
    struct paimon_ids ids = {0};

    *found = test(table->schema, design);

    bool ok = *found || paimon_list_ids(root, PAIMON_SCHEMAS, &ids, err);

    for (size_t i = 0; ok && !*found && i < ids.count; i++) {
        struct paimon_schema version;

        ok = paimon_schema_read(root, ids.items[i], false, &version, err);
        *found = ok && test(&version, design);
        paimon_schema_free(&version);
    }
    free(ids.items);
    return ok;
}

static bool check_partition_terms(const struct paimon_design *design,
                                  const struct paimon_table *table, struct error *err)
{
    struct strings names = {0};
    bool found = true;
    bool ok = (!design->partition_terms ||
               search_versions(design, table, has_partition_terms, &found, err)) &&
              (found || (name_partition_columns(design, &names, err) &&
                         check_partition_names(&names, table, err)));

    strings_free(&names);
    return ok;
}

static bool change_option(const char *key, const char *value, const struct paimon_table *table,
                          struct paimon_schema *next, const struct paimon_schema **schema,
                          struct error *err)
{
    const char *had = properties_get(&(*schema)->properties, key);
    /* However many options change, they make one version. */
    struct paimon_schema base = paimon_table_as_base(table, *schema);
    struct paimon_schema changed;

    if (had && strcmp(had, value) == 0)
        return true;
    if (!paimon_schema_with_option(&changed, &base, key, value, err))
        return blame_pipeline(err);
    paimon_schema_free(next);
    *next = changed;
    *schema = next;
    return true;
}

/* Gives `base` in *schema if it has the pipeline's options, and otherwise fills and gives `next`.
 */
static bool change_options(const struct paimon_design *design, const struct paimon_table *table,
                           const struct paimon_schema *base, struct paimon_schema *next,
                           const struct paimon_schema **schema, struct error *err)
{
    struct properties options = {0};
    bool had_bucket_key = false;
    bool ok = !properties_get(design->options, PAIMON_BUCKET_KEY) ||
              search_versions(design, table, has_bucket_key, &had_bucket_key, err);

    *schema = base;
    paimon_follow_options(design->options, &base->columns, &base->columns, &options);
    /* A value may be valid only once a later one is set, as a maximum is after its minimum. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; ok && i < options.keys.count; i++) {
            const char *key = options.keys.items[i];

            ok = (had_bucket_key && strcmp(key, PAIMON_BUCKET_KEY) == 0) ||
                 change_option(key, options.values.items[i], table, next, schema, err) ||
                 round == 0;
        }
    }
    properties_free(&options);
    return ok && check_option_changes(base, *schema, table, err);
}

bool paimon_design_schema(const struct paimon_design *design, const struct paimon_table *table,
                          struct paimon_schema *next, const struct paimon_schema **schema,
                          struct error *err)
{
    struct strings names = {0};

    *schema = next;
    if (table->schema)
        return check_partition_terms(design, table, err) &&
               check_columns(design->source, table, err) &&
               change_options(design, table, table->schema, next, schema, err);

    bool ok = name_partition_columns(design, &names, err) && design_new(design, &names, next, err);

    strings_free(&names);
    return ok;
}

bool paimon_design_reshaped(const struct paimon_design *design, const struct paimon_table *table,
                            const struct paimon_schema *from, struct paimon_schema *next,
                            struct error *err)
{
    struct paimon_schema base = paimon_table_as_base(table, from);
    struct paimon_schema evolved;
    const struct paimon_schema *schema = &evolved;

    if (!paimon_schema_evolve(&evolved, &base, design->source, err)) {
        error_prefix(err,
                     "lake table %s cannot follow the change of columns, unless it is removed and "
                     "loaded afresh",
                     table->location);
        return false;
    }

    bool ok = !table->schema || (check_partition_terms(design, table, err) &&
                                 change_options(design, table, &evolved, next, &schema, err));

    if (schema == &evolved)
        *next = evolved;
    else
        paimon_schema_free(&evolved);
    return ok;
}

bool paimon_design_check(const struct paimon_schema *ours, const struct paimon_table *table,
                         struct error *err)
{
    const struct paimon_schema *theirs = table->schema;

    if (!theirs || theirs == ours)
        return true;
    if (!check_columns(&ours->columns, table, err))
        return false;
    return (same_fields(&ours->columns, &theirs->columns) &&
            same_fields(&ours->key, &theirs->key) &&
            same_fields(&ours->partition, &theirs->partition) &&
            !find_moving_option(ours, theirs)) ||
           error_set(err, ERROR_TABLE,
                     "someone changed the buckets, partitions or column order of lake table %s; "
                     "start cdclake again",
                     table->location);
}
