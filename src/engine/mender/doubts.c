#include "engine/mender/doubts.h"

#include "base/alloc.h"
#include "engine/memory.h"
#include "engine/mender/overlay.h"
#include "engine/table.h"

#define NOTES_BYTES (32 * KIB)

/* For the lane: writes changes or notes to a journal. */
struct stash {
    struct forms *forms;
    struct journal *journal;
    struct changes *changes;
    struct notes notes;
};

/* For the lane: applies the changes of journals. */
struct replay {
    struct forms *forms;
    struct journals journals;
    size_t limit;
    struct sink *sink;
    struct changes *changes;
};

static void add_page(const struct session *session, struct doubts *doubts)
{
    doubts->pages = xrealloc(doubts->pages, (doubts->page_count + 1) * sizeof *doubts->pages);
    doubts->pages[doubts->page_count++] =
        (struct page){.journal = journal_new(session->pipeline->state_dir)};
}

struct doubts *doubts_open(struct session *session, struct table *table)
{
    if (table->doubts)
        return table->doubts;

    struct doubts *doubts = table->doubts = xcalloc(1, sizeof *doubts);

    doubts->table = table;
    doubts->forms = forms_new(table_copy_shape(session, table), table->removed_schema);
    batch_init(&doubts->notes.keys, &doubts->forms->key);
    add_page(session, doubts);
    return doubts;
}

struct page *doubts_raise(struct session *session, struct table *table, const char *reason)
{
    struct doubts *doubts = doubts_open(session, table);
    struct page *page = &doubts->pages[doubts->page_count - 1];

    if (!doubts->reason && reason)
        doubts->reason = xstrdup(reason);
    page->has_doubts = table->needs_commit = true;
    return page;
}

static void free_notes(struct notes *notes)
{
    batch_free(&notes->keys);
    buf_free(&notes->suspects);
    buf_free(&notes->arrivals);
}

static bool write_stash(void *context, struct sink *sink, struct error *err)
{
    const struct stash *stash = context;
    const struct notes *notes = &stash->notes;

    (void)sink;
    if (stash->changes)
        return journal_add_changes(stash->journal, stash->changes, err);
    return journal_add_rows(stash->journal, ENTRY_KEYS, &notes->keys, err) &&
           journal_add_bytes(stash->journal, ENTRY_SUSPECTS, buf_span(&notes->suspects), err) &&
           journal_add_bytes(stash->journal, ENTRY_ARRIVALS, buf_span(&notes->arrivals), err);
}

static void free_stash(void *context)
{
    struct stash *stash = context;

    changes_free(stash->changes);
    free_notes(&stash->notes);
    journal_free(stash->journal);
    forms_free(stash->forms);
    free(stash);
}

static void send_stash(struct doubts *doubts, struct stash contents, size_t bytes)
{
    struct stash *stash = xmalloc(sizeof *stash);

    *stash = contents;
    stash->forms = forms_share(doubts->forms);
    stash->journal = journal_share(doubts->pages[doubts->page_count - 1].journal);
    writer_run(doubts->table->lane,
               (struct errand){.run = write_stash, .free = free_stash, .context = stash}, bytes);
}

static void send_notes(struct doubts *doubts, size_t least_bytes)
{
    struct notes *notes = &doubts->notes;
    size_t bytes = batch_bytes(&notes->keys) + notes->suspects.len + notes->arrivals.len;

    if (bytes < least_bytes)
        return;
    send_stash(doubts, (struct stash){.notes = *notes}, bytes);
    *notes = (struct notes){0};
    batch_init(&notes->keys, &doubts->forms->key);
}

void doubts_tidy(struct doubts *doubts)
{
    send_notes(doubts, NOTES_BYTES);
}

void doubts_hold(struct doubts *doubts, struct changes *changes, size_t bytes)
{
    send_stash(doubts, (struct stash){.changes = changes}, bytes);
}

void doubts_turn_page(struct session *session, struct doubts *doubts)
{
    send_notes(doubts, 1);
    add_page(session, doubts);
}

