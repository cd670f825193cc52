/* Each reader of a source presents a server id of its own: reader i takes the range's first + i. */
#include <inttypes.h>

#include "base/alloc.h"
#include "observe/advice/written.h"
#include "observe/review/review.h"

#define FIRST_RANDOM_ID 5400
#define LAST_RANDOM_ID 6400

struct id_range {
    int64_t first; /* 0 if the file gives none. */
    int64_t last;
    size_t line;
};

struct id_review {
    struct judge *judge;
    const struct facts *facts;
    int64_t readers;
    struct id_range *ranges; /* One for each flow. */
    int64_t next_free;       /* Fixes hand out ranges from here on, so that no two meet. */
};

static struct id_range read_range(const struct flow *flow)
{
    const struct setting *setting = written_find(&flow->options, "source.server-id");
    char *text = written_text(setting);
    struct id_range range = {0};

    if (text) {
        const char *dash = strchr(text, '-');

        range.first = range.last = (int64_t)MIN(strtoull(text, NULL, 10), UINT32_MAX);
        if (dash)
            range.last = (int64_t)MIN(strtoull(dash + 1, NULL, 10), UINT32_MAX);
        range.line = setting->line;
    }
    free(text);
    return range;
}

/* The ids that its readers present, which may be fewer than it names. */
static struct id_range ids_in_use(const struct id_review *review, size_t index)
{
    struct id_range range = review->ranges[index];

    range.last = range.first > 0 ? range.first + review->readers - 1 : 0;
    return range;
}

static bool overlap(struct id_range a, struct id_range b)
{
    return a.first > 0 && b.first > 0 && a.first <= b.last && b.first <= a.last;
}

/* The server, or a replica of it, whose id lies in the range; NULL if there is none. */
static const struct known_server *find_holder(const struct advice *advice, struct id_range range)
{
    for (size_t i = 0; i < advice->server_count; i++) {
        if (advice->servers[i].id >= range.first && advice->servers[i].id <= range.last)
            return &advice->servers[i];
    }
    return NULL;
}

static struct id_range take_free_range(struct id_review *review)
{
    for (;;) {
        struct id_range range = {review->next_free, review->next_free + review->readers - 1, 0};
        const struct known_server *holder = find_holder(review->facts->advice, range);
        int64_t taken_to = holder ? holder->id : 0;

        for (size_t i = 0; i < flow_count(review->facts->pipeline); i++) {
            if (overlap(range, ids_in_use(review, i)))
                taken_to = MAX(taken_to, ids_in_use(review, i).last);
        }
        review->next_free = (taken_to > 0 ? taken_to : range.last) + 1;
        if (taken_to == 0)
            return range;
    }
}

static void report(struct id_review *review, const struct flow *flow, enum severity severity,
                   char *evidence)
{
    struct id_range free_range = take_free_range(review);
    char *value = review->readers == 1
                      ? xasprintf("%" PRId64, free_range.first)
                      : xasprintf("%" PRId64 "-%" PRId64, free_range.first, free_range.last);

    judge_find(review->judge, severity, evidence,
               review_source_fix(review->facts, flow, "server-id", value));
    free(value);
}

/* Within one job, Flink reads a table once for all the INSERTs that name it. */
static bool is_same_reader(const struct flow *a, const struct flow *b)
{
    return a->line == b->line && a->job == b->job && strcmp(a->name, b->name) == 0;
}

static bool judge_sharing(struct id_review *review, size_t index)
{
    const struct flow *flows = review->facts->pipeline->flows.items;

    for (size_t i = 0; i < index; i++) {
        const struct flow *flow = &flows[index], *other = &flows[i];

        if (is_same_reader(flow, other))
            return true;
        if (!other->tables || !overlap(ids_in_use(review, i), ids_in_use(review, index)))
            continue;
        if (flow->line == other->line && strcmp(flow->name, other->name) == 0)
            judge_find(review->judge, SEVERITY_CRITICAL,
                       xasprintf("line %zu: two jobs read %s with the same server-id, and the "
                                 "server cuts one off whenever the other connects",
                                 review->ranges[index].line, flow->name),
                       xstrdup("put their INSERTs between EXECUTE STATEMENT SET BEGIN and END;"));
        else
            report(review, flow, SEVERITY_CRITICAL,
                   xasprintf("line %zu: %s and %s share the server-id %" PRId64 ", and the server "
                             "cuts one off whenever the other connects",
                             review->ranges[index].line, flow->name, other->name,
                             MAX(review->ranges[i].first, review->ranges[index].first)));
        return true;
    }
    return false;
}

static void judge_range(struct id_review *review, const struct flow *flow, size_t index)
{
    struct id_range range = review->ranges[index];
    int64_t count = range.last - range.first + 1;
    const struct known_server *holder =
        find_holder(review->facts->advice, ids_in_use(review, index));
    /* Flink CDC's own check lets one reader too many through. */
    bool fails = review->readers > count + 1;

    if (range.first == 0)
        report(review, flow, SEVERITY_NOTE,
               xasprintf("with no server-id, each reader of %s takes a random one from %d to %d, "
                         "which another may hold",
                         flow->name ? flow->name : "the source", FIRST_RANDOM_ID, LAST_RANDOM_ID));
    else if (range.last > INT32_MAX)
        report(review, flow, SEVERITY_CRITICAL,
               xasprintf("line %zu: Flink CDC takes no server-id above %d", range.line, INT32_MAX));
    else if (count < review->readers)
        report(review, flow, fails ? SEVERITY_CRITICAL : SEVERITY_WARNING,
               xasprintf("line %zu: server-id names %" PRId64 " id%s for %" PRId64
                         " readers, so %s",
                         range.line, MAX(count, 0), count == 1 ? "" : "s", review->readers,
                         fails ? "the job fails" : "the last takes one outside the range"));
    else if (holder)
        report(review, flow, holder->is_replica ? SEVERITY_CRITICAL : SEVERITY_WARNING,
               xasprintf("line %zu: the server-id %" PRId64 " is that of %s, and each must be "
                         "unique among a server and all that read its binlog",
                         range.line, holder->id,
                         holder->is_replica ? "a replica" : "the server itself"));
}

static void judge_server_ids(struct judge *judge, const struct facts *facts)
{
    size_t count = flow_count(facts->pipeline);

    if (!review_applies(judge, facts))
        return;

    struct id_review review = {.judge = judge,
                               .facts = facts,
                               .readers = review_parallelism(facts),
                               .ranges = xcalloc(count, sizeof(struct id_range)),
                               .next_free = FIRST_RANDOM_ID};

    for (size_t i = 0; i < count; i++) {
        struct flow flow = flow_at(facts->pipeline, i);

        review.ranges[i] = read_range(&flow);
    }
    for (size_t i = 0; i < count; i++) {
        struct flow flow = flow_at(facts->pipeline, i);

        if (flow.tables && !judge_sharing(&review, i))
            judge_range(&review, &flow, i);
    }
    free(review.ranges);
}

static const struct rule rules[] = {
    {.id = "job-server-id",
     .title = "server ids that are too few, or taken",
     REVIEW_RULE,
     .judge = judge_server_ids},
};

const struct rule_set review_server_id_rules = {rules, COUNT_OF(rules)};
