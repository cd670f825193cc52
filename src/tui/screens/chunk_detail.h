/* tui/screens/chunk_detail.h - one table's key, and the chunks that it gives. */
#ifndef CDCLAKE_TUI_SCREENS_CHUNK_DETAIL_H
#define CDCLAKE_TUI_SCREENS_CHUNK_DETAIL_H

#include "tui/screens/shared.h"

#define CHUNK_DETAIL_LEAST_HEIGHT 13

/* NULL unless Flink CDC's chunks could be predicted. */
const struct chunk_forecast *forecast_of(const struct grid_row *row);
void draw_key_density(struct area area, const struct grid_row *row);
void open_chunks(const struct scene *scene, const struct grid_row *row, struct area area);

#endif