void doubts_insert_page(struct doubts *doubts, struct journal *journal)
{
    doubts->pages = xrealloc(doubts->pages, (doubts->page_count + 1) * sizeof *doubts->pages);
    memmove(doubts->pages + 1, doubts->pages, doubts->page_count++ * sizeof *doubts->pages);
    doubts->pages[0] = (struct page){.journal = journal_share(journal), .has_doubts = true};
}

bool doubts_want_search(const struct doubts *doubts)
{
    for (size_t i = 0; !doubts->was_searched && i < doubts->page_count; i++) {
        if (doubts->pages[i].is_blind)
            return true;
    }
    return false;
}

static bool apply_changes(void *context, struct error *err)
{
    const struct replay *replay = context;

    return sink_apply(replay->sink, replay->changes, err);
}

static bool run_replay(void *context, struct sink *sink, struct error *err)
{
    struct replay *replay = context;

    replay->sink = sink;
    replay->changes = changes_new(&replay->forms->shape->lake, &replay->forms->removed);
    return journals_read_changes(&replay->journals, replay->changes,
                                 (struct drain){replay->limit, apply_changes, replay}, err);
}

static void free_replay(void *context)
{
    struct replay *replay = context;

    changes_free(replay->changes);
    journals_free(&replay->journals);
    forms_free(replay->forms);
    free(replay);
}

static void remove_pages(struct doubts *doubts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        journal_free(doubts->pages[i].journal);
    }
    doubts->page_count -= count;
    memmove(doubts->pages, doubts->pages + count, doubts->page_count * sizeof *doubts->pages);
}

void doubts_release(struct session *session, struct doubts *doubts, size_t page_count,
                    struct journal *overlay, size_t overlay_at)
{
    struct replay *replay = xcalloc(1, sizeof *replay);

    replay->forms = forms_share(doubts->forms);
    replay->limit = memory_for_mending(session->pipeline);
    for (size_t i = 0; i <= page_count; i++) {
        if (overlay && i == overlay_at)
            journals_add(&replay->journals, overlay);
        if (i < page_count)
            journals_add(&replay->journals, doubts->pages[i].journal);
    }
    writer_run(
        doubts->table->lane,
        (struct errand){.run = run_replay, .free = free_replay, .context = replay, .writes = true},
        replay->limit);
    remove_pages(doubts, page_count);
    doubts->sink_has_no_rows = false;
}

static bool reduce_journals(void *context, struct sink *sink, struct error *err)
{
    const struct replay *replay = context;

    (void)sink;
    for (size_t i = 0; i < replay->journals.count; i++) {
        if (!overlay_widen(replay->forms, replay->journals.items[i], ENTRY_KEYS, err))
            return false;
        journal_forget_changes(replay->journals.items[i]);
    }
    return true;
}

void doubts_reduce_to_keys(struct session *session, struct doubts *doubts)
{
    struct replay *replay = xcalloc(1, sizeof *replay);

    doubts_turn_page(session, doubts);
    doubts->calls_round_off = true;
    replay->forms = forms_share(doubts->forms);
    for (size_t i = 0; i < doubts->page_count; i++)
        journals_add(&replay->journals, doubts->pages[i].journal);
    writer_run(doubts->table->lane,
               (struct errand){.run = reduce_journals, .free = free_replay, .context = replay}, 0);
}

static void take_forms(struct doubts *doubts, struct forms *forms)
{
    batch_free(&doubts->notes.keys);
    forms_free(doubts->forms);
    doubts->forms = forms;
    batch_init(&doubts->notes.keys, &forms->key);
}

bool doubts_take_shape(struct session *session, struct doubts *doubts)
{
    struct forms *forms =
        forms_new(table_copy_shape(session, doubts->table), doubts->table->removed_schema);
    bool is_same = schema_same_fields(&doubts->forms->key, &forms->key);

    send_notes(doubts, 1);
    take_forms(doubts, forms);
    return is_same;
}

void doubts_drop(struct doubts *doubts)
{
    if (doubts->table)
        doubts->table->doubts = NULL;
    doubts->table = NULL;
    if (doubts->is_in_round)
        return;
    remove_pages(doubts, doubts->page_count);
    free(doubts->pages);
    free_notes(&doubts->notes);
    forms_free(doubts->forms);
    free(doubts->reason);
    free(doubts);
}
