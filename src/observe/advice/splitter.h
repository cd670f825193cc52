/* observe/advice/splitter.h - the arithmetic of Flink CDC's MySqlChunkSplitter, 3.3 to 3.6.
 *
 * It asks nothing of a server: counts or estimates of rows are fed to it in key order.
 */
#ifndef CDCLAKE_OBSERVE_ADVICE_SPLITTER_H
#define CDCLAKE_OBSERVE_ADVICE_SPLITTER_H

#include "observe/advice/advice.h"
#include "observe/advice/key_value.h"

/* Chunks in key order. Starts as {0}. */
struct chunk_list {
    struct chunk_run {
        double rows; /* In each. */
        uint64_t count;
    } * runs;
    size_t run_count;
};

void chunk_list_add(struct chunk_list *list, double rows, uint64_t count);
/* Sets the forecast's count, median, largest, skew, by_size and profile. */
void chunk_list_sum_up(const struct chunk_list *list, struct chunk_forecast *forecast);
void chunk_list_free(struct chunk_list *list);

/* Sets the path and the factor from the forecast's settings and what Flink CDC reads first. The
 * ends have no text if the table is empty. Gives a chunk's width on the even path, in key units. */
uint128 splitter_choose_path(const struct source_column *key, const struct key_value *min,
                             const struct key_value *max, uint64_t status_rows,
                             struct chunk_forecast *forecast);

/* Cuts keys into stretches of one width. Set the first two members. */
struct even_walk {
    struct chunk_list *chunks;
    uint128 step;
    uint128 open_index;
    double open_rows;
};

/* Rows that lie evenly from `first` to `last`, both counted in units from the least key. */
void even_walk_add(struct even_walk *walk, uint128 first, uint128 last, double rows);
void even_walk_end(struct even_walk *walk);

/* Ends each chunk before the key value that holds its chunk_size-th row. Set the first two. */
struct uneven_walk {
    struct chunk_list *chunks;
    double chunk_size;
    double open_rows;
    bool has_stopped;
    bool stopped_early; /* Rows were added after the value that stopped it. */
};

/* Adds `count` key values of so many rows each. They `stop` the splitter, should it land on one, if
 * Java takes them for no less than the greatest key; that one always does. */
void uneven_walk_add(struct uneven_walk *walk, double rows, uint64_t count, bool stop);
void uneven_walk_end(struct uneven_walk *walk);
bool splitter_stops_at(const struct source_column *key, const char *text,
                       const struct key_value *max);

#endif
