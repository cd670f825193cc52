/* observe/export/model.h - what the files that make an exported job share. */
#ifndef CDCLAKE_OBSERVE_EXPORT_MODEL_H
#define CDCLAKE_OBSERVE_EXPORT_MODEL_H

#include "engine/shape.h"
#include "engine/transform/needs.h"
#include "observe/advice/advice.h"
#include "observe/export/export.h"

#define SECRET "${secret}"
#define USE_SQL "export with --format sql"
#define LEAVE_OUT "leave the table out with tables.exclude"

struct plan;
struct planned_table;

/* Texts of the form "why; remedy", each with the tables or columns that it is about. */
struct remarks {
    struct strings texts;
    struct strings *subjects;
};

/* One source table. */
struct export_table {
    const char *database;
    const char *name;
    const char *label;
    const struct shape *shape;
    struct recipe *recipe;   /* NULL without a transform. */
    bool has_had_zero_dates; /* In any column, at any time. */
    struct strings
        zero_dated; /* Of the columns that Flink cannot do it for, those that hold one. */

    struct destination destination;
    struct schema lake; /* Of the lake table itself, be it merged or transformed. */
    struct strings partition_terms;

    /* The source's columns that say where a row lies: its key's, and then any others. */
    struct strings pivots;
    /* An update can take a row elsewhere with no change of a primary key, and only for that does
     * Flink CDC send a delete. */
    bool moves_rows;

    struct strings declarations; /* In SQL: of the source table. */
    struct strings values;       /* The SELECT list or projection. In YAML it may be empty. */
    char *filter;
};

struct handover {
    const struct pipeline *pipeline;
    enum job_format format;
    struct advice advice;
    bool uses_tls;
    bool allows_zero_dates;
    char *time_zone;         /* That of the expressions, as Java names it. */
    struct properties start; /* Flink CDC's options for the position. */
    struct export_table *tables;
    size_t table_count;
    struct remarks obstacles;
    struct remarks differences;
};

/* remarks.c */
/* The table is NULL for the whole job, and the column for the whole table. */
void remarks_add(struct remarks *remarks, const struct export_table *table, const char *column,
                 const char *format, ...) PRINTF_LIKE(4, 5);
void remarks_log(const struct remarks *remarks);
void remarks_append_comments(const struct remarks *remarks, const char *mark, struct buf *out);
void remarks_free(struct remarks *remarks);

/* start.c */
/* Sets job->start, unless the tables cannot all go on from one position. */
MUST_CHECK bool export_find_start(struct handover *job, const struct plan *plan, struct error *err);

/* tables.c */
/* Adds the table, unless it has an obstacle that hides all else. */
MUST_CHECK bool export_add_table(struct handover *job, const struct plan *plan,
                                 const struct planned_table *planned, struct connection *connection,
                                 struct error *err);
/* For what only shows once all have been added. */
void export_compare_tables(struct handover *job);
bool export_same_destination(const struct export_table *a, const struct export_table *b);
void export_table_free(struct export_table *table);

/* columns.c */
/* The list has a comma on either side of each word. */
bool export_is_listed(const char *list, const char *word);
/* Whether Flink would give another value than the lake's for a zero date in this column. */
bool export_mistakes_zero_dates(const struct handover *job, const struct export_table *table,
                                size_t column);
/* Remarks on a source column that the job reads. */
void export_judge_column(struct handover *job, const struct export_table *table, size_t column);
/* Declares it, and gives the SQL for its value in shape->decoded, which the caller frees. `names`
 * are those of all columns. */
char *export_read_column(struct export_table *table, size_t column, const struct strings *names);
/* The SQL for a value in another type, which the caller frees. */
char *export_convert(struct handover *job, const struct export_table *table, const char *value,
                     const struct field *from, const struct field *to);

/* expressions.c: the caller frees each text. */
char *export_type_name(const struct field *type);
char *export_cast(const char *value, const struct field *type);
/* The name of a column that holds this key of the connector's metadata. It is declared once. */
char *export_metadata(struct export_table *table, const char *key);
/* Replaces the SQL for the source's fields with that for the recipe's lake fields, and sets the
 * filter. What is not needed is empty. */
void export_render_recipe(struct handover *job, struct export_table *table,
                          const struct needs *needs, struct strings *values);

/* transform_limits.c */
bool export_transform_casts_to(const struct field *type);
/* Remarks on what a YAML job's transform cannot run. */
void export_check_recipe(struct handover *job, const struct export_table *table);

/* selection.c */
/* Of the rows that the engine makes of the table, before any merging. */
const struct schema *export_made_schema(const struct export_table *table);
/* Fills in the table from its pivots on. */
void export_select(struct handover *job, struct export_table *table);

/* settings.c */
/* The options of the MySQL source but for its tables. The table is NULL in YAML. */
void export_add_source_settings(const struct handover *job, const struct export_table *table,
                                size_t source_number, struct properties *settings);
/* The sink's catalog.properties. */
void export_add_catalog_settings(const struct handover *job, struct properties *settings);
/* The comments that open a job. */
void export_append_preface(const struct handover *job, const char *mark, struct buf *out);

void export_append_sql(const struct handover *job, struct buf *out);
void export_append_yaml(const struct handover *job, struct buf *out);

#endif
