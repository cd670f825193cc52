#include "engine/mender/search.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "engine/mender/hash_set.h"
#include "row/digest.h"
#include "row/key_sort.h"

#define BYTES_TO_CHECK (256 * KIB)

struct search {
    struct subject *subject;
    struct subject **subjects; /* NULL if no suspects are passed on. */
    struct schema fields;      /* Those that are compared, and those that children refer to. */
    struct buf hashes;
    struct hash_set suspects;
    struct hashed hashed;
    struct batch unchecked;
    struct buf digests; /* Of the source's rows for those. */
};

static void add_linked_fields(struct search *search)
{
    const struct subject *subject = search->subject;
    const struct table_definition *definition = &subject->relative->shape->definition;

    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct strings *columns = &definition->foreign_keys[i].columns;

        for (size_t j = 0; j < columns->count; j++) {
            size_t column = definition_find(definition, columns->items[j]);

            if (column < definition->column_count)
                subject_add_field(subject, &search->fields, definition->columns[column].name);
        }
    }
    for (size_t i = 0; i < subject->relative->to_children.count; i++) {
        const struct pairing *pairing = &subject->relative->to_children.items[i]->pairing;

        for (size_t j = 0; j < pairing->part_count; j++)
            subject_add_field(subject, &search->fields,
                              pairing->parts[j].columns[KIN_PARENT]->name);
    }
}

/* With no suspects, every column is compared, as the foreign keys themselves may have changed. */
static void begin(struct search *search, struct subject *subject, struct subject **subjects)
{
    const struct table_definition *definition = &subject->forms->shape->definition;

    *search = (struct search){.subject = subject, .subjects = subjects};
    schema_copy(&search->fields, &subject->forms->key);
    if (subjects)
        add_linked_fields(search);
    for (size_t i = 0; !subjects && i < definition->column_count; i++)
        subject_add_field(subject, &search->fields, definition->columns[i].name);
    batch_init(&search->unchecked, &search->fields);
}

static void end(struct search *search)
{
    batch_free(&search->unchecked);
    schema_free(&search->fields);
    buf_free(&search->hashes);
    buf_free(&search->digests);
    hash_set_free(&search->suspects);
    hashed_free(&search->hashed);
}

/* Appends a digest of the search's fields for each row. */
static void append_digests(const struct search *search, const struct batch *rows, struct buf *out)
{
    size_t count = search->fields.field_count;
    size_t *fields = xcalloc(count, sizeof *fields);

    for (size_t i = 0; i < count; i++)
        fields[i] = schema_find(rows->schema, search->fields.fields[i].name);
    digest_rows(rows, fields, count, (uint64_t *)buf_reserve(out, rows->count * sizeof(uint64_t)));
    out->len += rows->count * sizeof(uint64_t);
    free(fields);
}

static bool note_source_rows(void *context, struct batch *rows, struct error *err)
{
    struct search *search = context;

    (void)err;
    append_digests(search, rows, &search->digests);
    return true;
}

static bool check_rows(struct search *search, struct error *err)
{
    struct batch *rows = &search->unchecked;
    uint32_t *differing = xcalloc(rows->count, sizeof *differing);
    struct hash_set source = {0};
    struct batch keys;
    size_t count = 0;

    search->digests.len = 0;

    bool ok = subject_visit_source(search->subject, rows, (struct span){0}, note_source_rows,
                                   search, err);

    hash_set_fill(&source, buf_span(&search->digests));
    search->digests.len = 0;
    append_digests(search, rows, &search->digests);
    for (uint32_t row = 0; row < rows->count; row++) {
        if (!hash_set_has(&source, ((const uint64_t *)search->digests.data)[row]))
            differing[count++] = row;
    }
    batch_init(&keys, &search->subject->forms->key);
    batch_gather(&keys, rows, differing, count);
    ok = ok && journal_add_rows(search->subject->found, ENTRY_FOUND, &keys, err);
    batch_free(&keys);
    batch_truncate(rows, 0);
    hash_set_free(&source);
    free(differing);
    return ok;
}

/* NULL unless the link's child wants to know which rows of the parent may have gone. */
static struct subject *waiting_child(struct subject **subjects, const struct link *link)
{
    struct subject *child = subjects[link->child->number];

    return child && child->awaits_parents && !child->is_blind && link_is_indirect(link) ? child
                                                                                        : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): each call marks another of the subjects.
static void blind(struct subject **subjects, struct subject *subject)
{
    const struct links *links = &subject->relative->to_children;

    subject->is_blind = true;
    for (size_t i = 0; i < links->count; i++) {
        struct subject *child = waiting_child(subjects, links->items[i]);

        if (child)
            blind(subjects, child);
    }
}

static bool pass_along(struct search *search, const struct link *link, struct subject *child,
                       const struct batch *rows, struct error *err)
{
    bool is_clear =
        link->pairing.part_count > 0 && pairing_fits(&link->pairing, KIN_PARENT, rows->schema);
    struct buf hashes = {0};

    if (is_clear)
        pairing_hash(&link->pairing, KIN_PARENT, rows, &search->hashed);
    for (size_t row = 0; is_clear && row < rows->count; row++) {
        uint64_t hash = search->hashed.hashes[row];
        /* As for the root of a tree, which refers to itself. */
        bool is_in_hand = child == search->subject && search->suspects.slots &&
                          hash_set_has(&search->suspects, hash);

        is_clear = search->hashed.clarities[row] != CLARITY_UNCLEAR;
        if (search->hashed.clarities[row] == CLARITY_CLEAR && !is_in_hand)
            buf_append_le(&hashes, hash, sizeof hash);
    }
    if (!is_clear)
        blind(search->subjects, child);
    if (!child->suspects)
        child->suspects = journal_new(child->workshop->spill_folder);

    bool ok = journal_add_bytes(child->suspects, ENTRY_SUSPECTS, buf_span(&hashes), err);

    buf_free(&hashes);
    return ok;
}

