#include "engine/mender/party.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/mender/cascades.h"
#include "engine/mender/mender.h"
#include "engine/mender/suspicion.h"

static const struct relative *relative_of(const struct family *family, const struct table *table)
{
    const struct relative *relative =
        family_find(family, table->planned->database, table->planned->name);

    return relative && relative->is_synced ? relative : NULL;
}

struct listing {
    const struct session *session;
    const struct relative **relatives;
    size_t count;
    bool *is_listed;
};

static void list_relative(struct listing *listing, const struct relative *relative)
{
    if (listing->is_listed[relative->number] || !suspicion_table(listing->session, relative))
        return;
    listing->is_listed[relative->number] = true;
    *ARRAY_PUSH(listing->relatives, listing->count) = relative;
}

static void list_links(struct listing *listing, const struct links *links)
{
    for (size_t i = 0; i < links->count; i++) {
        if (link_is_indirect(links->items[i])) {
            list_relative(listing, links->items[i]->parent);
            list_relative(listing, links->items[i]->child);
        }
    }
}

struct table **party_list(struct session *session, struct table *table, size_t *count)
{
    const struct family *family = cascades_family(session->cascades);
    const struct relative *first = relative_of(family, table);
    struct listing listing = {.session = session,
                              .is_listed = xcalloc(family->count, sizeof(bool))};
    struct table **tables = NULL;

    *count = 0;
    *ARRAY_PUSH(tables, *count) = table;
    if (first)
        list_relative(&listing, first);
    for (size_t i = 0; i < listing.count; i++) {
        list_links(&listing, &listing.relatives[i]->from_parents);
        list_links(&listing, &listing.relatives[i]->to_children);
        if (i > 0)
            *ARRAY_PUSH(tables, *count) = suspicion_table(session, listing.relatives[i]);
    }
    free((void *)listing.relatives);
    free(listing.is_listed);
    return tables;
}

void party_join(struct party *party, struct table **tables, size_t count,
                const struct workshop *workshop)
{
    party->family = family_share(cascades_family(party->session->cascades));
    party->members = xcalloc(count, sizeof *party->members);
    party->count = count;
    for (size_t i = 0; i < count; i++) {
        struct doubts *doubts = doubts_open(party->session, tables[i]);

        doubts->is_in_round = true;
        doubts->calls_round_off = false;
        party->members[i] =
            (struct member){.subject = {.workshop = workshop,
                                        .forms = forms_share(doubts->forms),
                                        .relative = relative_of(party->family, tables[i]),
                                        .found = journal_new(workshop->spill_folder),
                                        .overlay = journal_new(workshop->spill_folder)},
                            .table = tables[i],
                            .doubts = doubts};
    }
}

bool party_is_whole(const struct party *party)
{
    for (size_t i = 0; i < party->count; i++) {
        if (!party->members[i].doubts->table || party->members[i].doubts->calls_round_off)
            return false;
    }
    return mender_may_work(party->session);
}

bool party_loads_are_still(const struct party *party)
{
    for (size_t i = 0; i < party->count; i++) {
        const struct segment *segment;

        TAILQ_FOREACH (segment, &party->members[i].table->segments, link) {
            if (segment->state != SEGMENT_UNREAD || segment->kind != SEGMENT_ROWS)
                return false;
        }
    }
    return true;
}

void party_cut(struct party *party, size_t which)
{
    for (size_t i = 0; i < party->count && party_is_whole(party); i++) {
        struct member *member = &party->members[i];

        if (which == CUT_LOW)
            member->phase = party->session->phase;
        member->wants_commit |= member->table->needs_commit;
        table_cut(party->session, member->table, &member->cuts[which]);
        member->window = member->doubts->page_count - 1;
        member->is_ahead = member->doubts->pages[member->window].has_doubts;
        if (member->doubts->table)
            doubts_turn_page(party->session, member->doubts);
    }
}

void party_brief_subjects(struct party *party)
{
    for (size_t i = 0; i < party->count; i++) {
        struct subject *subject = &party->members[i].subject;
        const struct doubts *doubts = party->members[i].doubts;

        for (size_t j = 0; j + 1 < doubts->page_count; j++) {
            journals_add(&subject->held, doubts->pages[j].journal);
            subject->awaits_parents |= doubts->pages[j].awaits_parents;
            subject->is_blind |= doubts->pages[j].is_blind;
            subject->keeps_values |= doubts->pages[j].keeps_values;
        }
    }
}

static void count_repairs(struct progress *progress, const struct member *member)
{
    struct repairs *repairs = &progress->repairs;

    progress->tally.zero_dates += member->subject.zero_dates;
    if (member->subject.key_count == 0 || !member->doubts->reason)
        return;
    repairs->reread_keys += member->subject.key_count;
    repairs->reread_at_ms = clock_wall_ms();
    free(repairs->reread_reason);
    repairs->reread_reason = xstrdup(member->doubts->reason);
}

/* The cut was taken before the repairs that its commit holds. */
static void amend_cut(struct cut *cut, const struct member *member)
{
    struct progress progress = {0};
    struct error ignored;

    if (!progress_from_text(cut->progress, &progress, &ignored))
        abort();
    count_repairs(&progress, member);
    if (member->is_ahead)
        position_copy(&progress.ahead, &member->cuts[CUT_HIGH].position);
    free(cut->progress);
    cut->progress = progress_to_text(&progress);
    progress_free(&progress);
}

static void commit_member(struct session *session, struct member *member)
{
    struct table *table = member->table;
    struct cut *cut = &member->cuts[member->is_ahead ? CUT_LOW : CUT_HIGH];

    member->doubts->pages[member->window].is_awaited = false;
    doubts_release(session, member->doubts, member->window + !member->is_ahead,
                   member->subject.overlay, member->window);
    count_repairs(&table->planned->progress, member);
    member->doubts->is_due = member->doubts->was_searched = false;
    table->needs_saving = true;
    if (!cut->progress || table->holds_commits)
        return;
    if (!table_is_loading(table) || member->phase != SESSION_RUNNING)
        table->mended_in_phase = member->phase + 1;
    if (!member->wants_commit)
        return;
    amend_cut(cut, member);
    table_commit_cut(session, table, cut);
    member->wants_commit = member->is_ahead;
}

void party_commit(struct party *party)
{
    for (size_t i = 0; i < party->count; i++)
        commit_member(party->session, &party->members[i]);
}

static bool has_doubts(const struct doubts *doubts)
{
    for (size_t i = 0; i < doubts->page_count; i++) {
        if (doubts->pages[i].has_doubts)
            return true;
    }
    return false;
}

static void leave(struct session *session, struct member *member)
{
    struct doubts *doubts = member->doubts;
    struct subject *subject = &member->subject;

    forms_free(subject->forms);
    journals_free(&subject->held);
    journal_free(subject->found);
    journal_free(subject->suspects);
    journal_free(subject->overlay);
    cut_free(&member->cuts[CUT_LOW]);
    cut_free(&member->cuts[CUT_HIGH]);
    doubts->is_in_round = doubts->holds_loads = false;
    if (doubts->table) {
        doubts->table->needs_commit |= member->wants_commit;
        if (has_doubts(doubts) || session->phase == SESSION_CLOSED)
            return;
        doubts_release(session, doubts, doubts->page_count, NULL, 0);
    }
    doubts_drop(doubts);
}

void party_leave(struct party *party)
{
    for (size_t i = 0; i < party->count; i++)
        leave(party->session, &party->members[i]);
    free(party->members);
    family_free(party->family);
    pthread_cond_broadcast(&party->session->changed);
    *party = (struct party){.session = party->session};
}
