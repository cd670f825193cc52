#include "engine/load/kept_values.h"

#include <pthread.h>

#include "base/alloc.h"
#include "row/keys.h"
#include "state/scratch.h"

#define HELD "the values of dropped columns"

struct kept_values {
    pthread_mutex_t lock;
    struct schema schema; /* The key comes first. */
    size_t *lake_fields;  /* For each of its fields. */
    char *folder;
    sqlite3 *database;
    sqlite3_stmt *insert;
    sqlite3_stmt *select;
};

static bool fail(const struct kept_values *kept, struct error *err)
{
    int code = sqlite3_errcode(kept->database);

    return scratch_check(code ? code : SQLITE_ERROR, HELD, kept->folder, err);
}

static bool open_database(struct kept_values *kept, const char *folder, struct error *err)
{
    int code =
        scratch_open(folder, "CREATE TABLE kept (key BLOB PRIMARY KEY, fields BLOB) WITHOUT ROWID",
                     &kept->database);

    kept->folder = xstrdup(folder);
    code = code ? code
                : sqlite3_prepare_v2(kept->database, "REPLACE INTO kept VALUES (?, ?)", -1,
                                     &kept->insert, NULL);
    code = code ? code
                : sqlite3_prepare_v2(kept->database, "SELECT fields FROM kept WHERE key = ?", -1,
                                     &kept->select, NULL);
    return scratch_check(code, HELD, folder, err);
}

static bool add_field(struct kept_values *kept, const struct schema *old, const struct schema *lake,
                      size_t field)
{
    if (schema_find_id(old, lake->fields[field].id) == old->field_count)
        return false;
    kept->lake_fields[kept->schema.field_count] = field;
    schema_add_field(&kept->schema, lake->fields[field]);
    return true;
}

bool kept_values_new(const struct schema *old, const struct shape *shape, const char *folder,
                     struct kept_values **kept, struct error *err)
{
    const struct schema *lake = &shape->lake;
    struct kept_values *made = xmalloc(sizeof *made);

    *made = (struct kept_values){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .lake_fields = xcalloc(lake->field_count, sizeof(size_t))};
    for (size_t i = 0; i < lake->key_count && add_field(made, old, lake, lake->key[i]); i++)
        schema_add_key(&made->schema, i);
    for (size_t i = 0; i < lake->field_count; i++) {
        if (shape_keeps_field(shape, i))
            add_field(made, old, lake, i);
    }

    bool is_needed =
        made->schema.key_count == lake->key_count && made->schema.field_count > lake->key_count;
    bool ok = !is_needed || open_database(made, folder, err);

    *kept = ok && is_needed ? made : NULL;
    if (!*kept)
        kept_values_free(made);
    return ok;
}

void kept_values_free(struct kept_values *kept)
{
    if (!kept)
        return;
    free(kept->folder);
    sqlite3_finalize(kept->insert);
    sqlite3_finalize(kept->select);
    sqlite3_close(kept->database);
    schema_free(&kept->schema);
    free(kept->lake_fields);
    free(kept);
}

const struct schema *kept_values_schema(const struct kept_values *kept)
{
    return &kept->schema;
}

/* Each value is a NULL mark, then its length and its bytes. Gives false if all are NULL. */
static bool encode(const struct batch *rows, size_t row, struct buf *out)
{
    bool has_value = false;

    out->len = 0;
    for (size_t i = rows->schema->key_count; i < rows->schema->field_count; i++) {
        const struct column *column = &rows->columns[i];
        struct span value =
            column->width > 0 ? (struct span){(const uint8_t *)column->values + row * column->width,
                                              column->width}
                              : column_span(column, row);
        uint32_t len = (uint32_t)value.len;

        has_value |= !column_is_null(column, row);
        buf_append_byte(out, column_is_null(column, row));
        buf_append(out, &len, sizeof len);
        buf_append(out, value.data, value.len);
    }
    return has_value;
}

/* The columns start as all NULL, and are set row by row. */
static void decode(const struct kept_values *kept, const uint8_t *at, struct batch *rows,
                   size_t row)
{
    for (size_t i = kept->schema.key_count; i < kept->schema.field_count; i++) {
        struct column *column = &rows->columns[kept->lake_fields[i]];
        uint32_t len = 0;

        if (at) {
            column->nulls[row] = *at++;
            memcpy(&len, at, sizeof len);
            at += sizeof len;
            if (column->width > 0)
                memcpy((uint8_t *)column->values + row * column->width, at, len);
            else
                buf_append(&column->bytes, at, len);
            at += len;
        }
        if (column->width == 0)
            column_end_value(column, row);
    }
}

static int step_with_key(sqlite3_stmt *statement, struct span key)
{
    sqlite3_bind_blob64(statement, 1, key.data, key.len, SQLITE_STATIC);
    return sqlite3_step(statement);
}

bool kept_values_put(struct kept_values *kept, const struct batch *rows, struct error *err)
{
    struct buf fields = {0};
    struct keys keys;
    bool ok = true;

    keys_init(&keys, rows->schema);
    keys_encode(&keys, rows, 0, rows->count);
    pthread_mutex_lock(&kept->lock);
    for (size_t row = 0; ok && row < rows->count; row++) {
        if (!encode(rows, row, &fields))
            continue;
        sqlite3_bind_blob64(kept->insert, 2, fields.data, fields.len, SQLITE_STATIC);
        ok = step_with_key(kept->insert, keys_at(&keys, row)) == SQLITE_DONE || fail(kept, err);
        sqlite3_reset(kept->insert);
    }
    pthread_mutex_unlock(&kept->lock);
    keys_free(&keys);
    buf_free(&fields);
    return ok;
}

bool kept_values_fill(struct kept_values *kept, struct batch *rows, struct error *err)
{
    struct keys keys;
    bool ok = true;

    keys_init(&keys, rows->schema);
    keys_encode(&keys, rows, 0, rows->count);
    pthread_mutex_lock(&kept->lock);
    for (size_t row = 0; ok && row < rows->count; row++) {
        int status = step_with_key(kept->select, keys_at(&keys, row));

        ok = status == SQLITE_ROW || status == SQLITE_DONE || fail(kept, err);
        decode(kept, status == SQLITE_ROW ? sqlite3_column_blob(kept->select, 0) : NULL, rows, row);
        sqlite3_reset(kept->select);
    }
    pthread_mutex_unlock(&kept->lock);
    keys_free(&keys);
    return ok;
}
