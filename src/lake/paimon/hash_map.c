/* A page holds its hashes, then their buckets. It takes every hash from its own lowest up to that
 * of the next page; the first page also takes those below.
 */
#include "lake/paimon/hash_map.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"

#define SLOT_BYTES (4 * KIB)
#define ENTRY_BYTES (sizeof(uint32_t) + sizeof(uint16_t))
#define PAGE_ENTRIES (SLOT_BYTES / ENTRY_BYTES)
#define NO_SLOT UINT32_MAX

struct paimon_hash_page {
    uint32_t *memory; /* NULL if the page is in the file. */
    uint32_t lowest;
    uint32_t count;
    uint32_t slot; /* Its place in the file, if it ever had one. */
};

struct page_room {
    uint32_t words[SLOT_BYTES / sizeof(uint32_t)];
};

static struct paimon_hash_list list_in(uint32_t *memory, size_t count)
{
    return (struct paimon_hash_list){memory, (uint16_t *)(memory + count), count};
}

static struct paimon_hash_list part_of(struct paimon_hash_list list, size_t first, size_t end)
{
    return (struct paimon_hash_list){list.hashes + first, list.buckets + first, end - first};
}

static void copy_list(struct paimon_hash_list to, size_t at, struct paimon_hash_list from)
{
    memcpy(to.hashes + at, from.hashes, from.count * sizeof *from.hashes);
    memcpy(to.buckets + at, from.buckets, from.count * sizeof *from.buckets);
}

/* The first place from `low` on whose hash is not below `hash`. */
static size_t seek(struct paimon_hash_list list, size_t low, uint32_t hash)
{
    size_t left = list.count - low;

    for (; left > 1; left -= left / 2)
        low += list.hashes[low + left / 2 - 1] < hash ? left / 2 : 0;
    return low + (left == 1 && list.hashes[low] < hash);
}

/* Where the hashes that page number `page` takes end, given that they begin at `first`. */
static size_t end_of_share(const struct paimon_hash_map *map, size_t page,
                           struct paimon_hash_list list, size_t first)
{
    if (page + 1 == map->page_count)
        return list.count;
    while (first < list.count && list.hashes[first] < map->pages[page + 1].lowest)
        first++;
    return first;
}

static bool read_page(const struct paimon_hash_page *page, const struct paimon_page_pool *pool,
                      struct page_room *room, struct paimon_hash_list *held, struct error *err)
{
    *held = list_in(page->memory ? page->memory : room->words, page->count);
    return page->memory || page->count == 0 ||
           files_read_at(pool->fd, pool->spill_folder, (uint64_t)page->slot * SLOT_BYTES,
                         room->words, page->count * ENTRY_BYTES, err);
}

static void release_page(struct paimon_hash_page *page, struct paimon_page_pool *pool)
{
    if (page->memory)
        budget_return(pool->budget, page->count * ENTRY_BYTES);
    free(page->memory);
    page->memory = NULL;
}

static bool write_page(struct paimon_hash_page *page, struct paimon_page_pool *pool,
                       struct paimon_hash_list list, struct error *err)
{
    size_t bytes = list.count * ENTRY_BYTES;
    struct page_room room;

    page->lowest = list.hashes[0];
    page->count = (uint32_t)list.count;
    if (budget_take(pool->budget, bytes)) {
        page->memory = xmalloc(bytes);
        copy_list(list_in(page->memory, list.count), 0, list);
        return true;
    }
    if (pool->fd < 0 && !files_open_nameless(pool->spill_folder, &pool->fd, err))
        return false;
    if (page->slot == NO_SLOT)
        page->slot = pool->slot_count++;
    copy_list(list_in(room.words, list.count), 0, list);
    return files_write_at(pool->fd, pool->spill_folder, (uint64_t)page->slot * SLOT_BYTES,
                          (struct span){(uint8_t *)room.words, bytes}, err);
}

