/* What pt-online-schema-change and gh-ost would do to the job. */
#include "base/alloc.h"
#include "engine/evolve/shadow_names.h"
#include "observe/advice/written.h"
#include "observe/job/keys.h"
#include "observe/review/flink_patterns.h"
#include "observe/review/review.h"

#define PARSING_KEY "scan.parse.online.schema.changes.enabled"
#define SHADOW_ENDINGS "_(gho|ghc|ghk|del|new|old)"

/* One that a tool is filling, or has left behind, for a table of the flow or within its pattern. */
static const struct left_table *find_leftover(const struct facts *facts, const struct flow *flow,
                                              bool must_be_read)
{
    for (size_t i = 0; i < facts->advice->leftover_count; i++) {
        const struct left_table *left = &facts->advice->leftovers[i];

        if (!must_be_read && flow_reads(flow, left->database, left->original))
            return left;
        if (must_be_read && flow_reads(flow, left->database, left->name) &&
            pipeline_selects(facts->pipeline, left->database, left->name) &&
            shadow_name_is_hidden(facts->pipeline, left->database, left->name))
            return left;
    }
    return NULL;
}

static void judge_parsing(struct judge *judge, const struct facts *facts)
{
    bool was_told = false;

    if (!review_applies(judge, facts))
        return;
    for (size_t i = 0; i < flow_count(facts->pipeline); i++) {
        struct flow flow = flow_at(facts->pipeline, i);

        if (review_only_loads(&flow) || written_says(&flow.options, "source." PARSING_KEY, "true"))
            continue;

        const struct left_table *left = find_leftover(facts, &flow, false);

        if (left)
            judge_find(judge, SEVERITY_WARNING,
                       xasprintf("%s.%s shows that %s is used here, and the job will miss the "
                                 "column changes that it makes",
                                 left->database, left->name,
                                 shadow_tool_name(shadow_name_tool(left->name))),
                       review_source_fix(facts, &flow, PARSING_KEY, "true"));
        else if (!was_told)
            judge_find(judge, SEVERITY_NOTE,
                       xstrdup("the job will miss column changes that pt-online-schema-change or "
                               "gh-ost make"),
                       review_source_fix(facts, &(struct flow){0}, PARSING_KEY, "true"));
        was_told |= !left;
    }
}

/* The name of a copy that the flow would take in, or NULL. The caller frees it. */
static char *imagine_shadow(const struct facts *facts, const struct flow *flow)
{
    static const char *const endings[] = {"gho", "new"};

    for (size_t i = 0; !flow->table && i < facts->table_count * COUNT_OF(endings); i++) {
        const struct table_facts *table = &facts->tables[i / COUNT_OF(endings)];
        char *name = xasprintf("_%s_%s", table->name, endings[i % COUNT_OF(endings)]);
        char *label = flow_reads(flow, table->database, name) &&
                              pipeline_selects(facts->pipeline, table->database, name)
                          ? xasprintf("%s.%s", table->database, name)
                          : NULL;

        free(name);
        if (label)
            return label;
    }
    return NULL;
}

static char *exclude_shadows(const struct facts *facts, const struct flow *flow)
{
    const char *key = flow->name ? "source.table-name" : "source.tables.exclude";
    char *written = written_text(written_find(&flow->options, key));
    struct buf value = {0};

    if (flow->name) {
        buf_printf(&value, "(?!_.*" SHADOW_ENDINGS "$)%s", written);
    } else {
        review_respell_patterns(written ? written : "", &value);
        buf_printf(&value, "%s\\.*._\\.*" SHADOW_ENDINGS, value.len > 0 ? ", " : "");
    }

    char *fix = review_source_fix(facts, flow, key + strlen("source."), buf_text(&value));

    buf_free(&value);
    free(written);
    return fix;
}

static void judge_shadows(struct judge *judge, const struct facts *facts)
{
    if (!review_applies(judge, facts))
        return;
    for (size_t i = 0; i < flow_count(facts->pipeline); i++) {
        struct flow flow = flow_at(facts->pipeline, i);
        const struct left_table *left = find_leftover(facts, &flow, true);
        char *imagined = left || review_only_loads(&flow) ? NULL : imagine_shadow(facts, &flow);
        /* Otherwise a pipeline's list of tables is fixed when it is submitted. */
        bool takes_new_tables =
            flow.name || written_says(&flow.options, "source." BINLOG_NEW_TABLES_KEY, "true");

        if (left)
            judge_find(judge, SEVERITY_WARNING,
                       xasprintf("the job's pattern takes in %s.%s, a work table of %s",
                                 left->database, left->name,
                                 shadow_tool_name(shadow_name_tool(left->name))),
                       exclude_shadows(facts, &flow));
        else if (imagined)
            judge_find(judge, takes_new_tables ? SEVERITY_WARNING : SEVERITY_NOTE,
                       xasprintf("the job's pattern would take in an online schema change's copy, "
                                 "such as %s, %s",
                                 imagined,
                                 takes_new_tables ? "and write its rows to the lake"
                                                  : "if one exists when the job is submitted"),
                       exclude_shadows(facts, &flow));
        free(imagined);
    }
}

static const struct rule rules[] = {
    {.id = "job-online-ddl",
     .title = "online schema changes that Flink CDC would miss",
     REVIEW_RULE,
     .judge = judge_parsing},
    {.id = "job-shadow-tables",
     .title = "patterns that take in the copies of online schema changes",
     REVIEW_RULE,
     .judge = judge_shadows},
};

const struct rule_set review_schema_rules = {rules, COUNT_OF(rules)};
