#include "engine/load/carry.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/log.h"
#include "lake/reshape.h"
#include "lake/scan.h"
#include "row/digest.h"

struct proof {
    char *shadow_name; /* NULL if there is nothing to prove. */
    struct schema schema;
    struct fill *fills;
    size_t *fields; /* All of them. */
    int64_t rows;   /* These two fall to 0 if the lake has the same. */
    uint64_t digest;
};

struct carry {
    struct sink *sink;
    struct scan *scan;
    struct schema from;
    const struct schema *to;
    struct fill *fills;
    size_t fill_count;
    size_t memory_bytes;
    atomic_bool is_cancelled;

    bool writes;
    struct sink_load **loads;
    size_t load_count;
    bool is_load_open;
    struct kept_values *kept;
    struct proof proof;
};

/* The scan reads only the fields that the fills need. */
bool carry_new(struct sink *sink, const struct schema *from, const struct schema *to,
               const struct fill *fills, size_t memory_bytes, struct carry **carry,
               struct error *err)
{
    struct carry *made = xcalloc(1, sizeof *made);

    made->sink = sink;
    made->to = to;
    made->memory_bytes = memory_bytes;
    made->fill_count = to->field_count;
    made->fills = xcalloc(to->field_count, sizeof *made->fills);
    for (size_t i = 0; i < to->field_count; i++) {
        made->fills[i].kind = fills[i].kind;
        buf_append(&made->fills[i].constant, fills[i].constant.data, fills[i].constant.len);
        if (fills[i].kind != FILL_FIELD)
            continue;
        made->fills[i].field = schema_find_id(&made->from, from->fields[fills[i].field].id);
        if (made->fills[i].field == made->from.field_count)
            schema_add_field(&made->from, from->fields[fills[i].field]);
    }
    if (made->from.field_count == 0)
        schema_add_field(&made->from, from->fields[0]);
    *carry = sink_scan(sink, &made->from, memory_bytes, &made->scan, err) ? made : NULL;
    if (!*carry)
        carry_free(made);
    return *carry != NULL;
}

bool carry_new_for_kept(struct sink *sink, const struct schema *from, struct kept_values *kept,
                        size_t memory_bytes, struct carry **carry, struct error *err)
{
    const struct schema *to = kept_values_schema(kept);
    struct fill *fills = xcalloc(to->field_count, sizeof *fills);

    for (size_t i = 0; i < to->field_count; i++)
        fills[i] =
            (struct fill){.kind = FILL_FIELD, .field = schema_find_id(from, to->fields[i].id)};

    bool ok = carry_new(sink, from, to, fills, memory_bytes, carry, err);

    if (ok)
        (*carry)->kept = kept;
    free(fills);
    return ok;
}

void carry_free(struct carry *carry)
{
    if (!carry)
        return;
    for (size_t i = 0; i < carry->load_count; i++)
        sink_load_free(carry->loads[i]);
    free((void *)carry->loads);
    scan_free(carry->scan);
    fills_free(carry->fills, carry->fill_count);
    schema_free(&carry->from);
    free(carry->proof.shadow_name);
    free(carry->proof.fills);
    free(carry->proof.fields);
    schema_free(&carry->proof.schema);
    free(carry);
}

void carry_write(struct carry *carry)
{
    carry->writes = true;
}

bool carry_prove(struct carry *carry, const struct shadow *shadow, const struct schema *digested,
                 struct error *err)
{
    struct proof *proof = &carry->proof;

    *proof = (struct proof){.shadow_name = xstrdup(shadow->name),
                            .fills = xcalloc(digested->field_count, sizeof *proof->fills),
                            .fields = xcalloc(digested->field_count, sizeof *proof->fields),
                            .rows = shadow->rows,
                            .digest = shadow->digest};
    schema_copy(&proof->schema, digested);
    for (size_t i = 0; i < digested->field_count; i++) {
        proof->fields[i] = i;
        proof->fills[i] = (struct fill){.kind = FILL_FIELD,
                                        .field = schema_find(carry->to, digested->fields[i].name)};
        if (proof->fills[i].field == carry->to->field_count)
            return error_set(err, ERROR_TABLE,
                             "it was swapped with %s, whose column %s the lake does not follow",
                             shadow->name, digested->fields[i].name);
    }
    return true;
}

