/* base/budget.h - a number of bytes that caches on several threads draw from. */
#ifndef CDCLAKE_BASE_BUDGET_H
#define CDCLAKE_BASE_BUDGET_H

#include <stdatomic.h>

#include "base/macros.h"

struct budget {
    atomic_size_t left;
};

/* Takes nothing and gives false if that much is not left. */
static inline bool budget_take(struct budget *budget, size_t bytes)
{
    size_t left = atomic_load(&budget->left);

    while (left >= bytes) {
        if (atomic_compare_exchange_weak(&budget->left, &left, left - bytes))
            return true;
    }
    return false;
}

static inline void budget_return(struct budget *budget, size_t bytes)
{
    atomic_fetch_add(&budget->left, bytes);
}

#endif
