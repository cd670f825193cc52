/* Turns a ledger's judgements into a table's differences, and the keys for its next round. */
#include "base/alloc.h"
#include "engine/verify/trial.h"
#include "row/key_sort.h"
#include "row/keys_decode.h"
#include "row/value_text.h"

/* What a key takes besides its bytes, while it is sorted or looked up. */
#define SUSPECT_OVERHEAD 24

struct hearing {
    struct trial *trial;
    struct differences differences;
    struct keys suspects;
    struct batch key;
    bool key_may_cascade;
};

static size_t bytes_of(const struct keys *suspects)
{
    return suspects->bytes.len + suspects->count * SUSPECT_OVERHEAD;
}

static void drop_suspects(struct trial *trial)
{
    trial->verifier->suspect_bytes -= bytes_of(&trial->suspects);
    keys_free(&trial->suspects);
}

void trial_forget_suspects(struct trial *trial)
{
    drop_suspects(trial);
    schema_free(&trial->key_schema);
    memset(trial->beyond, 0, sizeof trial->beyond);
    trial->is_focused = false;
}

/* A cascade can remove a row, or change the columns of a foreign key, and no more. */
static bool cascade_may_explain(const struct hearing *hearing, const struct judgement *judgement)
{
    const struct trial *trial = hearing->trial;

    if (hearing->key_may_cascade || judgement->verdict != VERDICT_DIFFERENT)
        return hearing->key_may_cascade || judgement->verdict == VERDICT_EXTRA;
    for (size_t i = 0; trial->is_focused && i < trial->round.width; i++) {
        if (judgement->differs[i] && !trial->round.may_cascade[i])
            return false;
    }
    return true;
}

static enum verdict weigh(const struct hearing *hearing, const struct judgement *judgement)
{
    const struct round *round = &hearing->trial->round;
    bool is_in_doubt =
        round->blind_spot || (round->cascade_from && cascade_may_explain(hearing, judgement));

    return is_in_doubt && judgement->verdict != VERDICT_DUPLICATE ? VERDICT_UNSETTLED
                                                                  : judgement->verdict;
}

static void list_difference(struct hearing *hearing, enum verdict verdict,
                            const struct judgement *judgement)
{
    const struct trial *trial = hearing->trial;
    struct difference *listed =
        ARRAY_PUSH(hearing->differences.listed, hearing->differences.listed_count);
    struct buf text = {0};

    listed->verdict = verdict;
    buf_append(&listed->order, judgement->key.data, judgement->key.len);
    batch_truncate(&hearing->key, 0);
    key_decode(judgement->key, &hearing->key);
    for (size_t i = 0; i < trial->key_schema.field_count; i++) {
        const struct field *field = &trial->key_schema.fields[i];
        const struct column *column = &hearing->key.columns[i];

        text.len = 0;
        if (column_is_null(column, 0)) {
            buf_append_text(&text, "NULL");
        } else if (column->width == 0 && (field->type.id == TYPE_BINARY ||
                                          memchr(column->bytes.data, 0, column->bytes.len))) {
            buf_append_text(&text, "0x");
            buf_append_hex(&text, column_span(column, 0));
        } else {
            value_text_append(field, column, 0, &text);
        }
        properties_set(&listed->key, field->name, buf_text(&text));
    }
    for (size_t i = 0; trial->is_focused && i < trial->round.width; i++) {
        if (judgement->differs[i])
            strings_add(&listed->columns, trial->round.compared.fields[i].name);
    }
    buf_free(&text);
}

static void take_judgement(void *context, const struct judgement *judgement)
{
    struct hearing *hearing = context;
    struct trial *trial = hearing->trial;

    if (judgement->verdict == VERDICT_EXTRA && round_keeps_deleted(&trial->round))
        return;

    const struct verifier *verifier = trial->verifier;
    enum verdict verdict = weigh(hearing, judgement);
    bool is_listed = hearing->differences.counts[verdict]++ < MAX_LISTED_KEYS;
    bool has_room = verifier->suspect_bytes + bytes_of(&hearing->suspects) <
                    MIN((size_t)verifier->pipeline->memory_limit / 8, GIB / 2);

    if (is_listed)
        list_difference(hearing, verdict, judgement);
    if (is_listed || has_room || trial->is_focused)
        keys_add(&hearing->suspects, judgement->key);
    else
        trial->beyond[verdict]++;
}

static void keep_suspects(struct trial *trial, const struct keys *found)
{
    drop_suspects(trial);
    free(keys_copy_sorted(&trial->suspects, found));
    trial->verifier->suspect_bytes += bytes_of(&trial->suspects);
}

static char *describe_doubt(const struct trial *trial)
{
    const struct round *round = &trial->round;

    if (round->blind_spot)
        return xasprintf("%s" CATCH_UP_REMEDY, round->blind_spot);
    if (trial->is_focused && trial->beyond[VERDICT_UNSETTLED] > 0)
        return xstrdup("more keys changed unseen than memory can hold; raise "
                       "pipeline.memory-limit, or verify when there are fewer writes");
    if (round->cascade_from)
        return xasprintf("a change of %s may have reached them by a foreign-key cascade, which the "
                         "binlog does not show" CATCH_UP_REMEDY,
                         round->cascade_from);
    return xstrdup("the binlog holds only a part of their newest values" CATCH_UP_REMEDY);
}

bool trial_judge(struct trial *trial, struct error *err)
{
    struct round *round = &trial->round;
    struct verified_table *result = trial->result;
    struct hearing hearing = {.trial = trial};

    for (size_t i = 0; i < round->compared.key_count; i++)
        hearing.key_may_cascade |= round->may_cascade[round->compared.key[i]];
    keys_init(&hearing.suspects, &trial->key_schema);
    batch_init(&hearing.key, &trial->key_schema);

    bool ok = ledger_judge(round->ledger, verifier_ledger_bytes(trial->verifier), take_judgement,
                           &hearing, err);

    for (size_t i = 0; trial->is_focused && i < VERDICT_COUNT; i++)
        hearing.differences.counts[i] += trial->beyond[i];
    differences_sort(&hearing.differences);
    differences_free(&result->differences);
    result->differences = hearing.differences;
    free(result->doubt);
    result->doubt =
        result->differences.counts[VERDICT_UNSETTLED] > 0 ? describe_doubt(trial) : NULL;
    keep_suspects(trial, &hearing.suspects);
    keys_free(&hearing.suspects);
    batch_free(&hearing.key);
    return ok;
}
