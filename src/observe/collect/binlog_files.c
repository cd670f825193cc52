/* The source's binlog files. No statement tells a file's age, so that is read from its header. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_text.h"
#include "mysql/event.h"
#include "observe/collect/parts.h"

/* Each header takes a connection, so a round reads only so many, and later rounds the rest. */
#define HEADERS_PER_ROUND 32
#define HEADER_BUDGET_MS 2000
#define ERROR_CANNOT_SEND_BINLOG 1236
#define ERROR_ACCESS_DENIED 1045
#define WRITE_SMOOTHING_MS 5000
#define FIRST_RATE_SPAN_MS 60000

/* Server id 0 is no replica's, so the server drops no other reader to make room for us. */
bool source_peek(struct connection *connection, const char *file, uint64_t offset,
                 struct error *err)
{
    return connection_query(connection,
                            "SET @master_binlog_checksum = 'CRC32', "
                            "@source_binlog_checksum = 'CRC32', @mariadb_slave_capability = 4",
                            NULL, err) &&
           connection_dump(connection, 0, file, offset, (struct span){0}, err);
}

static bool read_header(const struct round *round, const char *file, int64_t *begun_at_ms,
                        struct error *err)
{
    if (!round->link->connection && !round_connect(round, err))
        return false;

    struct connection *connection = round->link->connection;
    struct event event = {0};
    bool has_checksums = true;
    bool ok = source_peek(connection, file, FIRST_EVENT_OFFSET, err);

    while (ok && event.type != EVENT_FORMAT_DESCRIPTION) {
        struct span bytes;

        ok = connection_next_event(connection, &bytes, err) &&
             event_parse(bytes, &has_checksums, &event, err);
    }
    *begun_at_ms = ok ? (int64_t)event.timestamp * 1000 : 0;
    if (!ok && connection_error_number(connection) == ERROR_ACCESS_DENIED)
        error_format(
            err, ERROR_CONFIG,
            "the user may not read the binlog; GRANT REPLICATION SLAVE ON *.* to this user");
    /* It was purged since it was listed. */
    ok |= connection_error_number(connection) == ERROR_CANNOT_SEND_BINLOG;
    interrupter_replace(round->link, NULL);
    return ok;
}

/* Both ends, and then the middle of the longest run, so that any number of them spans the list. */
static size_t next_unknown(const struct source_facts *facts, const bool *is_tried)
{
    size_t last = facts->file_count - 1;
    size_t best = facts->file_count;

    if (!is_tried[last] || !is_tried[0])
        return is_tried[last] ? 0 : last;
    for (size_t i = 1, run = 0, longest = 0; i < last; i++) {
        run = is_tried[i] ? 0 : run + 1;
        if (run > longest) {
            longest = run;
            best = i - run / 2;
        }
    }
    return best;
}

static void read_headers(const struct round *round, struct source_part *part)
{
    struct source_facts *facts = &part->facts;
    int64_t deadline_ms = clock_steady_ms() + HEADER_BUDGET_MS;
    bool *is_tried = xcalloc(facts->file_count, sizeof *is_tried);
    struct error err;

    for (size_t i = 0; i < facts->file_count; i++)
        is_tried[i] = facts->files[i].begun_at_ms > 0;
    for (int count = 0; count < HEADERS_PER_ROUND && (count < 2 || clock_steady_ms() < deadline_ms);
         count++) {
        size_t next = next_unknown(facts, is_tried);

        if (next == facts->file_count)
            break;

        struct binlog_file *file = &facts->files[next];

        if (!read_header(round, file->name, &file->begun_at_ms, &err)) {
            if (err.kind == ERROR_CONFIG && !facts->unfit_because)
                facts->unfit_because = xstrdup(err.message);
            error_prefix(&err, "cannot tell the binlog's age");
            facts->ages_unknown_because = xstrdup(err.message);
            break;
        }
        if (file->begun_at_ms > 0)
            file->begun_at_ms += part->clock_offset_ms;
        is_tried[next] = true;
    }
    free(is_tried);
}

json_t *binlog_files_to_json(const struct source_facts *source)
{
    json_t *files = json_object();

    /* Only its final size tells a file from a later one of its name, so the newest is left out. */
    for (size_t i = 0; i + 1 < source->file_count; i++) {
        const struct binlog_file *file = &source->files[i];

        if (file->begun_at_ms > 0)
            json_object_set_new(
                files, file->name,
                json_pack("[I, I]", (json_int_t)file->bytes, (json_int_t)file->begun_at_ms));
    }
    return json_pack("{s:o, s:o}", "server", json_of_text(source->server.end.server), "files",
                     files);
}

