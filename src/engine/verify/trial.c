/* Sets up a round: the lake's snapshot, the definition that belongs to it, and the watermark. */
#include "engine/verify/trial.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/merge/hidden.h"
#include "engine/outlet.h"
#include "engine/stored/dossier.h"
#include "engine/transform/transformer.h"
#include "engine/verify/lens.h"
#include "mysql/watermark.h"

#define VISIBILITY_POLL_MS 5
#define VISIBILITY_PATIENCE_MS 60000

void trial_note_blind_spot(struct trial *trial, char *cause)
{
    if (trial->round.blind_spot)
        free(cause);
    else
        trial->round.blind_spot = cause;
}

void trial_end_round(struct trial *trial)
{
    struct round *round = &trial->round;

    ledger_free(round->ledger);
    scan_free(round->scan);
    progress_free(&round->progress);
    shape_free(round->shape);
    recipe_free(round->recipe);
    schema_free(&round->compared);
    free(round->fills);
    free(round->may_cascade);
    source_index_free(&round->order);
    position_free(&round->low);
    free(round->cascades);
    foreign_keys_free(round->foreign_keys);
    free(round->blind_spot);
    free(round->cascade_from);
    *round = (struct round){0};
}

static bool check_phase(const struct progress *progress, struct error *err)
{
    if (progress->blocked_reason)
        return error_set(err, ERROR_TABLE, "it is blocked: %s", progress->blocked_reason);
    if (progress->reload_reason || progress->range_count > 0)
        return error_set(err, ERROR_TABLE, "it is still %s" CATCH_UP_REMEDY,
                         progress_phase(progress));
    return true;
}

static void choose_fields(struct trial *trial)
{
    struct round *round = &trial->round;
    const struct shape *shape = round->shape;
    struct verified_table *result = trial->result;

    strings_free(&result->columns_kept);
    strings_free(&result->columns_left_out);
    round->fills = xcalloc(shape->lake.field_count, sizeof *round->fills);
    for (size_t i = 0; i < shape->lake.field_count; i++) {
        if (shape_keeps_field(shape, i)) {
            strings_add(&result->columns_kept, shape->lake.fields[i].name);
        } else {
            round->fills[round->compared.field_count] = shape->fills[i];
            schema_add_field(&round->compared, shape->lake.fields[i]);
        }
    }
    for (size_t i = 0; i < shape->lake.key_count; i++)
        schema_add_key(&round->compared,
                       schema_find_id(&round->compared, shape->lake.fields[shape->lake.key[i]].id));
    for (size_t i = 0; i < shape->decoded.field_count; i++) {
        if (schema_find_id(&round->compared, shape->decoded.fields[i].id) ==
            round->compared.field_count)
            strings_add(&result->columns_left_out, shape->decoded.fields[i].name);
    }
}

/* A shard's scan also gives the rows that readers cannot see. */
static bool check_collisions(struct collisions collisions, struct error *err)
{
    char *message = hidden_describe(collisions);
    bool ok = !message || error_set(err, ERROR_TABLE, "%s", message);

    free(message);
    return ok;
}

static bool read_snapshot(struct trial *trial, struct sink *sink, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    struct round *round = &trial->round;
    struct sink_facts facts = sink_facts(sink);
    struct dossier dossier;

    if (!facts.committed.progress || !facts.existing_schema)
        return error_set(err, ERROR_TABLE,
                         "the lake has none of it yet; see in `cdclake status` whether it is "
                         "blocked, or let `cdclake run` load it");
    if (!progress_from_text(facts.committed.progress, &round->progress, err))
        return false;
    if (round->progress.is_dropped)
        return true;
    if (!check_phase(&round->progress, err) || !check_collisions(facts.stats.collisions, err) ||
        !dossier_from_text(facts.committed.definition ? facts.committed.definition : "",
                           &round->progress, &dossier, err))
        return false;
    for (size_t i = 0; i < dossier.shadow_count; i++)
        strings_adopt(&verifier->shadows,
                      xasprintf("%s.%s", trial->database, dossier.shadows[i].name));

    bool ok = shape_new(&dossier.definition, &verifier->pipeline->source, facts.existing_schema,
                        &round->shape, err);

    dossier_free(&dossier);
    if (ok && transformer_is_in(sink))
        ok = lens_focus(trial, &sink, err);
    else if (ok)
        choose_fields(trial);
    return ok && sink_scan(sink, &round->compared, (size_t)verifier->pipeline->memory_limit / 4,
                           &round->scan, err);
}

