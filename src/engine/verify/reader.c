#include "engine/verify/reader.h"

#include "mysql/key_reader.h"
#include "row/keys_decode.h"

/* Rows are hashed while they are still in the CPU's cache. */
#define BATCH_BYTES (128 * KIB)
#define SUSPECTS_AT_ONCE 4096

static bool write_wanted(struct reader *reader, enum entry_kind kind, struct error *err)
{
    struct clerk *clerk = &reader->clerk;
    const struct batch *rows = &reader->unfiltered;
    uint32_t *found = (uint32_t *)buf_reserve(&reader->found, rows->count * sizeof *found);

    keys_clear(&clerk->keys);
    keys_encode(&clerk->keys, rows, 0, rows->count);
    batch_truncate(&clerk->rows, 0);
    batch_gather(&clerk->rows, rows, found, key_set_find(reader->wanted, &clerk->keys, found));
    return clerk_write(clerk, kind, reader->pen, err);
}

static struct batch *inbox_of(struct reader *reader)
{
    return reader->wanted ? &reader->unfiltered : &reader->clerk.rows;
}

static bool write_inbox(struct reader *reader, enum entry_kind kind, struct error *err)
{
    return reader->wanted ? write_wanted(reader, kind, err)
                          : clerk_write(&reader->clerk, kind, reader->pen, err);
}

bool reader_flush(void *context, struct error *err)
{
    struct reader *reader = context;
    const struct round *round = reader->clerk.round;

    return (round->recipe
                ? lens_look(&reader->lens, round, &reader->decoded, inbox_of(reader), err)
                : projection_move(round->fills, &reader->decoded, inbox_of(reader), err)) &&
           write_inbox(reader, ENTRY_SOURCE, err);
}

void reader_init(struct reader *reader, struct trial *trial, size_t pen_bytes)
{
    const struct round *round = &trial->round;
    const struct shape *shape = round->shape;

    reader->pen = pen_new(round->ledger, pen_bytes);
    clerk_init(&reader->clerk, round);
    batch_init(&reader->decoded, &shape->decoded);
    batch_init(&reader->unfiltered, &round->compared);
    reader->chunks = (struct chunk_reader){
        .definition = &shape->definition,
        .order = &round->order,
        .decoder = decoder_new(&shape->definition, &shape->decoded, trial->verifier->charsets),
        .rows = &reader->decoded,
        .rows_limit_bytes = BATCH_BYTES,
        .flush = reader_flush,
        .context = reader};
}

void reader_free(struct reader *reader)
{
    decoder_free(reader->chunks.decoder);
    chunk_reader_free(&reader->chunks);
    batch_free(&reader->decoded);
    lens_free(&reader->lens);
    batch_free(&reader->unfiltered);
    buf_free(&reader->found);
    clerk_free(&reader->clerk);
    pen_free(reader->pen);
}

bool reader_read_lake(struct reader *reader, size_t *count, struct error *err)
{
    bool ok = scan_next(reader->clerk.round->scan, inbox_of(reader), err);

    *count = inbox_of(reader)->count;
    return ok && write_inbox(reader, ENTRY_LAKE, err);
}

static bool read_every_row(struct reader *reader, const struct verifier *verifier,
                           struct error *err)
{
    uint64_t size = (uint64_t)verifier->pipeline->source.chunk_size, rows = 0;
    struct chunk_range range = {0};
    bool ok = true;

    for (bool is_done = false; ok && !is_done;)
        ok = control_goes_on(verifier->options->control, err) &&
             chunk_read(&reader->chunks, &range, size, &rows, &is_done, err);
    chunk_range_free(&range);
    return ok;
}

bool trial_read_suspects(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    const struct control *control = verifier->options->control;
    struct key_set wanted;
    struct reader reader = {.wanted = &wanted};
    struct batch keys;
    bool ok = true;

    key_set_init(&wanted, &trial->suspects);
    batch_init(&keys, &trial->key_schema);
    reader_init(&reader, trial, verifier_ledger_bytes(verifier));
    reader.chunks.connection = verifier->connection;
    /* The source comes first, so that it has the least time to move on from the snapshot. */
    if (trial->has_other_key)
        ok = read_every_row(&reader, verifier, err);
    for (size_t first = 0; ok && !trial->has_other_key && first < trial->suspects.count;
         first += SUSPECTS_AT_ONCE) {
        batch_truncate(&keys, 0);
        for (size_t i = first; i < MIN(first + SUSPECTS_AT_ONCE, trial->suspects.count); i++)
            key_decode(keys_at(&trial->suspects, i), &keys);
        ok = control_goes_on(control, err) && key_reader_read(&reader.chunks, &keys, err);
    }
    ok = ok && reader_flush(&reader, err) &&
         server_read_end(verifier->connection, &trial->round.high, err);
    for (size_t count = 1; ok && count > 0;)
        ok = control_goes_on(control, err) && reader_read_lake(&reader, &count, err);
    ok = ok && pen_finish(reader.pen, err);
    reader_free(&reader);
    batch_free(&keys);
    key_set_free(&wanted);
    return ok;
}
