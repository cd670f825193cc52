/* An entry is a byte for its kind and age, the key after its length, and the hashes. */
#include "engine/verify/ledger.h"

#include <pthread.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/spool.h"

#define PAGE_BITS 8
#define PAGE_COUNT (1U << PAGE_BITS)
#define MAX_BLOCK_BYTES (16 * KIB)
#define KIND_BITS 4

/* Of a page's entries from the lake and the source. */
struct totals {
    uint64_t balance; /* The lake's are added, and the source's taken away. */
    uint64_t count;
    uint64_t key_bytes;
};

struct page {
    struct totals totals;
    uint64_t *blocks; /* Offsets in the spool. */
    size_t block_count;
};

struct ledger {
    size_t width;
    bool doubts_keys;
    pthread_mutex_t lock;
    struct spool spool;
    struct page pages[PAGE_COUNT];
};

struct pen {
    struct ledger *ledger;
    size_t block_bytes;
    struct buf blocks[PAGE_COUNT];
    struct totals totals[PAGE_COUNT];
};

struct ledger *ledger_new(size_t width, const char *spill_folder, size_t memory_bytes)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);

    ledger->width = width;
    pthread_mutex_init(&ledger->lock, NULL);
    spool_init(&ledger->spool, spill_folder, memory_bytes);
    return ledger;
}

void ledger_doubt_keys(struct ledger *ledger)
{
    ledger->doubts_keys = true;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < PAGE_COUNT; i++)
        free(ledger->pages[i].blocks);
    spool_free(&ledger->spool);
    pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

bool ledger_balances(const struct ledger *ledger)
{
    for (size_t i = 0; i < PAGE_COUNT; i++) {
        if (ledger->pages[i].totals.balance != 0)
            return false;
    }
    return true;
}

struct pen *pen_new(struct ledger *ledger, size_t memory_bytes)
{
    struct pen *pen = xcalloc(1, sizeof *pen);

    pen->ledger = ledger;
    /* A buffer may have twice the room that it uses. */
    pen->block_bytes = MIN(memory_bytes / PAGE_COUNT / 2, MAX_BLOCK_BYTES);
    return pen;
}

void pen_free(struct pen *pen)
{
    for (size_t i = 0; pen && i < PAGE_COUNT; i++)
        buf_free(&pen->blocks[i]);
    free(pen);
}

static bool hand_in(struct pen *pen, size_t number, struct error *err)
{
    struct ledger *ledger = pen->ledger;
    struct page *page = &ledger->pages[number];

    pthread_mutex_lock(&ledger->lock);
    *ARRAY_PUSH(page->blocks, page->block_count) = spool_size(&ledger->spool);
    page->totals.balance += pen->totals[number].balance;
    page->totals.count += pen->totals[number].count;
    page->totals.key_bytes += pen->totals[number].key_bytes;

    bool ok = spool_append(&ledger->spool, buf_span(&pen->blocks[number]), (struct span){0}, err);

    pthread_mutex_unlock(&ledger->lock);
    pen->totals[number] = (struct totals){0};
    pen->blocks[number].len = 0;
    return ok;
}

