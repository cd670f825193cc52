/* Commits the live data files of one Iceberg table to another, for tests of the metadata alone.
 *
 * usage: table_copy WAREHOUSE FROM_CATALOG FROM_TABLE TO_CATALOG TO_TABLE
 * A catalog is "hadoop" or "jdbc", and both tables are in the database "db". A new table takes the
 * schema and the default spec of the first. Prints the path and sequence number of each file.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "lake/iceberg/commit.h"

struct side {
    struct sink_config config;
    struct iceberg_catalog *catalog;
    struct iceberg_table *table;
};

static bool side_open(struct side *side, char *warehouse, const char *kind, const char *name,
                      struct error *err)
{
    side->config = (struct sink_config){
        .catalog_type = strcmp(kind, "jdbc") == 0 ? CATALOG_JDBC : CATALOG_HADOOP,
        .warehouse = warehouse,
        .catalog_file = xasprintf("%s/catalog.db", warehouse),
        .catalog_name = "cdclake",
    };
    return iceberg_catalog_open(&side->config, false, &side->catalog, err) &&
           iceberg_table_load(side->catalog, "db", name, &side->table, err);
}

static void side_free(struct side *side)
{
    iceberg_table_free(side->table);
    iceberg_catalog_free(side->catalog);
    free(side->config.catalog_file);
}

/* The files must hold one row each, so that a column without bounds is null. */
static void describe_again(const struct schema *schema, struct iceberg_file *file)
{
    struct iceberg_file old = *file;
    struct parquet_summary summary = {
        .bytes = old.bytes,
        .row_count = old.record_count,
        .columns = xcalloc(old.bound_count, sizeof *summary.columns),
        .row_group_offsets = (uint64_t[]){4},
        .row_group_count = 1,
    };

    for (size_t i = 0; i < old.bound_count; i++) {
        summary.columns[i].bounds = old.bounds[i];
        summary.columns[i].null_count = !old.bounds[i].has_lower;
    }
    iceberg_file_describe(file, old.content, old.path, 0, buf_span(&old.partition), schema,
                          &summary);
    iceberg_file_free(&old);
    free(summary.columns);
}

static bool commit_files(const struct iceberg_table *from, const struct iceberg_table *to,
                         struct iceberg_files *files, struct error *err)
{
    struct iceberg_spec spec = *iceberg_table_spec(from, from->default_spec_id);
    struct iceberg_file **pointers = xcalloc(files->count, sizeof *pointers);
    struct iceberg_commit commit = {
        .schema = &from->schema, .spec = &spec, .files = pointers, .file_count = files->count};
    struct iceberg_table *next;

    spec.id = 0;
    for (size_t i = 0; i < files->count; i++) {
        pointers[i] = &files->items[i];
        printf("%" PRId64 " %s\n", pointers[i]->sequence_number, pointers[i]->path);
        describe_again(&from->schema, pointers[i]);
    }

    bool ok = iceberg_commit(to, &commit, &next, err) &&
              (next || error_set(err, ERROR_FAILED, "another commit came first"));

    iceberg_table_free(next);
    free(pointers);
    return ok;
}

static bool copy(const struct iceberg_table *from, const struct iceberg_table *to,
                 struct error *err)
{
    if (!from->exists)
        return error_set(err, ERROR_FAILED, "there is no table %s", from->name);

    int32_t *ids = xcalloc(from->schema.field_count, sizeof *ids);
    struct iceberg_files files = {0};

    for (size_t i = 0; i < from->schema.field_count; i++)
        ids[i] = from->schema.fields[i].id;

    bool ok = iceberg_table_files(from, ids, from->schema.field_count, &files, err) &&
              commit_files(from, to, &files, err);

    iceberg_files_free(&files);
    free(ids);
    return ok;
}

int main(int argc, char **argv)
{
    struct side from = {0};
    struct side to = {0};
    struct error err;

    if (argc != 6) {
        fputs("usage: table_copy WAREHOUSE FROM_CATALOG FROM_TABLE TO_CATALOG TO_TABLE\n", stderr);
        return 2;
    }

    bool ok = side_open(&from, argv[1], argv[2], argv[3], &err) &&
              side_open(&to, argv[1], argv[4], argv[5], &err) && copy(from.table, to.table, &err);

    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    side_free(&to);
    side_free(&from);
    return ok ? 0 : 1;
}
