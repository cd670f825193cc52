#include "observe/check/check_options.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "base/units.h"
#include "config/environment.h"
#include "config/paths.h"
#include "config/text.h"

#define DEFAULT_TIMEOUT_MS 10000
#define LONGEST_TIMEOUT_MS 86400000

static const char help[] =
    "Usage: cdclake-check [OPTION...] PIPELINE\n"
    "       cdclake-check [OPTION...] [-h HOST -u USER -p] [--warehouse URI] [--flink URL]\n"
    "Checks a sync from MySQL to Iceberg or Paimon, be it cdclake's or Flink CDC's.\n"
    "Exits with 0 (OK), 1 (WARNING), 2 (CRITICAL) or 3 (UNKNOWN).\n"
    "\n"
    "  --list                   show the checks and their thresholds\n"
    "  --only CHECK,...         run just these\n"
    "  --skip CHECK,...         leave these out\n"
    "  -w, --warning CHECK=VALUE,...\n"
    "  -c, --critical CHECK=VALUE,...\n"
    "                           as in lag=2min or bucket-too-large=2GiB; off for none\n"
    "  -t, --timeout SECONDS    what has not answered by then is UNKNOWN (10)\n"
    "  -q, --quiet              print nothing when all is OK\n"
    "  --json, --prometheus     report in that form\n"
    "  --output FILE            replace FILE with that report, in one step\n"
    "  --webhook URL            post the report when a check changes its state\n"
    "  --memory-dir FOLDER      where runs leave notes for the next\n";

static bool find_check(struct check_options *options, const char *id, struct outcome **outcome,
                       struct error *err)
{
    const char *nearest = "--list";

    for (size_t i = 0; i < rule_count(); i++) {
        const struct rule *rule = rule_at(i);

        *outcome = &options->assessment.outcomes[i];
        if (!(rule->audiences & FOR_CHECK))
            continue;
        if (strcasecmp(rule->id, id) == 0)
            return true;
        if (text_distance(rule->id, id) <= 2)
            nearest = rule->id;
    }
    return error_set(err, ERROR_CONFIG, "there is no check %s; try %s", text_excerpt(id).text,
                     nearest);
}

static bool choose(struct check_options *options, const char *list, bool is_chosen,
                   struct error *err)
{
    struct strings ids = {0};
    struct outcome *outcome;
    bool ok = true;

    text_split(list, ",", &ids);
    for (size_t i = 0; ok && i < ids.count; i++) {
        ok = find_check(options, ids.items[i], &outcome, err);
        if (ok)
            outcome->is_chosen = is_chosen;
    }
    strings_free(&ids);
    return ok;
}

static bool set_only(void *own, const char *list, struct error *err)
{
    struct check_options *options = own;

    for (size_t i = 0; !options->names_checks && i < rule_count(); i++)
        options->assessment.outcomes[i].is_chosen = false;
    options->names_checks = true;
    return choose(options, list, true, err);
}

static bool set_skip(void *own, const char *list, struct error *err)
{
    return choose(own, list, false, err);
}

static bool parse_value(enum measure_unit unit, const char *text, double *value)
{
    char *end;
    int64_t whole;

    *value = strtod(text, &end);
    if (strcasecmp(text, "off") == 0)
        *value = NAN;
    else if (*end == '\0')
        return isdigit((uint8_t)text[text[0] == '.']) && isfinite(*value);
    else if (unit == MEASURE_SECONDS && units_parse_duration(text, &whole))
        *value = (double)whole / 1000;
    else if (unit == MEASURE_BYTES && units_parse_size(text, &whole))
        *value = (double)whole;
    else
        return false;
    return true;
}

static bool set_threshold(struct check_options *options, char *setting, enum severity severity,
                          struct error *err)
{
    static const char *const examples[] = {[MEASURE_COUNT] = "a number",
                                           [MEASURE_RATIO] = "a number",
                                           [MEASURE_SECONDS] = "a duration such as 90s or 12h",
                                           [MEASURE_BYTES] = "a size such as 500MiB"};
    char *equals = strchr(setting, '=');
    struct outcome *outcome;

    if (!equals)
        return error_set(err, ERROR_CONFIG, "--%s takes CHECK=VALUE, such as lag=2min",
                         severity_name(severity));

    char *id = text_trimmed(setting, (size_t)(equals - setting));
    bool ok = find_check(options, id, &outcome, err);

    free(id);
    if (!ok)
        return false;

    const struct rule *rule = outcome->rule;
    char *value = equals + 1 + strspn(equals + 1, TEXT_BLANKS);
    size_t len = strlen(value);

    if (rule->unit == MEASURE_NONE)
        return error_set(err, ERROR_CONFIG, "%s has no thresholds; --skip leaves it out", rule->id);
    /* A lower limit as the Monitoring Plugins write it. */
    if (rule->low_is_bad && len > 0 && value[len - 1] == ':')
        value[len - 1] = '\0';
    return parse_value(rule->unit, value,
                       severity == SEVERITY_WARNING ? &outcome->thresholds.warning
                                                    : &outcome->thresholds.critical) ||
           error_set(err, ERROR_CONFIG, "a threshold of %s is %s, or off", rule->id,
                     examples[rule->unit]);
}

