#include "config/draft.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "config/catalog_options.h"
#include "config/options.h"
#include "config/paths.h"
#include "config/text.h"
#include "expr/zone.h"
#include "store/location.h"

#define OFFSET_PREFIX "source.scan.startup.specific-offset."
#define MAX_FOLDER_NAME 48
#define TRANSFER_SHARE 10 /* Of the memory limit. */

static const struct given *find_given(const struct draft *draft, const char *key)
{
    return &draft->given[options_find(key) - option_table];
}

static const struct setting *find_setting(const struct draft *draft, const char *key)
{
    return find_given(draft, key)->setting;
}

static bool refuse(const struct setting *setting, const char *complaint, struct error *err)
{
    return error_set(err, ERROR_CONFIG, "line %zu: %s %s", setting->line, setting->key, complaint);
}

static bool check_offset(const struct draft *draft, const struct setting *mode, struct error *err)
{
    const struct setting *file = find_setting(draft, OFFSET_PREFIX "file");
    const struct setting *position = find_setting(draft, OFFSET_PREFIX "pos");

    if (draft->pipeline->source.startup.mode != STARTUP_SPECIFIC_OFFSET) {
        for (size_t i = 0; i < option_count; i++) {
            const struct setting *setting = draft->given[i].setting;

            if (setting && text_after(setting->key, OFFSET_PREFIX))
                return refuse(setting,
                              "needs scan.startup.mode: specific-offset; set that, or remove this",
                              err);
        }
        return true;
    }
    if (file && !position)
        return refuse(file, "needs scan.startup.specific-offset.pos; add it", err);
    if (position && !file)
        return refuse(position, "needs scan.startup.specific-offset.file; add it", err);
    return file || find_setting(draft, OFFSET_PREFIX "gtid-set") ||
           refuse(mode,
                  "is specific-offset, but no offset is given; add "
                  "scan.startup.specific-offset.gtid-set, or .file and .pos",
                  err);
}

static bool check_startup(const struct draft *draft, struct error *err)
{
    enum startup_mode chosen = draft->pipeline->source.startup.mode;
    const struct setting *mode = find_setting(draft, "source.scan.startup.mode");
    const struct setting *timestamp = find_setting(draft, "source.scan.startup.timestamp-millis");
    const struct given *batch = find_given(draft, "pipeline.execution.runtime-mode");

    if (timestamp && chosen != STARTUP_TIMESTAMP)
        return refuse(timestamp, "needs scan.startup.mode: timestamp; set that, or remove this",
                      err);
    if (!timestamp && chosen == STARTUP_TIMESTAMP)
        return refuse(mode, "is timestamp, but no time is given; add scan.startup.timestamp-millis",
                      err);
    if (batch->number && chosen != STARTUP_SNAPSHOT)
        return refuse(batch->setting,
                      "is batch, which needs scan.startup.mode: snapshot; set that, or remove this",
                      err);
    return check_offset(draft, mode, err);
}

static bool demands_tls_mode(const struct draft *draft, size_t row)
{
    return option_table[row].type == OPTION_TLS_DEMAND && draft->given[row].setting &&
           draft->given[row].number != TLS_NO_DEMAND;
}

/* NULL if no key asks for a mode. */
static const struct given *strictest_tls_demand(struct draft *draft)
{
    const struct given *strictest = NULL;

    for (size_t i = 0; i < option_count; i++) {
        if (demands_tls_mode(draft, i) &&
            (!strictest || draft->given[i].number > strictest->number))
            strictest = &draft->given[i];
    }
    for (size_t i = 0; strictest && i < option_count; i++) {
        if (demands_tls_mode(draft, i) && draft->given[i].number < strictest->number)
            strings_adopt(&draft->pipeline->notes,
                          xasprintf("%s gives way to %s, which is stricter",
                                    draft->given[i].setting->key, strictest->setting->key));
    }
    return strictest;
}

