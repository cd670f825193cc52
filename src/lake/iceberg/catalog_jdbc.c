/* The catalog in a SQLite database, with the tables of Java's JdbcCatalog and pyiceberg's
 * SqlCatalog. Whoever moves a table's row from the old metadata file to a new one has committed. */
#include "lake/iceberg/catalog_kind.h"

#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"

#define BUSY_TIMEOUT_MS 60000

/* Statements take these parameters, as far as they need them. */
#define OF_TABLE " WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3"

struct arguments {
    const char *database;     /* ?2 */
    const char *table;        /* ?3 */
    const char *location;     /* ?4 */
    const char *old_location; /* ?5 */
};

struct database {
    pthread_mutex_t lock; /* Held for a whole statement or transaction. */
    sqlite3 *connection;  /* NULL for a read-only catalog that does not exist. */
    bool has_type_column; /* Catalogs from before views lack iceberg_type. */
};

static bool sql_error(const struct iceberg_catalog *catalog, struct error *err)
{
    const struct database *db = catalog->state;
    const char *remedy = "";

    switch (sqlite3_errcode(db->connection)) {
    case SQLITE_BUSY:
        remedy = "; end the program that holds it, and run again";
        break;
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return error_outage(err, OUTAGE_DISK,
                            "cannot use catalog %s: %s; check that its disk has free space",
                            catalog->config->catalog_file, sqlite3_errmsg(db->connection));
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_READONLY:
        remedy = "; give this user access to the file and its folder";
        break;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        remedy = "; check catalog.properties.uri, or restore the file from a backup";
        break;
    }
    return error_set(err, ERROR_FAILED, "cannot use catalog %s: %s%s",
                     catalog->config->catalog_file, sqlite3_errmsg(db->connection), remedy);
}

/* Runs one statement. Adds every value of every row to `values`, with "" for NULL. */
static bool run(const struct iceberg_catalog *catalog, const char *sql, struct arguments arguments,
                struct strings *values, struct error *err)
{
    const struct database *db = catalog->state;
    const char *texts[] = {catalog->config->catalog_name, arguments.database, arguments.table,
                           arguments.location, arguments.old_location};
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL);
    size_t count = (size_t)sqlite3_bind_parameter_count(statement);

    for (size_t i = 0; status == SQLITE_OK && i < MIN(count, COUNT_OF(texts)); i++)
        status = sqlite3_bind_text(statement, (int)i + 1, texts[i], -1, SQLITE_STATIC);
    while ((status == SQLITE_OK || status == SQLITE_ROW) &&
           (status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; values && i < sqlite3_column_count(statement); i++) {
            const char *text = (const char *)sqlite3_column_text(statement, i);

            strings_add(values, text ? text : "");
        }
    }

    bool ok = status == SQLITE_DONE || sql_error(catalog, err);

    sqlite3_finalize(statement);
    return ok;
}

static bool execute(const struct iceberg_catalog *catalog, const char *sql, struct error *err)
{
    const struct database *db = catalog->state;

    return sqlite3_exec(db->connection, sql, NULL, NULL, NULL) == SQLITE_OK ||
           sql_error(catalog, err);
}

static bool query(const struct iceberg_catalog *catalog, const char *sql,
                  struct arguments arguments, struct strings *values, struct error *err)
{
    struct database *db = catalog->state;

    pthread_mutex_lock(&db->lock);
    bool ok = !db->connection || run(catalog, sql, arguments, values, err);
    pthread_mutex_unlock(&db->lock);
    return ok;
}

static bool create_tables(const struct iceberg_catalog *catalog, struct error *err)
{
    /* EXTRA also syncs the removal of the journal, which is the moment of the commit. */
    return execute(catalog,
                   "PRAGMA synchronous = EXTRA;"
                   "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties ("
                   " catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,"
                   " property_key VARCHAR(255), property_value VARCHAR(1000),"
                   " PRIMARY KEY (catalog_name, namespace, property_key));"
                   "CREATE TABLE IF NOT EXISTS iceberg_tables ("
                   " catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL,"
                   " table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000),"
                   " previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),"
                   " PRIMARY KEY (catalog_name, table_namespace, table_name))",
                   err);
}

static bool inspect_columns(const struct iceberg_catalog *catalog, struct error *err)
{
    struct database *db = catalog->state;
    struct strings columns = {0};
    bool ok = run(catalog, "SELECT lower(name) FROM pragma_table_info('iceberg_tables')",
                  (struct arguments){0}, &columns, err);

    db->has_type_column = strings_have(&columns, "iceberg_type");
    if (ok && columns.count == 0) {
        sqlite3_close(db->connection);
        db->connection = NULL;
    }
    strings_free(&columns);
    return ok;
}

static bool make_parent(const char *path, struct error *err)
{
    char *folder = files_parent(path);
    bool ok = files_make_folder(folder, err);

    free(folder);
    return ok;
}