static bool set_thresholds(void *own, const char *list, enum severity severity, struct error *err)
{
    struct strings settings = {0};
    bool ok = true;

    text_split(list, ",", &settings);
    for (size_t i = 0; ok && i < settings.count; i++)
        ok = set_threshold(own, settings.items[i], severity, err);
    strings_free(&settings);
    return ok;
}

static bool set_warning(void *own, const char *list, struct error *err)
{
    return set_thresholds(own, list, SEVERITY_WARNING, err);
}

static bool set_critical(void *own, const char *list, struct error *err)
{
    return set_thresholds(own, list, SEVERITY_CRITICAL, err);
}

/* Such a URL is often the secret itself, so no message repeats it. */
static bool set_webhook(void *own, const char *text, struct error *err)
{
    struct check_options *options = own;
    struct buf url = {0};
    bool ok = environment_expand(text, true, &url, err);

    if (ok && !text_after(buf_text(&url), "http://") && !text_after(buf_text(&url), "https://"))
        ok = error_set(err, ERROR_CONFIG, "it takes a URL that starts with https:// or http://");
    if (!ok)
        error_prefix(err, "--webhook");
    free(options->webhook);
    options->webhook = ok ? buf_take_text(&url) : NULL;
    buf_free(&url);
    return ok;
}

#define OWN(member) .offset = offsetof(struct check_options, member)

static const struct tool_option own_options[] = {
    {.name = "--list", OWN(lists)},
    {.name = "--only", .type = TOOL_CUSTOM, .set = set_only},
    {.name = "--skip", .type = TOOL_CUSTOM, .set = set_skip},
    {.name = "--warning", .letter = 'w', .type = TOOL_CUSTOM, .set = set_warning},
    {.name = "--critical", .letter = 'c', .type = TOOL_CUSTOM, .set = set_critical},
    {.name = "--timeout",
     .letter = 't',
     .type = TOOL_DURATION,
     OWN(timeout_ms),
     .min = 1,
     .max = LONGEST_TIMEOUT_MS},
    {.name = "--quiet", .letter = 'q', OWN(is_quiet)},
    {.name = "--json", OWN(json)},
    {.name = "--prometheus", OWN(prometheus)},
    {.name = "--output", .type = TOOL_TEXT, OWN(output)},
    {.name = "--webhook", .type = TOOL_CUSTOM, .set = set_webhook},
    {.name = "--memory-dir", .type = TOOL_TEXT, OWN(memory_folder)},
};

static char *name_file(const char *folder, const char *kind, struct buf *identity)
{
    char *path = xasprintf("%s/%s-%016" PRIx64 ".json", folder, kind,
                           (uint64_t)XXH64(buf_text(identity), identity->len, 0));

    buf_free(identity);
    return path;
}

/* By now the arguments hold no password. */
static void name_files(char **argv, struct check_options *options)
{
    const struct tool_options *subject = &options->subject;
    const struct server_config *server = &subject->pipeline.source.server;
    const char *home = getenv("XDG_STATE_HOME");
    char *usual = xasprintf("%s/cdclake/check", home && *home == '/' ? home : "~/.local/state");
    char *here = getcwd(NULL, 0);
    char *folder = NULL;
    struct buf identity = {0};

    if (paths_resolve(options->memory_folder ? options->memory_folder : usual, here ? here : "/",
                      &folder, &(struct error){0})) {
        buf_printf(&identity, "%s:%" PRId64 " %s", server->hostname ? server->hostname : "",
                   server->port,
                   subject->catalogs.count ? subject->catalogs.items[0].warehouse : "");
        if (subject->flink.url)
            buf_printf(&identity, " %s %s", subject->flink.url,
                       subject->flink.job ? subject->flink.job : "");
        options->memory_path = name_file(folder, "seen", &identity);
        buf_printf(&identity, "%s\n%s", here ? here : "", options->webhook ? options->webhook : "");
        while (*argv && *++argv)
            buf_printf(&identity, "\n%s", *argv);
        options->notified_path = name_file(folder, "posted", &identity);
    }
    free(folder);
    free(here);
    free(usual);
}

bool check_options_read(int argc, char **argv, struct check_options *options, struct error *err)
{
    static const struct tool_syntax syntax = {.program = "cdclake-check",
                                              .help = help,
                                              .options = own_options,
                                              .option_count = COUNT_OF(own_options)};

    *options = (struct check_options){.timeout_ms = DEFAULT_TIMEOUT_MS};
    assessment_init(&options->assessment, FOR_CHECK);

    bool ok = tool_options_read(argc, argv, &syntax, options, &options->subject, err);

    /* The list needs nothing to look at. */
    if (!ok && options->lists && text_after(err->message, "give a pipeline file"))
        return true;
    name_files(argv, options);
    if (ok && options->json && options->prometheus)
        return error_set(err, ERROR_CONFIG, "give --json or --prometheus, not both");
    return ok;
}

void check_options_free(struct check_options *options)
{
    tool_options_free(&options->subject);
    assessment_free(&options->assessment);
    free(options->webhook);
    free(options->memory_path);
    free(options->notified_path);
}
