/* mysql/gtid_set.h - sets of global transaction ids, gaps and tags included.
 *
 * MariaDB's positions fit the same shape: a domain stands in for the UUID, and a GTID stands for
 * every sequence number up to its own.
 */
#ifndef CDCLAKE_MYSQL_GTID_SET_H
#define CDCLAKE_MYSQL_GTID_SET_H

#include "base/random.h"

#define GTID_TAG_MAX 32

/* Compared as bytes, so unused ones are zero. */
struct gtid_origin {
    bool is_domain; /* MariaDB's: the id is a big-endian number. */
    uint8_t id[UUID_BYTES];
    char tag[GTID_TAG_MAX + 1];
};

struct gtid_range {
    struct gtid_origin origin;
    uint64_t first;
    uint64_t last;
    uint32_t server_id; /* MariaDB's: who wrote `last`. */
};

/* Sorted, and no two ranges touch. Starts as {0}. */
struct gtid_set {
    struct gtid_range *ranges;
    size_t count;
};

struct gtid_range gtid_of_mariadb(uint32_t domain, uint32_t server_id, uint64_t sequence);

void gtid_set_add(struct gtid_set *set, const struct gtid_range *range);
void gtid_set_add_all(struct gtid_set *set, const struct gtid_set *other);
void gtid_set_intersect(struct gtid_set *set, const struct gtid_set *other);
bool gtid_set_has(const struct gtid_set *set, const struct gtid_range *range);
bool gtid_set_has_all(const struct gtid_set *set, const struct gtid_set *other);
void gtid_set_free(struct gtid_set *set);

/* Both add to the set, and give false for malformed input. The text may be either server's, and
 * may name owners as gtid_owned does; the bytes are MySQL's. */
MUST_CHECK bool gtid_set_parse(struct gtid_set *set, const char *text);
MUST_CHECK bool gtid_set_decode(struct gtid_set *set, struct span bytes);
void gtid_set_append_text(const struct gtid_set *set, struct buf *out);
void gtid_set_encode(const struct gtid_set *set, struct buf *out);

#endif
