/* row/key_sort.h - puts keys in order, in time that follows the bytes needed to tell them apart. */
#ifndef CDCLAKE_ROW_KEY_SORT_H
#define CDCLAKE_ROW_KEY_SORT_H

#include "row/keys.h"

/* The numbers from `first` on. The caller frees them. */
uint32_t *numbers_from(size_t first, size_t count);

/* Sorts a list of key numbers, keeping equal keys in their order. The result, which the caller
 * frees, holds 1 at the last place of each distinct key and 0 elsewhere. */
uint8_t *keys_sort(const struct keys *keys, uint32_t *numbers, size_t count);
/* Sorts the list, keeps only the last listed of equal keys, and gives how many are left. */
size_t keys_sort_unique(const struct keys *keys, uint32_t *numbers, size_t count);
/* The same for `numbers`, which lists all rows of the batch, by the key of `schema`. */
size_t rows_sort_unique(const struct batch *rows, const struct schema *schema, uint32_t *numbers);
/* Fills `sorted` with each of the keys once, in order. Gives the number in `keys` of each, which
 * the caller frees. */
uint32_t *keys_copy_sorted(struct keys *sorted, const struct keys *keys);

#endif
