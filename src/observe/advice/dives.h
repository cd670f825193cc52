/* observe/advice/dives.h - turns the optimiser's estimates for index ranges into rows.
 *
 * InnoDB counts a range of up to ten leaf pages. For a longer one it extrapolates, doubles the
 * result, and caps that at half the table. So a range at the cap must be split, and the size at
 * which doubling sets in is learnt from how the halves of each range add up.
 */
#ifndef CDCLAKE_OBSERVE_ADVICE_DIVES_H
#define CDCLAKE_OBSERVE_ADVICE_DIVES_H

#include "base/macros.h"

/* Set the first three members, and zero the rest. */
struct dive_scale {
    double table_rows;    /* As the server has it. */
    double rows_per_page; /* A guess; 0 for an engine that is not known to double. */
    double cap;           /* An estimate of this much tells only that the range is large. */
    double doubled_above;
    struct dive_split {
        double whole;
        double left;
        double right;
    } * splits;
    size_t split_count;
};

struct dive {
    double estimate;
    double most; /* The rows that its keys have room for. */
    double rows;
};

void dive_scale_note(struct dive_scale *scale, struct dive_split split);
/* Sets the rows of ranges that together cover the table. */
void dive_scale_fit(struct dive_scale *scale, struct dive **dives, size_t count);
double dive_scale_rows(const struct dive_scale *scale, double estimate);
void dive_scale_free(struct dive_scale *scale);

#endif
