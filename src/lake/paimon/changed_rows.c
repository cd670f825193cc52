#include "lake/paimon/changed_rows.h"

#include "base/alloc.h"
#include "row/merge.h"

const struct batch *paimon_group_fill(struct paimon_group *group,
                                      const struct paimon_layout *layout,
                                      const struct paimon_rows *rows, struct row_range part)
{
    const uint32_t *numbers = rows->numbers + part.first;
    int32_t *kinds = (void *)buf_reserve(&group->kinds, part.count * sizeof *kinds);
    int64_t *sequences = (void *)buf_reserve(&group->sequences, part.count * sizeof *sequences);

    for (size_t i = 0; i < part.count; i++) {
        kinds[i] = rows->kinds                            ? (int32_t)rows->kinds[numbers[i]]
                   : numbers[i] < rows->slice.added.count ? ROW_INSERT
                                                          : ROW_DELETE;
        sequences[i] = rows->sequence;
    }
    if (!group->columns.schema)
        batch_init(&group->columns, &layout->schema->columns);
    batch_truncate(&group->columns, 0);
    changes_gather(&group->columns, rows->changes, &rows->slice, numbers, part.count);
    free(group->view.columns);
    paimon_layout_view(layout, &group->columns, sequences, kinds, &group->view);
    return &group->view;
}

void paimon_group_free(struct paimon_group *group)
{
    batch_free(&group->columns);
    buf_free(&group->kinds);
    buf_free(&group->sequences);
    free(group->view.columns);
}