bool paimon_hash_map_find(const struct paimon_hash_map *map, const struct paimon_page_pool *pool,
                          struct paimon_hash_list list, struct error *err)
{
    struct page_room room;
    struct paimon_hash_list held;

    for (size_t i = 0; i < list.count; i++)
        list.buckets[i] = PAIMON_NO_BUCKET;
    for (size_t page = 0, next = 0; page < map->page_count && next < list.count; page++) {
        size_t end = end_of_share(map, page, list, next);

        if (end > next && !read_page(&map->pages[page], pool, &room, &held, err))
            return false;
        for (size_t at = 0; next < end; next++) {
            at = seek(held, at, list.hashes[next]);
            if (at < held.count && held.hashes[at] == list.hashes[next])
                list.buckets[next] = held.buckets[at];
        }
    }
    return true;
}

static struct paimon_hash_list merge_lists(struct paimon_hash_list held,
                                           struct paimon_hash_list added, struct buf *room)
{
    size_t most = held.count + added.count;
    struct paimon_hash_list merged =
        list_in((uint32_t *)buf_reserve(room, most * ENTRY_BYTES), most);
    size_t count = 0;
    size_t taken = 0;

    for (size_t i = 0; i < added.count; i++) {
        size_t end = seek(held, taken, added.hashes[i]);

        copy_list(merged, count, part_of(held, taken, end));
        count += end - taken;
        taken = end;
        merged.hashes[count] = added.hashes[i];
        merged.buckets[count] = added.buckets[i];
        count += end == held.count || held.hashes[end] != added.hashes[i];
    }
    copy_list(merged, count, part_of(held, taken, held.count));
    merged.count = count + held.count - taken;
    return merged;
}

/* Appends to `next` the pages that take the place of `page`. */
static bool grow_page(struct paimon_hash_map *next, struct paimon_hash_page page,
                      struct paimon_page_pool *pool, struct paimon_hash_list added,
                      struct buf *scratch, struct error *err)
{
    struct page_room room;
    struct paimon_hash_list held;

    if (!read_page(&page, pool, &room, &held, err))
        return false;

    struct paimon_hash_list merged = merge_lists(held, added, scratch);
    size_t parts = (merged.count + PAGE_ENTRIES - 1) / PAGE_ENTRIES;

    release_page(&page, pool);
    for (size_t i = 0; i < parts; i++) {
        struct paimon_hash_page *part = ARRAY_PUSH(next->pages, next->page_count);

        part->slot = i == 0 ? page.slot : NO_SLOT;
        if (!write_page(part, pool,
                        part_of(merged, merged.count * i / parts, merged.count * (i + 1) / parts),
                        err))
            return false;
    }
    return true;
}

bool paimon_hash_map_add(struct paimon_hash_map *map, struct paimon_page_pool *pool,
                         struct paimon_hash_list list, struct error *err)
{
    struct paimon_hash_map next = {0};
    struct buf scratch = {0};
    bool ok = true;

    if (list.count == 0)
        return true;
    if (map->page_count == 0)
        ARRAY_PUSH(map->pages, map->page_count)->slot = NO_SLOT;
    for (size_t page = 0, first = 0; page < map->page_count; page++) {
        size_t end = end_of_share(map, page, list, first);

        if (ok && end > first)
            ok = grow_page(&next, map->pages[page], pool, part_of(list, first, end), &scratch, err);
        else
            *ARRAY_PUSH(next.pages, next.page_count) = map->pages[page];
        first = end;
    }
    free(map->pages);
    *map = next;
    buf_free(&scratch);
    return ok;
}

void paimon_hash_map_free(struct paimon_hash_map *map, struct paimon_page_pool *pool)
{
    for (size_t i = 0; i < map->page_count; i++)
        release_page(&map->pages[i], pool);
    free(map->pages);
    *map = (struct paimon_hash_map){0};
}

void paimon_page_pool_close(struct paimon_page_pool *pool)
{
    if (pool->fd >= 0)
        close(pool->fd);
    pool->fd = -1;
}