/* Makes the error one that a later commit may cure. */
static bool lake_is_behind(struct trial *trial, struct error *err)
{
    if (!verifier_read_end(trial->verifier, &trial->wanted, err))
        return false;
    trial->wants_commit = true;
    return error_set(err, ERROR_TRANSIENT,
                     "the source's table has been altered, dropped or made anew since the lake's "
                     "last commit" CATCH_UP_REMEDY);
}

static bool is_in_cascading_key(const struct table_definition *definition, size_t column)
{
    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct foreign_key *key = &definition->foreign_keys[i];

        for (size_t j = 0; j < key->columns.count; j++) {
            if ((key->on_update != ACTION_RESTRICT || key->on_delete == ACTION_SET_NULL) &&
                definition_same_name(key->columns.items[j], definition->columns[column].name))
                return true;
        }
    }
    return false;
}

static bool find_cascades(struct trial *trial, const struct table_definition *current,
                          struct error *err)
{
    struct round *round = &trial->round;

    round->may_cascade = xcalloc(round->compared.field_count, sizeof *round->may_cascade);
    if (current->foreign_key_count == 0 || trial->verifier->server.logs_cascades)
        return true;
    for (size_t i = 0; i < round->compared.field_count; i++) {
        size_t column = round->recipe ? 0 : round->fills[i].field;

        round->may_cascade[i] = round->recipe || is_in_cascading_key(current, column) ||
                                current->columns[column].generation != GENERATED_NEVER;
    }
    round->foreign_keys = foreign_keys_new(trial->verifier->connection);
    return foreign_keys_into(round->foreign_keys, trial->database, trial->name, &round->cascades,
                             &round->cascade_count, err);
}

/* The caller frees `current` in any case. */
static bool compare_definitions(struct trial *trial, struct table_definition *current,
                                struct error *err)
{
    const struct table_definition *stored = &trial->round.shape->definition;

    if (!definition_read(trial->verifier->connection, trial->database, trial->name, current, err))
        return err->kind == ERROR_TABLE && lake_is_behind(trial, err);
    return (definition_same_columns(stored, current) && definition_same_key(stored, current)) ||
           lake_is_behind(trial, err);
}

static bool check_definition(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    struct table_definition current = {0};
    bool ok = compare_definitions(trial, &current, err) && find_cascades(trial, &current, err) &&
              charsets_learn(verifier->charsets, verifier->connection, &current, err);

    if (ok)
        source_index_copy(&trial->round.order, &current.key);
    definition_free(&current);
    return ok;
}

static bool can_resume(const struct verifier *verifier, struct progress *progress,
                       struct error *why)
{
    return retained_resume(&verifier->retained, &verifier->server, &progress->position, why) &&
           (!progress_is_ahead(progress) ||
            retained_resume(&verifier->retained, &verifier->server, &progress->ahead, why));
}

bool trial_check_history(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    struct round *round = &trial->round;
    struct error why;

    round->has_history =
        verifier->retained.file_count > 0 && can_resume(verifier, &round->progress, &why);
    if (round->has_history)
        return true;
    retained_free(&verifier->retained);
    if (!retained_read(verifier->connection, &verifier->server, &verifier->retained, err))
        return false;
    round->has_history = can_resume(verifier, &round->progress, &why);
    if (!round->has_history)
        trial_note_blind_spot(trial, xstrndup(why.message, strcspn(why.message, ";")));
    return true;
}