static bool settle_tls(struct draft *draft, struct error *err)
{
    struct server_config *server = &draft->pipeline->source.server;
    const struct given *demand = strictest_tls_demand(draft);

    /* As for the mysql client, naming an authority asks for it to be checked. */
    server->tls_mode = server->tls_ca ? TLS_VERIFY_CA : TLS_PREFERRED;
    if (demand) {
        server->tls_mode = (enum tls_mode)demand->number;
        if (server->tls_mode >= TLS_VERIFY_CA && !server->tls_ca)
            return refuse(demand->setting,
                          "asks to verify the server; set source.ssl-ca to the PEM file of the "
                          "authority that signed its certificate",
                          err);
    }
    if (server->tls_cert && !server->tls_key)
        return refuse(find_setting(draft, "source.ssl-cert"), "needs ssl-key; add it", err);
    if (server->tls_key && !server->tls_cert)
        return refuse(find_setting(draft, "source.ssl-key"), "needs ssl-cert; add it", err);
    if (server->tls_ca && server->tls_mode < TLS_VERIFY_CA)
        strings_add(&draft->pipeline->notes,
                    "source.ssl-ca has no effect: only ssl-mode verify-ca and verify-identity "
                    "check the server's certificate");
    return true;
}

static bool check_keys_suit_sink(const struct draft *draft, struct error *err)
{
    static const struct {
        const char *key;
        enum sink_type type;
    } belonging[] = {
        {"sink.catalog.properties.type", SINK_ICEBERG},
        {"sink.catalog.properties.catalog-impl", SINK_ICEBERG},
        {"sink.catalog.properties.name", SINK_ICEBERG},
        {"sink.delete-mode", SINK_ICEBERG},
        {"sink.catalog.properties.metastore", SINK_PAIMON},
    };

    for (size_t i = 0; i < COUNT_OF(belonging); i++) {
        const struct setting *setting = find_setting(draft, belonging[i].key);

        if (setting && belonging[i].type != draft->pipeline->sink.type)
            return refuse(setting,
                          belonging[i].type == SINK_PAIMON ? "is for sink.type: paimon; remove it"
                                                           : "is for sink.type: iceberg; remove it",
                          err);
    }
    return true;
}

static bool settle_catalog(struct draft *draft, struct error *err)
{
    struct sink_config *sink = &draft->pipeline->sink;
    const struct given *type = find_given(draft, "sink.catalog.properties.type");
    const struct given *java_class = find_given(draft, "sink.catalog.properties.catalog-impl");

    if (type->setting && java_class->setting && type->number != java_class->number)
        return refuse(java_class->setting, "contradicts catalog.properties.type; keep one", err);
    if (!catalog_settle(draft->pipeline, find_setting(draft, "sink.catalog.properties.uri"), err))
        return false;
    if (sink->catalog_type == CATALOG_JDBC && !sink->catalog_file &&
        location_object(sink->warehouse))
        return refuse(type->setting ? type->setting : java_class->setting,
                      "needs a local file beside a warehouse in S3; set catalog.properties.uri to "
                      "jdbc:sqlite:PATH",
                      err);
    if (sink->catalog_type == CATALOG_JDBC && !sink->catalog_file)
        sink->catalog_file = xasprintf("%s/" DEFAULT_CATALOG_FILE, sink->warehouse);
    return true;
}

static uint64_t hash_identity(const struct pipeline *pipeline)
{
    const struct server_config *server = &pipeline->source.server;
    struct buf identity = {0};

    buf_printf(&identity, "%s%c%" PRId64 "%c%s%c%s", server->hostname, 0, server->port, 0,
               pipeline->sink.warehouse, 0, pipeline->name);

    uint64_t hash = XXH64(identity.data, identity.len, 0);

    buf_free(&identity);
    return hash;
}

