/* observe/analyze/text.h - what the parts of the readable report share. */
#ifndef CDCLAKE_OBSERVE_ANALYZE_TEXT_H
#define CDCLAKE_OBSERVE_ANALYZE_TEXT_H

#include "observe/analyze/analysis.h"
#include "observe/page.h"

/* With ~ before an estimate, or ? before a rough one. */
struct figure figure_marked(const struct chunk_forecast *forecast, uint64_t count);
struct figure figure_factor(const struct chunk_forecast *forecast);
/* A count, or "dynamic". */
struct figure figure_buckets(int32_t buckets);
/* Adds two cells: the skew, and its bar. */
void sheet_add_skew(struct sheet *sheet, const struct page *page,
                    const struct chunk_forecast *forecast);

/* Gives its table only if `with_table`. */
void print_finding(struct page *page, const struct finding *finding, bool with_table);
void print_table_detail(struct page *page, const struct analysis *analysis,
                        const struct table_facts *table);

#endif