/* What is read next must have in it all that the lake has, and all before the low watermark. */
static bool take_low_watermark(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    struct round *round = &trial->round;
    int64_t deadline_ms = clock_steady_ms() + VISIBILITY_PATIENCE_MS;
    bool visible = false;

    if (!trial_check_history(trial, err) ||
        !watermark_take(verifier->connection, &verifier->server, &round->low, err))
        return false;
    if (round->has_history && round->low.has_gtids) {
        gtid_set_add_all(&round->low.gtids, &round->progress.position.gtids);
        gtid_set_add_all(&round->low.gtids, &round->progress.ahead.gtids);
    }
    while (
        watermark_is_visible(verifier->connection, &verifier->server, &round->low, &visible, err) &&
        !visible && control_goes_on(verifier->options->control, err)) {
        if (clock_steady_ms() > deadline_ms)
            return error_set(err, ERROR_TABLE,
                             "the source has not finished a commit that it logged a minute ago; "
                             "see whether it waits for a semi-synchronous replica");
        clock_sleep_ms(VISIBILITY_POLL_MS);
    }
    return visible;
}

static bool keeps_key(const struct trial *trial)
{
    struct schema key;

    schema_of_key(&key, &trial->round.compared);

    bool is_same = schema_same_fields(&key, &trial->key_schema);

    schema_free(&key);
    return is_same;
}

static void begin_sweep(struct trial *trial)
{
    struct buf position = {0};

    trial_forget_suspects(trial);
    schema_of_key(&trial->key_schema, &trial->round.compared);
    keys_init(&trial->suspects, &trial->key_schema);
    position_append_text(&trial->round.progress.position, &position);
    free(trial->result->position);
    trial->result->position = buf_take_text(&position);
    trial->sweeps++;
}

static bool read_rows(struct trial *trial, struct error *err)
{
    struct verifier *verifier = trial->verifier;
    struct round *round = &trial->round;
    struct error ignored;

    if (!trial->is_focused || !keeps_key(trial))
        begin_sweep(trial);
    round->width = trial->is_focused ? round->compared.field_count : 1;
    round->ledger = ledger_new(round->width, verifier->spill_folder,
                               verifier_ledger_bytes(verifier) / MAX_OPEN_TRIALS);
    if (round->recipe && !recipe_key_is_unique(round->recipe))
        ledger_doubt_keys(round->ledger);

    bool ok = trial->is_focused ? trial_read_suspects(trial, err) : trial_sweep(trial, err);

    scan_free(round->scan);
    round->scan = NULL;
    if (ok)
        return true;
    /* A statement may have been left half read. It fails, too, if its table is altered. */
    verifier_disconnect(verifier);
    if (err->kind == ERROR_TABLE && verifier_connect(verifier, &ignored)) {
        struct table_definition current = {0};

        compare_definitions(trial, &current, err);
        definition_free(&current);
    }
    return false;
}

static bool check_dropped(struct trial *trial, struct error *err)
{
    bool exists;

    if (!definition_exists(trial->verifier->connection, trial->database, trial->name, &exists, err))
        return false;
    trial->result->is_dropped = !exists;
    return !exists || lake_is_behind(trial, err);
}

bool trial_read(struct trial *trial, struct error *err)
{
    struct sink *sink = NULL;
    bool ok = outlet_open(trial->verifier->lake, trial->verifier->pipeline, trial->database,
                          trial->name, &sink, err) &&
              read_snapshot(trial, sink, err);

    sink_free(sink);
    trial->was_dropped = trial->round.progress.is_dropped;
    if (ok && trial->was_dropped)
        return check_dropped(trial, err);
    return ok && check_definition(trial, err) && take_low_watermark(trial, err) &&
           read_rows(trial, err);
}
