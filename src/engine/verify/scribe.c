#include "engine/verify/scribe.h"

#include "base/alloc.h"
#include "engine/verify/clerk.h"
#include "engine/verify/lens.h"
#include "mysql/decoder.h"
#include "row/cast.h"

enum {
    BEFORE,
    AFTER
};

/* The before or the after images of one table. */
struct side {
    struct buf bitmap;
    struct schema logged; /* The compared columns that the bitmap has. */
    size_t *logged_field; /* For each compared field; logged.field_count if it is not there. */
    enum presence *presence;
    struct clerk clerk;
    struct lens lens;
    size_t next_row; /* Of the clerk. */
};

struct scribe {
    struct trial *trial;
    struct decoder *decoder;
    struct pen *pen;
    bool has_map; /* The last table map fitted the definition. */
    struct side sides[2];
    struct changes *changes;

    struct schema key_columns;
    struct picked_rows picked;
    enum presence *all_unknown;
};

struct scribe *scribe_new(struct trial *trial, size_t memory_bytes)
{
    struct scribe *scribe = xcalloc(1, sizeof *scribe);
    const struct round *round = &trial->round;
    const struct shape *shape = round->shape;
    size_t field_count = round->compared.field_count;

    scribe->trial = trial;
    scribe->decoder = decoder_new(&shape->definition, &shape->decoded, trial->verifier->charsets);
    scribe->pen = pen_new(round->ledger, memory_bytes);
    for (size_t i = 0; i < COUNT_OF(scribe->sides); i++) {
        struct side *side = &scribe->sides[i];

        side->logged_field = xcalloc(field_count, sizeof *side->logged_field);
        side->presence = xcalloc(field_count, sizeof *side->presence);
        clerk_init(&side->clerk, round);
    }
    schema_of_key(&scribe->key_columns, &shape->decoded);
    picked_rows_init(&scribe->picked, &scribe->key_columns);
    scribe->all_unknown = xcalloc(field_count, sizeof *scribe->all_unknown);
    for (size_t i = 0; i < field_count; i++)
        scribe->all_unknown[i] = PRESENCE_UNKNOWN;
    return scribe;
}

void scribe_free(struct scribe *scribe)
{
    changes_free(scribe->changes);
    for (size_t i = 0; i < COUNT_OF(scribe->sides); i++) {
        struct side *side = &scribe->sides[i];

        buf_free(&side->bitmap);
        schema_free(&side->logged);
        free(side->logged_field);
        free(side->presence);
        clerk_free(&side->clerk);
        lens_free(&side->lens);
    }
    picked_rows_free(&scribe->picked);
    schema_free(&scribe->key_columns);
    free(scribe->all_unknown);
    pen_free(scribe->pen);
    decoder_free(scribe->decoder);
    free(scribe);
}

static void use_bitmap(struct scribe *scribe, struct side *side, struct span bitmap)
{
    const struct round *round = &scribe->trial->round;

    if (span_equal(bitmap, buf_span(&side->bitmap)))
        return;
    changes_free(scribe->changes);
    scribe->changes = NULL;
    side->bitmap.len = 0;
    buf_append(&side->bitmap, bitmap.data, bitmap.len);
    schema_free(&side->logged);
    for (size_t i = 0; i < round->compared.field_count; i++) {
        size_t column = round->fills[i].field;
        bool is_logged = column / 8 < bitmap.len && (bitmap.data[column / 8] >> column % 8 & 1);
        bool is_generated = round->shape->definition.columns[column].generation != GENERATED_NEVER;

        side->logged_field[i] = side->logged.field_count;
        side->presence[i] = is_logged      ? PRESENCE_VALUE
                            : is_generated ? PRESENCE_UNKNOWN
                                           : PRESENCE_UNCHANGED;
        if (is_logged)
            schema_add_field(&side->logged, round->shape->decoded.fields[column]);
    }
}

/* An update that leaves a column of the key alone may log it only in the before image. */
static bool prepare_side(struct scribe *scribe, size_t which, enum rows_kind kind,
                         struct error *err)
{
    const struct schema *compared = &scribe->trial->round.compared;
    const struct side *before = &scribe->sides[BEFORE];
    struct side *side = &scribe->sides[which];
    struct batch *images = which == BEFORE ? &scribe->changes->removed : &scribe->changes->added;
    struct batch *rows = &side->clerk.rows;

    batch_truncate(rows, 0);
    batch_reserve(rows, images->count);
    for (size_t i = 0; i < compared->field_count; i++) {
        if (side->presence[i] == PRESENCE_VALUE &&
            !cast_column(images, side->logged_field[i], rows, i, err))
            return false;
    }
    for (size_t i = 0; i < compared->key_count; i++) {
        size_t field = compared->key[i];

        if (side->presence[field] == PRESENCE_VALUE)
            continue;
        if (kind != ROWS_UPDATE || before->presence[field] != PRESENCE_VALUE)
            return error_set(err, ERROR_TABLE, "a row in the binlog lacks the key column %s",
                             compared->fields[field].name);
        if (!cast_column(&scribe->changes->removed, before->logged_field[field], rows, field, err))
            return false;
    }
    rows->count = images->count;
    clerk_prepare(&side->clerk, side->presence);
    return true;
}

