#include "engine/mender/round.h"

#include <errno.h>
#include <semaphore.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/load/reload.h"
#include "engine/memory.h"
#include "engine/mender/overlay.h"
#include "engine/mender/party.h"
#include "engine/mender/search.h"
#include "mysql/watermark.h"

#define POLL_MS 2
/* A snapshot keeps the source from purging old versions of rows. Past this, a reload is gentler. */
#define SNAPSHOT_PATIENCE_MS 300000
/* A table rests so many times as long as its round used the source, which bounds the load there.
 * The wait for the stream that follows is part of the rest. */
#define REST_FACTOR 3

struct round {
    struct session *session;
    struct interrupter *link;
    struct workshop workshop;
    struct party party;
    int64_t deadline_ms; /* 0 while there is no snapshot. */
    int64_t released_ms; /* When the snapshot ended, or 0. */
    struct subject *culprit;
    int failures; /* Before it, in a row. */
    bool is_called_off;
};

/* For a lane: comes after its other jobs, and opens a scan if there are fields. */
struct meeting {
    const struct schema *fields;
    size_t memory_bytes;
    struct scan *scan;
    bool has_run;
    bool ok;
    struct error err;
    sem_t is_over;
};

/* Up to the next such note, functions need the lock. */

static bool check_wanted(struct round *round, struct error *err)
{
    round->is_called_off |= !party_is_whole(&round->party);
    return !round->is_called_off || error_set(err, ERROR_TRANSIENT, "it was called off");
}

static bool is_overdue(const struct round *round)
{
    return round->deadline_ms != 0 && clock_steady_ms() > round->deadline_ms;
}

static bool wait_a_little(struct round *round, struct error *err)
{
    clock_wait_ms(&round->session->changed, &round->session->lock, POLL_MS);
    if (is_overdue(round))
        return error_set(err, ERROR_TRANSIENT, "the stream is too far behind the source");
    return check_wanted(round, err);
}

/* Until the stream has passed the binlog's end as it is now. */
static bool catch_up(struct round *round, struct error *err)
{
    struct session *session = round->session;
    struct place end;

    pthread_mutex_unlock(&session->lock);

    bool ok = session_connect(session, round->link, round->failures, err) &&
              session_read_end(session, round->link->connection, &end, err);

    pthread_mutex_lock(&session->lock);
    ok = ok && check_wanted(round, err);
    while (ok && place_compare(&session->position.place, &end) < 0)
        ok = wait_a_little(round, err);
    return ok;
}

/* A row that a loader holds can be found neither in the lake nor among the changes. */
static bool still_loads(struct round *round, struct error *err)
{
    bool ok = true;

    for (size_t i = 0; i < round->party.count; i++)
        round->party.members[i].doubts->holds_loads = true;
    pthread_cond_broadcast(&round->session->changed);
    while (ok && !party_loads_are_still(&round->party))
        ok = wait_a_little(round, err);
    return ok;
}

static bool cut(struct round *round, size_t which, struct error *err)
{
    party_cut(&round->party, which);
    return check_wanted(round, err);
}

/* A commit reaches the stream before SELECTs see it. */
static bool wait_until_visible(struct round *round, struct error *err)
{
    struct session *session = round->session;
    struct position low;

    position_copy(&low, &session->position);
    pthread_mutex_unlock(&session->lock);

    bool ok = watermark_wait(round->workshop.connection, &session->plan->server, &low, err);

    pthread_mutex_lock(&session->lock);
    position_free(&low);
    return ok && check_wanted(round, err);
}

static bool tell_source(struct round *round, const char *sql, struct error *err)
{
    pthread_mutex_unlock(&round->session->lock);

    bool ok = connection_query(round->workshop.connection, sql, NULL, err);

    pthread_mutex_lock(&round->session->lock);
    return ok;
}