static bool close_load(struct carry *carry, struct error *err)
{
    bool was_open = carry->is_load_open;

    carry->is_load_open = false;
    return !was_open || sink_load_finish(carry->loads[carry->load_count - 1], err);
}

static bool write_rows(struct carry *carry, const struct batch *rows, struct error *err)
{
    if (!carry->is_load_open)
        *ARRAY_PUSH(carry->loads, carry->load_count) = sink_load_begin_carried(carry->sink);
    carry->is_load_open = true;

    struct sink_load *load = carry->loads[carry->load_count - 1];

    return sink_load_write(load, rows, err) && (!sink_load_is_full(load) || close_load(carry, err));
}

static bool digest(struct proof *proof, struct batch *rows, struct error *err)
{
    struct batch digested;

    batch_init(&digested, &proof->schema);

    bool ok = projection_move(proof->fills, rows, &digested, err);

    proof->rows -= (int64_t)digested.count;
    proof->digest -= digest_sum(&digested, proof->fields, proof->schema.field_count);
    batch_free(&digested);
    return ok;
}

/* A load makes a row group of each write, so it needs more than one batch of a scan. */
static bool gather(struct carry *carry, struct batch *part, struct batch *rows, struct error *err)
{
    bool ok;

    if (!carry->writes)
        return scan_next(carry->scan, rows, err);
    while ((ok = scan_next(carry->scan, part, err)) && part->count > 0) {
        batch_append(rows, part);
        if (batch_bytes(rows) >= carry->memory_bytes / 2)
            break;
    }
    return ok;
}

static bool pass_over_rows(struct carry *carry, struct error *err)
{
    struct batch part, old, rows;
    bool ok;

    batch_init(&part, &carry->from);
    batch_init(&old, &carry->from);
    batch_init(&rows, carry->to);
    while ((ok = gather(carry, &part, &old, err)) && old.count > 0) {
        ok = (!atomic_load(&carry->is_cancelled) ||
              error_set(err, ERROR_TRANSIENT, "it was cancelled")) &&
             projection_move(carry->fills, &old, &rows, err) &&
             (!carry->writes || write_rows(carry, &rows, err)) &&
             (!carry->kept || kept_values_put(carry->kept, &rows, err)) &&
             (!carry->proof.shadow_name || digest(&carry->proof, &rows, err));
        if (!ok)
            break;
    }
    batch_free(&part);
    batch_free(&old);
    batch_free(&rows);
    return ok && close_load(carry, err);
}

bool carry_run(struct carry *carry, struct error *err)
{
    const struct proof *proof = &carry->proof;

    if (pass_over_rows(carry, err))
        return (proof->rows == 0 && proof->digest == 0) ||
               error_set(err, ERROR_TABLE, "it was swapped with %s, which holds other rows",
                         proof->shadow_name);
    if (!carry->kept || err->kind != ERROR_TABLE) {
        error_prefix(err, "its rows could not be carried over");
        return false;
    }
    /* The reload may be the very remedy for a lake table that cannot be read. */
    log_warning("a reload leaves some values of dropped columns only in the tagged snapshot: %s",
                err->message);
    return true;
}

void carry_cancel(struct carry *carry)
{
    atomic_store(&carry->is_cancelled, true);
}

void carry_publish(struct carry *carry, struct lane *lane)
{
    for (size_t i = 0; i < carry->load_count; i++)
        writer_add_load(lane, carry->loads[i]);
    carry->load_count = 0;
    writer_wait_for_lane(lane);
}