static bool jdbc_open(struct iceberg_catalog *catalog, struct error *err)
{
    const char *path = catalog->config->catalog_file;
    struct database *db = xcalloc(1, sizeof *db);
    /* Even a reader asks for writing, or it could not undo the half commit that a crash leaves.
     * SQLite settles for reading if the file allows no more. */
    int flags = SQLITE_OPEN_READWRITE | (catalog->read_only ? 0 : SQLITE_OPEN_CREATE);

    pthread_mutex_init(&db->lock, NULL);
    catalog->state = db;
    if (catalog->read_only && access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    if (!catalog->read_only && !make_parent(path, err))
        return false;
    if (sqlite3_open_v2(path, &db->connection, flags, NULL) != SQLITE_OK)
        return sql_error(catalog, err);
    sqlite3_busy_timeout(db->connection, BUSY_TIMEOUT_MS);
    return (catalog->read_only || create_tables(catalog, err)) && inspect_columns(catalog, err);
}

static void jdbc_close(struct iceberg_catalog *catalog)
{
    struct database *db = catalog->state;

    if (!db)
        return;
    sqlite3_close(db->connection);
    pthread_mutex_destroy(&db->lock);
    free(db);
}

static bool jdbc_check_writable(struct iceberg_catalog *catalog, struct error *err)
{
    const char *path = catalog->config->catalog_file;

    if (access(path, W_OK) != 0 && errno != ENOENT)
        return error_errno(err, "cannot write catalog %s", path);

    /* The journal goes beside the database. */
    char *folder = files_parent(path);
    bool ok = store_check_writable(catalog->store, folder, err);

    free(folder);
    return ok;
}

static bool jdbc_list(struct iceberg_catalog *catalog, struct strings *databases,
                      struct strings *tables, struct error *err)
{
#define LIST "SELECT table_namespace, table_name FROM iceberg_tables WHERE catalog_name = ?1"
    const struct database *db = catalog->state;
    const char *sql =
        db->has_type_column ? LIST " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : LIST;
    struct strings values = {0};
    bool ok = query(catalog, sql, (struct arguments){0}, &values, err);

    for (size_t i = 0; i < values.count; i++)
        strings_add(i % 2 == 0 ? databases : tables, values.items[i]);
    strings_free(&values);
    return ok;
}

static bool jdbc_find(const struct iceberg_table *table, char **metadata_location,
                      struct error *err)
{
    const struct database *db = table->catalog->state;
    const char *sql = db->has_type_column
                          ? "SELECT metadata_location, iceberg_type FROM iceberg_tables" OF_TABLE
                          : "SELECT metadata_location, 'TABLE' FROM iceberg_tables" OF_TABLE;
    struct arguments arguments = {.database = table->database, .table = table->name};
    struct strings row = {0};
    bool ok = query(table->catalog, sql, arguments, &row, err);

    *metadata_location = NULL;
    if (ok && row.count > 0) {
        if (strcmp(row.items[1], "VIEW") == 0)
            ok = error_set(err, ERROR_TABLE, "the catalog has a view of this name; drop the view");
        else
            *metadata_location = xstrdup(row.items[0]);
    }
    strings_free(&row);
    return ok;
}

static bool insert_row(const struct iceberg_catalog *catalog, struct arguments arguments,
                       struct error *err)
{
#define INSERT                                                                                     \
    "INSERT OR IGNORE INTO iceberg_tables (catalog_name, table_namespace, table_name,"             \
    " metadata_location"
    const struct database *db = catalog->state;

    return run(catalog,
               "INSERT OR IGNORE INTO iceberg_namespace_properties (catalog_name, namespace,"
               " property_key, property_value) VALUES (?1, ?2, 'exists', 'true')",
               arguments, NULL, err) &&
           run(catalog,
               db->has_type_column ? INSERT ", iceberg_type) VALUES (?1, ?2, ?3, ?4, 'TABLE')"
                                   : INSERT ") VALUES (?1, ?2, ?3, ?4)",
               arguments, NULL, err);
}

static bool update_row(const struct iceberg_catalog *catalog, struct arguments arguments,
                       struct error *err)
{
    return run(catalog,
               "UPDATE iceberg_tables SET metadata_location = ?4,"
               " previous_metadata_location = ?5" OF_TABLE " AND metadata_location = ?5",
               arguments, NULL, err);
}

static bool swap_row(const struct iceberg_table *base, const char *location, bool *swapped,
                     struct error *err)
{
    const struct iceberg_catalog *catalog = base->catalog;
    struct database *db = catalog->state;
    struct arguments arguments = {
        .database = base->database,
        .table = base->name,
        .location = location,
        .old_location = base->metadata_location,
    };

    pthread_mutex_lock(&db->lock);
    bool ok = execute(catalog, "BEGIN IMMEDIATE", err) &&
              (base->exists ? update_row : insert_row)(catalog, arguments, err);

    *swapped = ok && sqlite3_changes(db->connection) == 1;
    ok = ok && (!*swapped || execute(catalog, "COMMIT", err));
    if (!sqlite3_get_autocommit(db->connection))
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    pthread_mutex_unlock(&db->lock);
    return ok;
}

static bool jdbc_publish(const struct iceberg_table *base, struct span metadata,
                         char **metadata_location, struct error *err)
{
    struct store *store = base->catalog->store;
    char *path = catalog_next_metadata_path(base);
    bool created = false;
    bool swapped = false;
    bool ok = store_create(store, path, metadata, &created, err) &&
              (!created || swap_row(base, path, &swapped, err));

    if (ok && created && !swapped)
        store_discard(store, path);
    *metadata_location = ok && swapped ? xstrdup(path) : NULL;
    free(path);
    return ok;
}

static bool jdbc_forget(const struct iceberg_table *table, struct error *err)
{
    struct arguments arguments = {.database = table->database, .table = table->name};

    return query(table->catalog, "DELETE FROM iceberg_tables" OF_TABLE, arguments, NULL, err);
}

const struct catalog_kind jdbc_catalog = {
    .open = jdbc_open,
    .close = jdbc_close,
    .check_writable = jdbc_check_writable,
    .list = jdbc_list,
    .find = jdbc_find,
    .publish = jdbc_publish,
    .forget = jdbc_forget,
};
