#include "engine/verify/clerk.h"

#include "base/alloc.h"
#include "row/digest.h"

void clerk_init(struct clerk *clerk, const struct round *round)
{
    *clerk = (struct clerk){.round = round};
    batch_init(&clerk->rows, &round->compared);
    keys_init(&clerk->keys, &round->compared);
    clerk->fields = xcalloc(round->compared.field_count, sizeof *clerk->fields);
    for (size_t i = 0; i < round->compared.field_count; i++)
        clerk->fields[i] = i;
}

void clerk_free(struct clerk *clerk)
{
    batch_free(&clerk->rows);
    keys_free(&clerk->keys);
    buf_free(&clerk->hashes);
    free(clerk->fields);
}

static enum presence presence_of_all(const enum presence *presence, size_t first, size_t count)
{
    for (size_t i = first; presence && i < first + count; i++) {
        if (presence[i] != PRESENCE_VALUE)
            return count == 1 ? presence[i] : PRESENCE_UNKNOWN;
    }
    return PRESENCE_VALUE;
}

void clerk_prepare(struct clerk *clerk, const enum presence *presence)
{
    size_t count = clerk->rows.count;
    size_t width = clerk->round->width;
    size_t fields_each = clerk->round->compared.field_count / width;
    uint64_t *hashes = (uint64_t *)buf_reserve(&clerk->hashes, count * width * sizeof *hashes);

    keys_clear(&clerk->keys);
    keys_encode(&clerk->keys, &clerk->rows, 0, count);
    for (size_t i = 0; i < width; i++, hashes += count) {
        enum presence known = presence_of_all(presence, i * fields_each, fields_each);
        uint64_t stand_in = known == PRESENCE_UNCHANGED ? HASH_UNCHANGED : HASH_UNKNOWN;

        if (known == PRESENCE_VALUE)
            digest_rows(&clerk->rows, clerk->fields + i * fields_each, fields_each, hashes);
        for (size_t row = 0; row < count; row++)
            hashes[row] = known == PRESENCE_VALUE ? ledger_real_hash(hashes[row]) : stand_in;
    }
}

bool clerk_write(struct clerk *clerk, enum entry_kind kind, struct pen *pen, struct error *err)
{
    clerk_prepare(clerk, NULL);
    for (size_t row = 0; row < clerk->rows.count; row++) {
        struct entry entry = clerk_entry(clerk, kind, row);

        if (!pen_write(pen, &entry, err))
            return false;
    }
    return true;
}
