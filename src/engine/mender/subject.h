/* engine/mender/subject.h - one table in a round of mending, and its rows on either side.
 *
 * It is all the mender's own, and needs no lock.
 */
#ifndef CDCLAKE_ENGINE_MENDER_SUBJECT_H
#define CDCLAKE_ENGINE_MENDER_SUBJECT_H

#include "engine/mender/family.h"
#include "engine/mender/journal.h"
#include "lake/scan.h"
#include "mysql/key_reader.h"

/* The forms that a table's rows take while it is in doubt. It does not change. */
struct forms {
    _Atomic size_t shares;
    struct shape *shape;
    struct schema key; /* Of the lake. */
    struct schema decoded_key;
    struct schema removed; /* What its sink needs to find a row. */
};

struct subject;

/* What the subjects of a round share. */
struct workshop {
    struct connection *connection;
    const struct charsets *charsets;
    const char *spill_folder;
    size_t memory_bytes; /* For each of the few things that are held at once. */
    /* Fails if the work should end. It is called often. */
    bool (*may_go_on)(void *context, struct error *err);
    bool (*open_scan)(void *context, const struct subject *subject, const struct schema *fields,
                      struct scan **scan, struct error *err);
    void *context;
};

struct subject {
    const struct workshop *workshop;
    struct forms *forms;
    const struct relative *relative; /* NULL if it has no links. */
    struct journals held;            /* What its sink has yet to be given. */
    bool awaits_parents;      /* A delete may have come through a parent's rows with no event. */
    bool is_blind;            /* A cascade may have changed any row. */
    bool keeps_values;        /* Those of dropped columns outlive the reading of a row. */
    struct journal *found;    /* More keys to read. */
    struct journal *suspects; /* From its parents' rows, and not yet looked for. May be NULL. */
    struct journal *overlay;  /* Changes that give the keys their rows in the source. */
    uint64_t key_count;
    uint64_t zero_dates;
};

typedef bool rows_visitor(void *context, struct batch *rows, struct error *err);

/* Takes over the shape, and copies the schema. */
struct forms *forms_new(struct shape *shape, const struct schema *removed);
struct forms *forms_share(struct forms *forms);
/* Accepts NULL. */
void forms_free(struct forms *forms);

/* Adds the lake's field of that name to `fields`, unless that has it or the lake lacks it. */
void subject_add_field(const struct subject *subject, struct schema *fields, const char *name);
/* Visits each row in the lake, and then each that the held changes add, even if it is removed. */
MUST_CHECK bool subject_visit_lake(const struct subject *subject, const struct schema *fields,
                                   rows_visitor *visit, void *context, struct error *err);
/* Visits the source's rows, as decoded, that have these keys or, with none, meet the condition. */
MUST_CHECK bool subject_visit_source(struct subject *subject, const struct batch *keys,
                                     struct span condition, rows_visitor *visit, void *context,
                                     struct error *err);
#endif
