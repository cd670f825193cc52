/* Rows that are carried over to a new key come in no order, so a load of them makes a file of each
 * row group, and all of those overlap. Readers would have to open them all at once.
 */
#include "base/alloc.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/inputs.h"

#define READING_BYTES (16 * MIB)

static bool merge_stretch(const struct paimon_sink *sink, const struct paimon_input *inputs,
                          size_t count, struct paimon_entries *merged, struct error *err)
{
    const struct paimon_layout *layout = &sink->feed->layout;
    struct paimon_destination to = paimon_feed_destination(
        sink->feed, buf_span(&inputs->entry.partition), inputs->entry.bucket);
    struct paimon_writer writer;
    struct paimon_merging merging = {.layout = layout,
                                     .spill_folder = sink->lake->options.spill_folder,
                                     .memory_bytes = READING_BYTES,
                                     .batch_bytes = PAIMON_ROW_GROUP_BYTES,
                                     .control = &(struct task_control){0}};

    to.target_bytes = (uint64_t)layout->schema->options.target_file_bytes;
    paimon_writer_init(&writer, layout, to);

    bool ok = paimon_inputs_rewrite(inputs, count, merging, &writer, merged, err);

    paimon_writer_free(&writer);
    return ok;
}

bool paimon_merge_carried_files(const struct paimon_sink *sink, struct paimon_entries *files,
                                struct error *err)
{
    const struct paimon_layout *layout = &sink->feed->layout;
    struct paimon_inputs inputs = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < files->count; i++)
        ok = paimon_inputs_add_entry(&inputs, &files->items[i], layout->schema, err);
    if (!ok) {
        paimon_inputs_free(&inputs);
        return false;
    }
    paimon_inputs_sort(&inputs);
    paimon_entries_free(files);
    for (size_t first = 0, count; first < inputs.count; first += count) {
        const struct paimon_input *stretch = &inputs.items[first];

        count = paimon_count_overlapping(stretch, inputs.count - first);
        if (count == 1) {
            paimon_entries_add_copy(files, &stretch->entry);
            continue;
        }
        ok = ok && merge_stretch(sink, stretch, count, files, err);
        for (size_t i = 0; i < count; i++)
            paimon_entry_discard(layout, &stretch[i].entry);
    }
    paimon_inputs_free(&inputs);
    return ok;
}
