/* mysql/ddl/syntax.h - CREATE TABLE and ALTER TABLE as they were written.
 *
 * The server has accepted each statement, so parsers check only what they need. One that gives
 * false has not understood, and leaves what it filled for ddl_detail_free.
 */
#ifndef CDCLAKE_MYSQL_DDL_SYNTAX_H
#define CDCLAKE_MYSQL_DDL_SYNTAX_H

#include "mysql/clause.h"
#include "mysql/ddl/dialect.h"

/* All are above what any server allows. */
#define MAX_CLAUSES (3 * MAX_COLUMNS)
#define MAX_INDEXES 512
#define MAX_INDEX_PARTS 64
#define MAX_LABELS 65535
#define MAX_NAME_BYTES 256

enum literal_kind {
    LITERAL_ABSENT,
    LITERAL_NULL,
    LITERAL_NUMBER,
    LITERAL_TEXT,   /* In UTF-8. */
    LITERAL_BYTES,  /* In no character set. */
    LITERAL_BITS,   /* Bytes that also stand for a number. */
    LITERAL_MOMENT, /* Such as DATE '2024-02-29'. */
    LITERAL_NOW,
    LITERAL_UNKNOWN,
};

struct literal {
    enum literal_kind kind;
    struct buf text;
    bool has_digits;
    unsigned digits;    /* Of a second, for LITERAL_NOW. */
    bool was_converted; /* The client sent other bytes for this text. */
    bool is_expression; /* It is in brackets. */
};

struct type_spec {
    enum column_kind kind;
    const char *name; /* As the server prints it; NULL where the character set decides. */
    uint8_t size;
    bool has_length;
    bool has_scale;
    uint64_t length;
    uint64_t scale;
    bool is_unsigned;
    bool is_zerofill;
    bool is_compressed;
    struct text_spec text;
    struct literal *labels;
    size_t label_count;
};

enum nullability {
    NULL_UNSAID,
    NULL_ALLOWED,
    NULL_REFUSED,
};

struct column_spec {
    char *name;
    char *old_name; /* NULL for an added column. */
    bool only_renames;
    bool is_conditional; /* IF EXISTS or IF NOT EXISTS. */
    struct type_spec type;
    enum nullability nullability;
    struct literal initial; /* Its default. */
    bool updates_to_now;
    bool auto_increment;
    enum generation generation;
    struct strings expression;
    bool is_first;
    char *after;
};

struct part_spec {
    char *column; /* NULL for an expression. */
    uint32_t prefix_length;
    bool descending;
};

struct index_spec {
    char *name; /* NULL leaves it to the server. */
    bool unique;
    bool is_conditional;
    enum index_kind kind;
    bool names_algorithm;
    struct part_spec *parts;
    size_t part_count;
    /* For a FOREIGN KEY, whose index the server makes only if no other will do. */
    bool is_foreign;
    struct foreign_key foreign;
};

enum drop_kind {
    DROP_COLUMN,
    DROP_INDEX,
    DROP_FOREIGN_KEY,
    DROP_CONSTRAINT,
};

struct drop_spec {
    enum drop_kind kind;
    char *name;
    bool is_conditional;
};

struct ddl_detail {
    struct query_session session;
    uint32_t timestamp;
    struct column_spec *columns;
    size_t column_count;
    struct index_spec *indexes;
    size_t index_count;
    struct drop_spec *drops;
    size_t drop_count;
    struct strings old_index_names; /* RENAME INDEX, with the new name at the same place. */
    struct strings new_index_names;
    struct strings new_defaults; /* The columns of ALTER COLUMN. */
    struct text_spec text;       /* The table's default. */
    struct text_spec conversion; /* CONVERT TO CHARACTER SET. */
    char *engine;
    char *row_format;
    bool has_block_size;
    const char *rows_changed_by;
    bool repairs;
    bool does_more; /* Something that leaves the definition alone, and that is not instant. */
};

/* What an ALTER does to a second table. */
enum side_effect {
    SIDE_NONE,
    SIDE_EXCHANGED,
    SIDE_CREATED,
    SIDE_DROPPED,
};

struct parser {
    struct lexer lexer;
    struct dialect *dialect;
    const char *database; /* That of the table. */
    struct ddl_detail *detail;
    bool was_converted; /* The client's character set was not UTF-8. */
    bool garbles_text;  /* Strings reached the server changed, unless they are ASCII. */
    struct table_name new_name;
    enum side_effect side_effect;
    struct table_name side_table;
};

static inline bool parser_has_mode(const struct parser *parser, uint64_t mode)
{
    return parser->lexer.query->session.sql_mode & mode;
}

/* Where it must, points the query at its text in UTF-8, which `converted` then holds. */
MUST_CHECK bool parser_decode(struct parser *parser, struct query *query, struct buf *converted,
                              struct error *err);

/* Accepts NULL. */
bool is_usable_name(const char *name);
/* Each of these three frees what its target held. */
MUST_CHECK bool parse_name(struct parser *parser, char **name);
/* A name or a string, in lower case. */
MUST_CHECK bool parse_word(struct parser *parser, char **word);
/* A table with no database is in `database`, or in the session's if that is NULL. */
MUST_CHECK bool parse_table_name(struct parser *parser, const char *database,
                                 struct table_name *table);
MUST_CHECK bool parse_count(struct parser *parser, uint64_t *count);
/* Moves past what is in brackets, if they come next. */
bool skip_brackets(struct parser *parser);
/* Moves past the value of an option, and the equals sign before it. */
bool skip_value(struct parser *parser);
/* Moves past NAME = value, which is how MariaDB's engines take options of their own. */
bool skip_engine_option(struct parser *parser);
/* Moves past one operand. What is not a constant is LITERAL_UNKNOWN. */
MUST_CHECK bool parse_literal(struct parser *parser, struct literal *literal);

MUST_CHECK bool parse_type(struct parser *parser, struct type_spec *type);
/* Moves past one attribute of a type, if one comes next. */
bool parse_type_attribute(struct parser *parser, struct type_spec *type);
/* From the type on, for a column that has its name. */
MUST_CHECK bool parse_column(struct parser *parser, struct column_spec *column);

bool at_constraint(const struct parser *parser);
/* An index, a foreign key or a check. */
MUST_CHECK bool parse_constraint(struct parser *parser);
/* Adds an index on one column, which its definition asks for. */
struct index_spec *add_column_index(struct parser *parser, const struct column_spec *column);
/* From REFERENCES on, for an index that has its parts. */
MUST_CHECK bool parse_reference(struct parser *parser, struct index_spec *index);
/* Moves past UNIQUE or the like, and gives whether KEY or INDEX came after it. */
bool parse_index_kind(struct parser *parser, struct index_spec *index);
void parse_index_options(struct parser *parser, struct index_spec *index);
/* The list of parts, and the options after it. */
MUST_CHECK bool parse_index_parts(struct parser *parser, struct index_spec *index);

/* Moves past one CHARACTER SET or COLLATE option of a table or database, if one comes next. */
bool parse_text_option(struct parser *parser, struct text_spec *text);
/* Both take all that follows the table's name. */
MUST_CHECK bool parse_create_table(struct parser *parser);
MUST_CHECK bool parse_alter_table(struct parser *parser);
/* Moves past WAIT n or NOWAIT. */
void skip_wait(struct parser *parser);

void ddl_detail_free(struct ddl_detail *detail);

#endif
