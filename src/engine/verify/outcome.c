/* What a verification found. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/units.h"
#include "engine/verify/verify.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_MISSING] = "missing",
                                        [VERDICT_EXTRA] = "extra",
                                        [VERDICT_DIFFERENT] = "different",
                                        [VERDICT_DUPLICATE] = "duplicate",
                                        [VERDICT_UNSETTLED] = "unsettled"};

    return names[verdict];
}

uint64_t differences_total(const struct differences *differences)
{
    uint64_t total = 0;

    for (size_t i = 0; i < VERDICT_COUNT; i++)
        total += differences->counts[i];
    return total;
}

uint64_t differences_certain(const struct differences *differences)
{
    return differences_total(differences) - differences->counts[VERDICT_UNSETTLED];
}

/* Such as "1 missing, 2 extra". */
static void differences_append_counts(const struct differences *differences, struct buf *out)
{
    const char *separator = "";

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (differences->counts[verdict] == 0)
            continue;
        buf_printf(out, "%s%" PRIu64 " %s", separator, differences->counts[verdict],
                   verdict_name(verdict));
        separator = ", ";
    }
}

static int compare_differences(const void *a, const void *b)
{
    const struct difference *left = a, *right = b;

    if (left->verdict != right->verdict)
        return left->verdict < right->verdict ? -1 : 1;
    return span_compare(buf_span(&left->order), buf_span(&right->order));
}

void differences_sort(struct differences *differences)
{
    if (differences->listed_count > 0)
        qsort(differences->listed, differences->listed_count, sizeof *differences->listed,
              compare_differences);
}

void differences_free(struct differences *differences)
{
    for (size_t i = 0; i < differences->listed_count; i++) {
        buf_free(&differences->listed[i].order);
        properties_free(&differences->listed[i].key);
        strings_free(&differences->listed[i].columns);
    }
    free(differences->listed);
    *differences = (struct differences){0};
}

bool verified_table_passes(const struct verified_table *table)
{
    return !table->failure && differences_total(&table->differences) == 0;
}

const char *verified_table_outcome(const struct verified_table *table)
{
    if (differences_certain(&table->differences) > 0)
        return "different";
    if (!verified_table_passes(table))
        return "unverified";
    if (table->is_dropped)
        return "dropped";
    return differences_total(&table->before_repair) > 0 ? "repaired" : "equal";
}

void verified_table_append_summary(const struct verified_table *table, struct buf *out)
{
    bool differs = differences_total(&table->differences) > 0;

    buf_printf(out, "%s: ", table->label);
    if (table->is_dropped || (table->failure && !differs)) {
        buf_append_text(out, table->failure ? "not compared" : "dropped at the source");
        return;
    }
    units_append_things(out, table->source_rows, "row");
    buf_append_text(out, ", ");
    if (differs)
        differences_append_counts(&table->differences, out);
    else
        buf_append_text(out, "equal");
    if (differences_total(&table->before_repair) > 0) {
        buf_append_text(out, " after a repair of ");
        differences_append_counts(&table->before_repair, out);
    }
}

void verification_free(struct verification *result)
{
    for (size_t i = 0; i < result->table_count; i++) {
        struct verified_table *table = &result->tables[i];

        free(table->label);
        free(table->failure);
        free(table->position);
        strings_free(&table->columns_left_out);
        strings_free(&table->columns_kept);
        differences_free(&table->differences);
        free(table->doubt);
        differences_free(&table->before_repair);
        free(table->repair_failure);
    }
    free(result->tables);
    *result = (struct verification){0};
}