static void recall_ages(const json_t *remembered, struct source_facts *facts)
{
    const char *server = json_string_value(json_object_get(remembered, "server"));
    const json_t *files = json_object_get(remembered, "files");

    if (!server || strcmp(server, facts->server.end.server) != 0)
        return;
    for (size_t i = 0; i + 1 < facts->file_count; i++) {
        const json_t *entry = json_object_get(files, facts->files[i].name);
        int64_t begun_at_ms = json_integer_value(json_array_get(entry, 1));

        if ((uint64_t)json_integer_value(json_array_get(entry, 0)) == facts->files[i].bytes &&
            begun_at_ms > 0)
            facts->files[i].begun_at_ms = begun_at_ms;
    }
}

/* Whether this is the same binlog as before, grown; not so after a reset or a failover. */
static bool continues(const struct source_facts *earlier, const struct source_facts *facts)
{
    return earlier->file_count > 0 && place_same_server(&earlier->server.end, &facts->server.end) &&
           place_compare(&earlier->server.end, &facts->server.end) <= 0;
}

/* Gives the bytes that were written in between. */
static uint64_t carry_over(const struct source_facts *earlier, struct source_facts *facts)
{
    size_t first = retained_find(&earlier->retained, facts->files[0].name);
    uint64_t known_bytes = 0;

    for (size_t i = 0; i < facts->file_count && first + i < earlier->file_count; i++) {
        facts->files[i].begun_at_ms = earlier->files[first + i].begun_at_ms;
        known_bytes += earlier->files[first + i].bytes;
    }
    return facts->binlog_bytes - MIN(known_bytes, facts->binlog_bytes);
}

static double rate_of_newest_files(const struct source_facts *facts, int64_t now_ms)
{
    uint64_t bytes = 0;
    double rate = -1;

    for (size_t i = facts->file_count; i-- > 0;) {
        int64_t span_ms = now_ms - facts->files[i].begun_at_ms;

        bytes += facts->files[i].bytes;
        if (facts->files[i].begun_at_ms == 0)
            continue;
        rate = (double)bytes * 1000 / (double)MAX(span_ms, 1000);
        if (span_ms >= FIRST_RATE_SPAN_MS)
            break;
    }
    return rate;
}

static double smoothed_rate(const struct source_part *earlier, uint64_t bytes, int64_t now_ms)
{
    double elapsed_ms = (double)MAX(now_ms - earlier->read_at_ms, 1);
    double rate = (double)bytes * 1000 / elapsed_ms;
    double before = earlier->facts.write_bytes_per_second;

    rate = before < 0 ? rate : before + (rate - before) * MIN(elapsed_ms / WRITE_SMOOTHING_MS, 1);
    return rate < 1 ? 0 : rate;
}

static void list_files(struct source_facts *facts)
{
    facts->file_count = facts->retained.file_count;
    facts->files = xcalloc(facts->file_count, sizeof *facts->files);
    for (size_t i = 0; i < facts->file_count; i++) {
        const struct place *end = &facts->retained.file_ends[i];

        facts->files[i] = (struct binlog_file){.name = end->file, .bytes = end->offset};
        facts->binlog_bytes += end->offset;
    }
    facts->server.end = facts->retained.file_ends[facts->file_count - 1];
}

bool binlog_files_read(const struct round *round, struct source_part *part, struct error *err)
{
    const struct source_part *earlier = round->earlier;
    struct source_facts *facts = &part->facts;

    facts->write_bytes_per_second = -1;
    if (!facts->server.end.file[0]) {
        facts->ages_unknown_because = xstrdup(facts->unfit_because);
        return true;
    }
    if (!retained_read(round->link->connection, &facts->server, &facts->retained, err))
        return false;
    list_files(facts);
    if (earlier && continues(&earlier->facts, facts))
        facts->write_bytes_per_second =
            smoothed_rate(earlier, carry_over(&earlier->facts, facts), part->read_at_ms);
    else if (!earlier)
        recall_ages(round->remembered, facts);
    read_headers(round, part);
    for (size_t i = 1; i < facts->file_count; i++)
        facts->files[i - 1].ended_at_ms = facts->files[i].begun_at_ms;
    if (facts->write_bytes_per_second < 0)
        facts->write_bytes_per_second = rate_of_newest_files(facts, part->read_at_ms);
    return true;
}