static bool default_state_dir(struct pipeline *pipeline, struct error *err)
{
    const char *home = getenv("XDG_STATE_HOME");
    struct buf path = {0};

    buf_printf(&path, "%s/cdclake/", home && *home == '/' ? home : "~/.local/state");
    for (size_t i = 0; i < MAX_FOLDER_NAME && pipeline->name[i]; i++) {
        uint8_t letter = (uint8_t)pipeline->name[i];

        buf_append_byte(&path, letter < 0x80 && (isalnum(letter) || letter == '-') ? letter : '_');
    }
    buf_printf(&path, "-%016" PRIx64, hash_identity(pipeline));

    bool ok = paths_resolve(buf_text(&path), "/", &pipeline->state_dir, err);

    if (!ok)
        error_prefix(err, "pipeline.state-dir");
    buf_free(&path);
    return ok;
}

static void note_differences(const struct draft *draft)
{
    struct strings *notes = &draft->pipeline->notes;
    bool has_declared_types = transforms_are_sql(&draft->pipeline->transforms);

    if (!has_declared_types && !find_setting(draft, "source.treat-tinyint1-as-boolean.enabled"))
        strings_add(notes, "unlike in Flink CDC, TINYINT(1) stays an integer unless "
                           "source.treat-tinyint1-as-boolean.enabled is true");
    if (draft->pipeline->sink.type == SINK_ICEBERG && !find_setting(draft, "sink.delete-mode"))
        strings_add(notes, "unlike in Flink CDC, deletes are position deletes unless "
                           "sink.delete-mode is equality");
    if (has_declared_types)
        return;
    strings_add(notes, "unlike in Flink CDC, TIME and SET become strings, geometry becomes WKB, "
                       "and old rows get an added column's default");
    if (draft->pipeline->schema_behavior == BEHAVIOR_LENIENT)
        strings_add(notes, "unlike in Flink CDC, lenient renames a renamed column, and mirrors "
                           "TRUNCATE unless sink.exclude.schema.changes has truncate.table");
}

static bool read_routes(const struct draft *draft, struct error *err)
{
    const struct setting *route = find_setting(draft, "route");

    return !route || routing_read(&draft->pipeline->routing, route, err);
}

static bool read_transforms(const struct draft *draft, struct error *err)
{
    struct transforms *transforms = &draft->pipeline->transforms;
    const struct setting *list = find_setting(draft, "transform");
    struct zone *zone = NULL;

    if (list && !transforms_read(transforms, list, err))
        return false;

    bool ok = transforms->count == 0 || !transforms->time_zone ||
              zone_open(transforms->time_zone, &zone, err);

    if (!ok)
        error_prefix(err, "local-time-zone");
    zone_free(zone);
    return ok;
}

static bool settle_sink(struct draft *draft, struct error *err)
{
    struct pipeline *pipeline = draft->pipeline;

    pipeline->sink.store.transfer_bytes = (size_t)pipeline->memory_limit / TRANSFER_SHARE;
    return check_keys_suit_sink(draft, err) && settle_catalog(draft, err) &&
           store_config_check(&pipeline->sink.store, err);
}

bool draft_finish(struct draft *draft, struct error *err)
{
    struct pipeline *pipeline = draft->pipeline;

    if (pipeline->parallelism == 0)
        pipeline->parallelism = pipeline_default_parallelism();
    if (draft->source_only) {
        pipeline->has_unread_sink = pipeline->has_unread_sink ||
                                    !find_setting(draft, "sink.type") || !read_routes(draft, err) ||
                                    !settle_sink(draft, err);
        return settle_tls(draft, err);
    }
    if (!read_routes(draft, err) || !read_transforms(draft, err) || !check_startup(draft, err) ||
        !settle_tls(draft, err) || !settle_sink(draft, err))
        return false;
    if (!pipeline->state_dir && !default_state_dir(pipeline, err))
        return false;
    pipeline->sink.store.spill_folder = pipeline->state_dir;

    note_differences(draft);
    return true;
}