bool pen_write(struct pen *pen, const struct entry *entry, struct error *err)
{
    size_t width = pen->ledger->width;
    uint64_t sum = XXH3_64bits(entry->key.data, entry->key.len);
    size_t number = sum >> (64 - PAGE_BITS);
    struct buf *block = &pen->blocks[number];
    struct totals *totals = &pen->totals[number];

    if (entry->kind > ENTRY_SOURCE && pen->ledger->pages[number].totals.balance == 0)
        return true;
    buf_append_byte(block, (uint8_t)(entry->kind | entry->age << KIND_BITS));
    buf_append_varint(block, entry->key.len);
    buf_append(block, entry->key.data, entry->key.len);
    for (size_t i = 0; i < width; i++) {
        uint64_t hash = entry->hashes[i * entry->stride];

        buf_append_le(block, hash, sizeof hash);
        sum = (sum ^ hash) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    if (entry->kind <= ENTRY_SOURCE) {
        totals->balance += entry->kind == ENTRY_LAKE ? sum : -sum;
        totals->balance += pen->ledger->doubts_keys; /* So that every page is judged. */
        totals->count++;
        totals->key_bytes += entry->key.len;
    }
    return block->len < pen->block_bytes || hand_in(pen, number, err);
}

bool pen_finish(struct pen *pen, struct error *err)
{
    for (size_t i = 0; i < PAGE_COUNT; i++) {
        if (pen->blocks[i].len > 0 && !hand_in(pen, i, err))
            return false;
    }
    return true;
}

/* What is known of one key. The binlog's changes are applied to the lake's side. */
struct account {
    uint32_t key_start;
    uint32_t key_len;
    bool in_lake;
    bool in_source;
    bool is_duplicate;
    bool is_touched;
    bool is_closed; /* No later change can alter the verdict. */
    bool may_be_equal;
    uint64_t hashes[]; /* The lake's, then the source's. */
};

/* Holds the accounts of one page, or of a share of one that is too large. */
struct judge {
    bool doubts_keys;
    size_t width;
    size_t account_bytes;
    struct buf accounts;
    struct buf keys;
    uint32_t *slots; /* An account's number plus one, or 0. */
    size_t slot_count;
    bool *differs;
};

enum likeness {
    LIKENESS_EQUAL,
    LIKENESS_UNKNOWN,
    LIKENESS_NONE,
};

static struct account *account_at(const struct judge *judge, size_t offset)
{
    return (struct account *)(judge->accounts.data + offset);
}

static struct span key_of(const struct judge *judge, const struct account *account)
{
    return (struct span){judge->keys.data + account->key_start, account->key_len};
}

/* Gives NULL if there is none, unless it may open one. */
static struct account *find_account(struct judge *judge, struct span key, uint64_t hash,
                                    bool may_open)
{
    size_t slot = hash & (judge->slot_count - 1);

    for (; judge->slots[slot] != 0; slot = (slot + 1) & (judge->slot_count - 1)) {
        struct account *account =
            account_at(judge, (judge->slots[slot] - 1) * judge->account_bytes);

        if (span_equal(key_of(judge, account), key))
            return account;
    }
    if (!may_open)
        return NULL;

    struct account *account =
        memset(buf_reserve(&judge->accounts, judge->account_bytes), 0, judge->account_bytes);

    account->key_start = (uint32_t)judge->keys.len;
    account->key_len = (uint32_t)key.len;
    buf_append(&judge->keys, key.data, key.len);
    judge->accounts.len += judge->account_bytes;
    judge->slots[slot] = (uint32_t)(judge->accounts.len / judge->account_bytes);
    return account;
}

static bool is_real(uint64_t hash)
{
    return hash > HASH_UNKNOWN;
}

/* Also fills judge->differs. */
static enum likeness compare_sides(struct judge *judge, const struct account *account)
{
    enum likeness likeness =
        account->in_lake == account->in_source ? LIKENESS_EQUAL : LIKENESS_NONE;
    bool in_both = account->in_lake && account->in_source;

    for (size_t i = 0; i < judge->width; i++) {
        uint64_t lake = account->hashes[i];
        uint64_t source = account->hashes[judge->width + i];
        bool is_known = is_real(lake) && is_real(source);

        judge->differs[i] = in_both && is_known && lake != source;
        if (judge->differs[i])
            likeness = LIKENESS_NONE;
        else if (in_both && !is_known && likeness == LIKENESS_EQUAL)
            likeness = LIKENESS_UNKNOWN;
    }
    return likeness;
}

/* The first change shows what the source held at the lake's position. */
static bool agrees_with_first(const struct judge *judge, const struct account *account,
                              enum entry_kind kind, const uint8_t *image)
{
    if (account->in_lake != (kind == ENTRY_BEFORE))
        return false;
    for (size_t i = 0; account->in_lake && i < judge->width; i++) {
        uint64_t hash = load_le(image + i * sizeof hash, sizeof hash);

        if (is_real(hash) && hash != account->hashes[i])
            return false;
    }
    return true;
}

static void apply_change(struct judge *judge, struct account *account, enum entry_kind kind,
                         enum change_age age, const uint8_t *image)
{
    bool is_first = !account->is_touched;

    account->is_touched = true;
    if (account->is_closed)
        return;
    if (is_first || (age == AGE_RECENT && kind != ENTRY_AFTER)) {
        enum likeness likeness = compare_sides(judge, account);

        account->may_be_equal |= likeness == LIKENESS_UNKNOWN;
        account->is_closed = likeness == LIKENESS_EQUAL;
        if (account->is_closed)
            return;
    }
    if (is_first && age != AGE_EARLY && !agrees_with_first(judge, account, kind, image)) {
        account->is_closed = true;
        account->in_source = kind == ENTRY_BEFORE;
        memcpy(account->hashes + judge->width, image, judge->width * sizeof(uint64_t));
        return;
    }
    account->in_lake = kind != ENTRY_BEFORE;
    for (size_t i = 0; account->in_lake && i < judge->width; i++) {
        uint64_t hash = load_le(image + i * sizeof hash, sizeof hash);

        if (hash != HASH_UNCHANGED || kind == ENTRY_INSERT)
            account->hashes[i] = hash;
    }
}

/* Takes the entries whose keys fall in one of so many shares. */
static void read_block(struct judge *judge, struct span block, size_t share, size_t share_count)
{
    size_t hash_bytes = judge->width * sizeof(uint64_t);

    for (struct cursor at = cursor_of(block); at.left > 0;) {
        unsigned flags = (unsigned)cursor_le(&at, 1);
        enum entry_kind kind = flags & ((1U << KIND_BITS) - 1);
        struct span key = cursor_take(&at, cursor_varint(&at));
        const uint8_t *hashes = cursor_take(&at, hash_bytes).data;
        uint64_t hash = XXH3_64bits(key.data, key.len);

        if (share_count > 1 && (hash >> 32) % share_count != share)
            continue;

        struct account *account = find_account(judge, key, hash, kind <= ENTRY_SOURCE);

        if (kind == ENTRY_LAKE) {
            account->is_duplicate |= account->in_lake;
            account->is_closed = account->is_duplicate;
            account->in_lake = true;
            memcpy(account->hashes, hashes, hash_bytes);
        } else if (kind == ENTRY_SOURCE) {
            account->is_duplicate |= judge->doubts_keys && account->in_source;
            account->in_source = true;
            memcpy(account->hashes + judge->width, hashes, hash_bytes);
        } else if (account) {
            apply_change(judge, account, kind, flags >> KIND_BITS, hashes);
        }
    }
}

/* Gives false for a key that is equal. */
static bool judge_account(struct judge *judge, const struct account *account,
                          struct judgement *judgement)
{
    enum likeness likeness = compare_sides(judge, account);

    *judgement = (struct judgement){.key = key_of(judge, account), .differs = judge->differs};
    if (account->is_duplicate)
        judgement->verdict = VERDICT_DUPLICATE;
    else if (likeness == LIKENESS_EQUAL)
        return false;
    else if (likeness == LIKENESS_UNKNOWN || account->may_be_equal)
        judgement->verdict = VERDICT_UNSETTLED;
    else if (account->in_lake && account->in_source)
        judgement->verdict = VERDICT_DIFFERENT;
    else
        judgement->verdict = account->in_lake ? VERDICT_EXTRA : VERDICT_MISSING;
    return true;
}

static bool load_share(struct judge *judge, struct ledger *ledger, const struct page *page,
                       size_t share, size_t share_count, struct error *err)
{
    /* Shares are even, but for chance, so twice their mean leaves free slots. */
    size_t needed = 2 * page->totals.count / share_count + 64;

    for (judge->slot_count = 1; judge->slot_count < needed;)
        judge->slot_count *= 2;
    free(judge->slots);
    judge->slots = xcalloc(judge->slot_count, sizeof *judge->slots);
    judge->accounts.len = judge->keys.len = 0;
    for (size_t i = 0; i < page->block_count; i++) {
        uint64_t offset = page->blocks[i];
        struct span block;

        if (!spool_read(&ledger->spool, &offset, &block, err))
            return false;
        read_block(judge, block, share, share_count);
    }
    return true;
}

bool ledger_judge(struct ledger *ledger, size_t memory_bytes,
                  void (*take)(void *context, const struct judgement *judgement), void *context,
                  struct error *err)
{
    struct judge judge = {.width = ledger->width,
                          .doubts_keys = ledger->doubts_keys,
                          .account_bytes =
                              sizeof(struct account) + 2 * ledger->width * sizeof(uint64_t),
                          .differs = xcalloc(ledger->width, sizeof(bool))};
    bool ok = true;

    buf_reserve(&judge.keys, 0);
    for (size_t i = 0; ok && i < PAGE_COUNT; i++) {
        const struct page *page = &ledger->pages[i];
        uint64_t bytes = page->totals.key_bytes +
                         page->totals.count * (judge.account_bytes + 4 * sizeof *judge.slots);
        size_t share_count = page->totals.balance == 0 ? 0 : bytes / MIN(memory_bytes, GIB) + 1;

        for (size_t share = 0; ok && share < share_count; share++) {
            ok = load_share(&judge, ledger, page, share, share_count, err);
            for (size_t at = 0; ok && at < judge.accounts.len; at += judge.account_bytes) {
                struct judgement judgement;

                if (judge_account(&judge, account_at(&judge, at), &judgement))
                    take(context, &judgement);
            }
        }
    }
    buf_free(&judge.accounts);
    buf_free(&judge.keys);
    free(judge.slots);
    free(judge.differs);
    return ok;
}
