#include "observe/findings.h"

#include "base/alloc.h"
#include "base/json_text.h"
#include "base/utf8.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {[SEVERITY_OK] = "ok",
                                        [SEVERITY_NOTE] = "info",
                                        [SEVERITY_UNKNOWN] = "unknown",
                                        [SEVERITY_WARNING] = "warning",
                                        [SEVERITY_CRITICAL] = "critical"};

    return names[severity];
}

void findings_add(struct findings *findings, const char *id, enum severity severity,
                  const char *table, char *evidence, char *fix)
{
    struct finding *finding = ARRAY_PUSH(findings->items, findings->count);

    finding->id = id;
    finding->severity = severity;
    finding->table = table ? xstrdup(table) : NULL;
    finding->evidence = evidence;
    finding->fix = fix;
}

void findings_add_message(struct findings *findings, const char *id, enum severity severity,
                          const char *table, const char *message)
{
    const char *split = severity == SEVERITY_NOTE ? NULL : strstr(message, "; ");

    findings_add(findings, id, severity, table,
                 split ? xstrndup(message, (size_t)(split - message)) : xstrdup(message),
                 split ? xstrdup(split + 2) : NULL);
}

void findings_sort(struct findings *findings)
{
    struct findings sorted = {0};

    for (enum severity severity = SEVERITY_CRITICAL; severity > SEVERITY_OK; severity--) {
        for (size_t i = 0; i < findings->count; i++) {
            if (findings->items[i].severity == severity)
                *ARRAY_PUSH(sorted.items, sorted.count) = findings->items[i];
        }
    }
    free(findings->items);
    *findings = sorted;
}

enum severity findings_worst(const struct findings *findings)
{
    enum severity worst = SEVERITY_OK;

    for (size_t i = 0; i < findings->count; i++)
        worst = MAX(worst, findings->items[i].severity);
    return worst;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].table);
        free(findings->items[i].evidence);
        free(findings->items[i].fix);
    }
    free(findings->items);
    *findings = (struct findings){0};
}

static void append_part(struct buf *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    buf_append_text(out, before);
    utf8_append_printable(out, span_of_text(text));
    buf_append_text(out, after);
}

void findings_append_text(const struct findings *findings, struct buf *out)
{
    for (enum severity severity = SEVERITY_CRITICAL; severity > SEVERITY_OK; severity--) {
        for (size_t i = 0; i < findings->count; i++) {
            const struct finding *finding = &findings->items[i];

            if (finding->severity != severity)
                continue;
            buf_printf(out, "%s: ", severity_name(severity));
            append_part(out, "", finding->table, ": ");
            append_part(out, "", finding->evidence, "\n");
            append_part(out, "  fix: ", finding->fix, "\n");
        }
    }
}

json_t *findings_to_json(const struct findings *findings)
{
    json_t *list = json_array();

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        json_array_append_new(list, json_pack("{s:s, s:s, s:o?, s:o, s:o?}", "id", finding->id,
                                              "severity", severity_name(finding->severity), "table",
                                              json_of_text(finding->table), "evidence",
                                              json_of_text(finding->evidence), "fix",
                                              json_of_text(finding->fix)));
    }
    return list;
}