static bool begin_snapshot(struct round *round, struct error *err)
{
    round->deadline_ms = clock_steady_ms() + SNAPSHOT_PATIENCE_MS;
    return tell_source(round, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", err) &&
           tell_source(round, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", err);
}

static bool end_snapshot(struct round *round, struct error *err)
{
    round->deadline_ms = 0;
    round->released_ms = clock_steady_ms();
    return tell_source(round, "ROLLBACK", err);
}

/* Up to the next such note, functions run without the lock. */

static bool may_go_on(void *context, struct error *err)
{
    struct round *round = context;

    pthread_mutex_lock(&round->session->lock);

    bool ok = check_wanted(round, err);

    pthread_mutex_unlock(&round->session->lock);
    return ok &&
           (!is_overdue(round) || error_set(err, ERROR_TABLE, "too many of them are in doubt"));
}

static bool attend_meeting(void *context, struct sink *sink, struct error *err)
{
    struct meeting *meeting = context;

    (void)err;
    meeting->has_run = true;
    meeting->ok = !meeting->fields || sink_scan(sink, meeting->fields, meeting->memory_bytes,
                                                &meeting->scan, &meeting->err);
    return true;
}

static void end_meeting(void *context)
{
    sem_post(&((struct meeting *)context)->is_over);
}

static struct member *member_of(const struct round *round, const struct subject *subject)
{
    struct member *member = round->party.members;

    while (&member->subject != subject)
        member++;
    return member;
}

static bool meet_lane(void *context, const struct subject *subject, const struct schema *fields,
                      struct scan **scan, struct error *err)
{
    struct round *round = context;
    struct meeting meeting = {.fields = fields, .memory_bytes = round->workshop.memory_bytes};

    sem_init(&meeting.is_over, 0, 0);
    pthread_mutex_lock(&round->session->lock);

    bool ok = check_wanted(round, err);

    if (ok)
        writer_run(member_of(round, subject)->table->lane,
                   (struct errand){.run = attend_meeting, .free = end_meeting, .context = &meeting},
                   0);
    pthread_mutex_unlock(&round->session->lock);
    while (ok && sem_wait(&meeting.is_over) != 0 && errno == EINTR)
        continue;
    sem_destroy(&meeting.is_over);
    *scan = meeting.scan;
    /* A lane that has failed runs nothing, and that is reported elsewhere. */
    round->is_called_off |= !meeting.has_run;
    if (!meeting.has_run)
        return error_set(err, ERROR_TRANSIENT, "it was called off");
    if (!meeting.ok)
        *err = meeting.err;
    return meeting.ok;
}

static bool wait_for_journals(struct round *round, struct error *err)
{
    struct scan *none;

    for (size_t i = 0; i < round->party.count; i++) {
        if (!meet_lane(round, &round->party.members[i].subject, NULL, &none, err))
            return false;
    }
    return true;
}

static bool search_every_row(struct round *round, struct error *err)
{
    round->culprit = &round->party.members->subject;
    return search_all_rows(round->culprit, err);
}

static bool search_for_cascades(struct round *round, struct error *err)
{
    const struct party *party = &round->party;
    struct subject **subjects = (struct subject **)xcalloc(party->family->count, sizeof *subjects);

    for (size_t i = 0; i < party->count; i++) {
        struct subject *subject = &party->members[i].subject;

        if (subject->relative)
            subjects[subject->relative->number] = subject;
    }

    bool ok = search_family(subjects, party->family->count, &round->culprit, err);

    free((void *)subjects);
    return ok;
}

static bool read_rows(struct round *round, struct error *err)
{
    if (!search_for_cascades(round, err))
        return false;
    for (size_t i = 0; i < round->party.count; i++) {
        struct member *member = &round->party.members[i];
        struct subject *subject = round->culprit = &member->subject;

        if ((subject->is_blind && !search_all_rows(subject, err)) ||
            (member->is_ahead && !overlay_widen(subject->forms, subject->held.items[member->window],
                                                ENTRY_FOUND, err)) ||
            !overlay_make(subject, err))
            return false;
    }
    return true;
}

/* The rest need the lock. */

static bool work_unlocked(struct round *round, bool (*work)(struct round *, struct error *),
                          struct error *err)
{
    struct party *party = &round->party;

    party_brief_subjects(party);
    for (size_t i = 0; i < party->count; i++)
        party->members[i].table->readers++;
    pthread_mutex_unlock(&round->session->lock);

    bool ok = wait_for_journals(round, err) && work(round, err);

    pthread_mutex_lock(&round->session->lock);
    for (size_t i = 0; i < party->count; i++)
        party->members[i].table->readers--;
    round->culprit = ok ? NULL : round->culprit;
    round->session->needs_tending = true;
    pthread_cond_broadcast(&round->session->changed);
    return ok;
}

/* Comparing every row takes long and needs no snapshot, so it is done first, and alone. Only what
 * happens meanwhile has it done again in the snapshot. */
static bool search_blindly(struct round *round, struct error *err)
{
    struct member *member = round->party.members;

    /* DDL that was yet to come could have made the source's rows look the same. */
    if (!cut(round, CUT_LOW, err) || !wait_until_visible(round, err) ||
        !work_unlocked(round, search_every_row, err) || !catch_up(round, err))
        return false;
    for (size_t i = 0; i <= member->window; i++)
        member->doubts->pages[i].is_blind = false;
    doubts_insert_page(member->doubts, member->subject.found);
    member->doubts->was_searched = true;
    return true;
}

/* The last catch_up meets any DDL that the reading may have run into. */
static bool mend(struct round *round, struct error *err)
{
    if (!still_loads(round, err) || !cut(round, CUT_LOW, err) || !wait_until_visible(round, err) ||
        !begin_snapshot(round, err) || !catch_up(round, err) || !cut(round, CUT_HIGH, err) ||
        !work_unlocked(round, read_rows, err) || !end_snapshot(round, err) || !catch_up(round, err))
        return false;
    party_commit(&round->party);
    return true;
}

/* The connection may be in a snapshot, or in the middle of a result. */
static void hang_up(struct round *round)
{
    round->deadline_ms = 0;
    pthread_mutex_unlock(&round->session->lock);
    interrupter_replace(round->link, NULL);
    pthread_mutex_lock(&round->session->lock);
}

/* DDL that the stream has yet to meet may explain it, and then the round is called off. */
static bool give_up_on_culprit(struct round *round, struct error *err)
{
    char *why = xasprintf("its rows could not be read again: %s", err->message);

    hang_up(round);

    bool ok = catch_up(round, err);

    if (ok)
        table_ask_reload(round->session, member_of(round, round->culprit)->table, why,
                         RELOAD_PACED);
    free(why);
    return ok;
}

static bool play(struct round *round, struct table **tables, size_t count,
                 bool (*part)(struct round *, struct error *), struct error *err)
{
    party_join(&round->party, tables, count, &round->workshop);

    int64_t began_ms = clock_steady_ms();
    bool ok = part(round, err);
    int64_t released_ms = round->released_ms ? round->released_ms : clock_steady_ms();
    int64_t rested_ms = released_ms + REST_FACTOR * (released_ms - began_ms);

    if (!ok && err->kind != ERROR_TRANSIENT && round->culprit)
        ok = give_up_on_culprit(round, err);
    for (size_t i = 0; part == mend && i < count; i++) {
        if (round->party.members[i].doubts->table)
            tables[i]->mend_not_before_ms = rested_ms;
    }
    party_leave(&round->party);
    return ok;
}

bool round_prepare(struct session *session, struct interrupter *link, int failures,
                   struct error *err)
{
    struct round round = {
        .session = session, .link = link, .failures = failures, .party = {.session = session}};

    return catch_up(&round, err) || round.is_called_off;
}

bool round_run(struct session *session, struct interrupter *link, struct table **tables,
               size_t count, struct error *err)
{
    struct round round = {.session = session,
                          .link = link,
                          .workshop = {.connection = link->connection,
                                       .charsets = session->plan->charsets,
                                       .spill_folder = session->pipeline->state_dir,
                                       .memory_bytes = memory_for_mending(session->pipeline),
                                       .may_go_on = may_go_on,
                                       .open_scan = meet_lane,
                                       .context = &round},
                          .party = {.session = session}};
    size_t blind = 0;

    while (blind < count && !(tables[blind]->doubts && doubts_want_search(tables[blind]->doubts)))
        blind++;

    bool ok = blind < count ? play(&round, &tables[blind], 1, search_blindly, err)
                            : play(&round, tables, count, mend, err);

    if (!ok)
        hang_up(&round);
    return ok || round.is_called_off;
}