static bool prepare_keys(struct scribe *scribe, size_t which, const struct batch *keys,
                         struct error *err)
{
    struct clerk *clerk = &scribe->sides[which].clerk;
    const struct schema *compared = clerk->rows.schema;

    batch_truncate(&clerk->rows, 0);
    batch_reserve(&clerk->rows, keys->count);
    for (size_t i = 0; i < compared->key_count; i++) {
        if (!cast_column(keys, i, &clerk->rows, compared->key[i], err))
            return false;
    }
    clerk->rows.count = keys->count;
    clerk_prepare(clerk, scribe->all_unknown);
    return true;
}

/* For an update that logs only a part of a JSON value. */
static bool decode_keys(struct scribe *scribe, const struct rows_event *event, uint64_t *count,
                        struct error *err)
{
    if (!decoder_pick_columns(scribe->decoder, event, &scribe->picked, err))
        return false;
    *count = MAX(scribe->picked.before.count, scribe->picked.after.count);
    return prepare_keys(scribe, BEFORE, &scribe->picked.before, err) &&
           prepare_keys(scribe, AFTER, &scribe->picked.after, err);
}

static bool read_images(struct scribe *scribe, const struct rows_event *event, uint64_t *count,
                        struct error *err)
{
    changes_clear(scribe->changes);
    return decoder_add_event(scribe->decoder, event, scribe->changes, count, err);
}

/* A transform needs whole images. */
static bool decode_transformed(struct scribe *scribe, const struct rows_event *event,
                               uint64_t *count, struct error *err)
{
    const struct round *round = &scribe->trial->round;

    if (round_keeps_deleted(round))
        return error_set(err, ERROR_TABLE, "they may revive rows that were deleted softly");
    if (!scribe->changes)
        scribe->changes = changes_new(&round->shape->decoded, &round->shape->decoded);
    if (!read_images(scribe, event, count, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(scribe->sides); i++) {
        struct side *side = &scribe->sides[i];

        if (!lens_look(&side->lens, round,
                       i == BEFORE ? &scribe->changes->removed : &scribe->changes->added,
                       &side->clerk.rows, err))
            return false;
        clerk_prepare(&side->clerk, NULL);
    }
    return true;
}

static bool decode_rows(struct scribe *scribe, const struct rows_event *event, uint64_t *count,
                        struct error *err)
{
    struct side *sides = scribe->sides;

    sides[BEFORE].next_row = sides[AFTER].next_row = 0;
    if (scribe->trial->round.recipe)
        return decode_transformed(scribe, event, count, err);
    if (event->kind != ROWS_INSERT)
        use_bitmap(scribe, &sides[BEFORE], event->before_columns);
    if (event->kind != ROWS_DELETE)
        use_bitmap(scribe, &sides[AFTER], event->after_columns);
    if (!scribe->changes)
        scribe->changes = changes_new(&sides[AFTER].logged, &sides[BEFORE].logged);
    if (!read_images(scribe, event, count, err))
        return decoder_lacked_values(scribe->decoder) && decode_keys(scribe, event, count, err);
    return (event->kind == ROWS_INSERT || prepare_side(scribe, BEFORE, event->kind, err)) &&
           (event->kind == ROWS_DELETE || prepare_side(scribe, AFTER, event->kind, err));
}

static bool write_change(struct scribe *scribe, enum rows_kind kind, size_t row,
                         enum change_age age, struct error *err)
{
    struct side *sides = scribe->sides;
    bool has_before = kind != ROWS_INSERT && mapped_has(&sides[BEFORE].lens.mapped, row);
    struct entry before = {0};

    if (has_before) {
        before = clerk_entry(&sides[BEFORE].clerk, ENTRY_BEFORE, sides[BEFORE].next_row++);
        before.age = age;
        if (!pen_write(scribe->pen, &before, err))
            return false;
    }
    if (kind == ROWS_DELETE || !mapped_has(&sides[AFTER].lens.mapped, row))
        return true;

    struct entry after = clerk_entry(&sides[AFTER].clerk, ENTRY_INSERT, sides[AFTER].next_row++);

    after.age = age;
    if (has_before && span_equal(before.key, after.key))
        after.kind = ENTRY_AFTER;
    return pen_write(scribe->pen, &after, err);
}

static void note_unreadable(struct scribe *scribe, const struct error *why)
{
    trial_note_blind_spot(scribe->trial,
                          xasprintf("some of its changes in the binlog cannot be read (%.*s)",
                                    (int)strcspn(why->message, ";"), why->message));
}

void scribe_use_table_map(struct scribe *scribe, struct span body)
{
    struct table_map map;
    struct error why;

    scribe->has_map =
        table_map_parse(body, &map, &why) && decoder_use_table_map(scribe->decoder, &map, &why);
    if (!scribe->has_map)
        note_unreadable(scribe, &why);
}

bool scribe_write(struct scribe *scribe, const struct rows_event *event, enum change_age age,
                  struct error *err)
{
    struct error why;
    uint64_t count = 0;

    if (scribe->has_map && !decode_rows(scribe, event, &count, &why)) {
        note_unreadable(scribe, &why);
        return true;
    }
    for (size_t row = 0; row < count; row++) {
        if (!write_change(scribe, event->kind, row, age, err))
            return false;
    }
    return true;
}

bool scribe_finish(struct scribe *scribe, struct error *err)
{
    return pen_finish(scribe->pen, err);
}