/* Even a row that the source still has: it may have gone, with its children, and come back. */
static bool pass_to_children(struct search *search, const struct batch *rows, struct error *err)
{
    const struct links *links = &search->subject->relative->to_children;

    for (size_t i = 0; i < links->count; i++) {
        struct subject *child = waiting_child(search->subjects, links->items[i]);

        if (child && !pass_along(search, links->items[i], child, rows, err))
            return false;
    }
    return true;
}

static bool take_suspect_rows(struct search *search, struct error *err)
{
    return search->unchecked.count == 0 ||
           ((!search->subjects || pass_to_children(search, &search->unchecked, err)) &&
            check_rows(search, err));
}

static size_t list_suspect_rows(struct search *search, const struct batch *rows, uint32_t *numbers)
{
    const struct links *links = &search->subject->relative->from_parents;
    uint8_t *is_suspect = xcalloc(rows->count, 1);
    size_t count = 0;

    for (size_t i = 0; i < links->count; i++) {
        const struct pairing *pairing = &links->items[i]->pairing;
        const struct hashed *hashed = &search->hashed;

        /* The links of one foreign key lie together, and have one pairing. */
        if (pairing->part_count == 0 ||
            (i > 0 && pairing->seed == links->items[i - 1]->pairing.seed))
            continue;
        pairing_hash(pairing, KIN_CHILD, rows, &search->hashed);
        for (size_t row = 0; row < rows->count; row++)
            is_suspect[row] |= hashed->clarities[row] == CLARITY_UNCLEAR ||
                               (hashed->clarities[row] == CLARITY_CLEAR &&
                                hash_set_has(&search->suspects, hashed->hashes[row]));
    }
    for (uint32_t row = 0; row < rows->count; row++) {
        if (is_suspect[row])
            numbers[count++] = row;
    }
    free(is_suspect);
    return count;
}

static bool sift_rows(void *context, struct batch *rows, struct error *err)
{
    struct search *search = context;
    uint32_t *numbers = numbers_from(0, rows->count);
    size_t count = search->subjects ? list_suspect_rows(search, rows, numbers) : rows->count;

    batch_gather(&search->unchecked, rows, numbers, count);
    free(numbers);
    return batch_bytes(&search->unchecked) < BYTES_TO_CHECK || take_suspect_rows(search, err);
}

static bool sift_lake(void *context, struct error *err)
{
    struct search *search = context;

    hash_set_fill(&search->suspects, buf_span(&search->hashes));
    return subject_visit_lake(search->subject, &search->fields, sift_rows, search, err) &&
           take_suspect_rows(search, err);
}

bool search_all_rows(struct subject *subject, struct error *err)
{
    struct search search;

    begin(&search, subject, NULL);

    bool ok = sift_lake(&search, err);

    end(&search);
    return ok;
}

struct doubted_keys {
    struct search *search;
    struct batch keys;
};

static bool pass_keys_to_children(void *context, struct error *err)
{
    struct doubted_keys *doubted = context;

    return pass_to_children(doubted->search, &doubted->keys, err);
}

/* What such a row referred to is not known, so it may have gone with any parent. */
static bool suspect_partial_rows(struct search *search, struct error *err)
{
    struct doubted_keys doubted = {.search = search};

    batch_init(&doubted.keys, &search->subject->forms->key);

    bool ok = journals_read_rows(&search->subject->held, ENTRY_KEYS, &doubted.keys,
                                 (struct drain){0, pass_keys_to_children, &doubted}, err);

    batch_free(&doubted.keys);
    return ok;
}

static bool search_generation(struct subject **subjects, struct subject *subject, bool is_first,
                              struct error *err)
{
    struct journals suspects = {0};
    struct search search;

    if (subject->is_blind || !(is_first || subject->suspects))
        return true;
    for (size_t i = 0; is_first && i < subject->held.count; i++)
        journals_add(&suspects, subject->held.items[i]);
    if (subject->suspects)
        journals_add(&suspects, subject->suspects);
    journal_free(subject->suspects);
    subject->suspects = NULL;
    begin(&search, subject, subjects);

    bool ok = (!is_first || suspect_partial_rows(&search, err)) &&
              journals_read_bytes(
                  &suspects, ENTRY_SUSPECTS, &search.hashes,
                  (struct drain){subject->workshop->memory_bytes / 4, sift_lake, &search}, err);

    end(&search);
    journals_free(&suspects);
    return ok;
}

bool search_family(struct subject **subjects, size_t count, struct subject **culprit,
                   struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (subjects[i] && subjects[i]->is_blind)
            blind(subjects, subjects[i]);
    }
    for (int depth = 0; depth <= MAX_CASCADE_DEPTH; depth++) {
        for (size_t i = 0; i < count; i++) {
            *culprit = subjects[i];
            if (subjects[i] && !search_generation(subjects, subjects[i], depth == 0, err))
                return false;
        }
    }
    return true;
}
