/* A column's type, under any of its names. */
#include "base/alloc.h"
#include "mysql/ddl/syntax.h"

#define FLOAT_BITS 24

enum trait {
    IS_BINARY = 1,
    IS_NATIONAL = 2,
    IS_BOOLEAN = 4,
};

/* A name comes before those that it starts with. */
static const struct type_name {
    const char *words;
    enum column_kind kind;
    const char *printed;
    uint8_t size;
    enum trait trait;
} type_names[] = {
#define INTEGER(words, printed, size)                                                              \
    {                                                                                              \
        words, COLUMN_INTEGER, printed, size, 0                                                    \
    }
#define PLAIN(words, kind, printed)                                                                \
    {                                                                                              \
        words, kind, printed, 0, 0                                                                 \
    }
#define STRING(words, kind, size, trait)                                                           \
    {                                                                                              \
        words, kind, NULL, size, trait                                                             \
    }
    INTEGER("INT", "int", 4),
    INTEGER("INTEGER", "int", 4),
    INTEGER("INT4", "int", 4),
    INTEGER("BIGINT", "bigint", 8),
    INTEGER("INT8", "bigint", 8),
    INTEGER("TINYINT", "tinyint", 1),
    INTEGER("INT1", "tinyint", 1),
    INTEGER("SMALLINT", "smallint", 2),
    INTEGER("INT2", "smallint", 2),
    INTEGER("MEDIUMINT", "mediumint", 3),
    INTEGER("MIDDLEINT", "mediumint", 3),
    INTEGER("INT3", "mediumint", 3),
    {"BOOL", COLUMN_INTEGER, "tinyint", 1, IS_BOOLEAN},
    {"BOOLEAN", COLUMN_INTEGER, "tinyint", 1, IS_BOOLEAN},
    PLAIN("DECIMAL", COLUMN_DECIMAL, "decimal"),
    PLAIN("DEC", COLUMN_DECIMAL, "decimal"),
    PLAIN("NUMERIC", COLUMN_DECIMAL, "decimal"),
    PLAIN("FIXED", COLUMN_DECIMAL, "decimal"),
    PLAIN("FLOAT", COLUMN_FLOAT, "float"),
    PLAIN("FLOAT4", COLUMN_FLOAT, "float"),
    PLAIN("DOUBLE PRECISION", COLUMN_DOUBLE, "double"),
    PLAIN("DOUBLE", COLUMN_DOUBLE, "double"),
    PLAIN("FLOAT8 PRECISION", COLUMN_DOUBLE, "double"),
    PLAIN("FLOAT8", COLUMN_DOUBLE, "double"),
    PLAIN("BIT", COLUMN_BIT, "bit"),
    PLAIN("YEAR", COLUMN_YEAR, "year"),
    PLAIN("SQL_TSI_YEAR", COLUMN_YEAR, "year"),
    PLAIN("DATE", COLUMN_DATE, "date"),
    PLAIN("TIME", COLUMN_TIME, "time"),
    PLAIN("DATETIME", COLUMN_DATETIME, "datetime"),
    PLAIN("TIMESTAMP", COLUMN_TIMESTAMP, "timestamp"),
    STRING("VARCHAR", COLUMN_VARCHAR, 0, 0),
    STRING("VARCHAR2", COLUMN_VARCHAR, 0, 0),
    STRING("VARCHARACTER", COLUMN_VARCHAR, 0, 0),
    STRING("CHAR VARYING", COLUMN_VARCHAR, 0, 0),
    STRING("CHARACTER VARYING", COLUMN_VARCHAR, 0, 0),
    STRING("CHAR", COLUMN_CHAR, 0, 0),
    STRING("CHARACTER", COLUMN_CHAR, 0, 0),
    STRING("NVARCHAR", COLUMN_VARCHAR, 0, IS_NATIONAL),
    STRING("NCHAR VARCHAR", COLUMN_VARCHAR, 0, IS_NATIONAL),
    STRING("NCHAR VARCHARACTER", COLUMN_VARCHAR, 0, IS_NATIONAL),
    STRING("NCHAR VARYING", COLUMN_VARCHAR, 0, IS_NATIONAL),
    STRING("NCHAR", COLUMN_CHAR, 0, IS_NATIONAL),
    STRING("BINARY", COLUMN_CHAR, 0, IS_BINARY),
    STRING("VARBINARY", COLUMN_VARCHAR, 0, IS_BINARY),
    STRING("RAW", COLUMN_VARCHAR, 0, IS_BINARY),
    STRING("TINYTEXT", COLUMN_BLOB, 1, 0),
    STRING("TEXT", COLUMN_BLOB, 2, 0),
    STRING("MEDIUMTEXT", COLUMN_BLOB, 3, 0),
    STRING("LONGTEXT", COLUMN_BLOB, 4, 0),
    STRING("CLOB", COLUMN_BLOB, 4, 0),
    STRING("TINYBLOB", COLUMN_BLOB, 1, IS_BINARY),
    STRING("BLOB", COLUMN_BLOB, 2, IS_BINARY),
    STRING("MEDIUMBLOB", COLUMN_BLOB, 3, IS_BINARY),
    STRING("LONGBLOB", COLUMN_BLOB, 4, IS_BINARY),
    STRING("LONG VARBINARY", COLUMN_BLOB, 3, IS_BINARY),
    STRING("LONG VARCHAR", COLUMN_BLOB, 3, 0),
    STRING("LONG VARCHARACTER", COLUMN_BLOB, 3, 0),
    STRING("LONG CHAR VARYING", COLUMN_BLOB, 3, 0),
    STRING("LONG CHARACTER VARYING", COLUMN_BLOB, 3, 0),
    STRING("LONG", COLUMN_BLOB, 3, 0),
    PLAIN("ENUM", COLUMN_ENUM, "enum"),
    PLAIN("SET", COLUMN_SET, "set"),
    PLAIN("JSON", COLUMN_JSON, "json"),
    PLAIN("GEOMETRY", COLUMN_GEOMETRY, "geometry"),
    PLAIN("POINT", COLUMN_GEOMETRY, "point"),
    PLAIN("LINESTRING", COLUMN_GEOMETRY, "linestring"),
    PLAIN("POLYGON", COLUMN_GEOMETRY, "polygon"),
    PLAIN("MULTIPOINT", COLUMN_GEOMETRY, "multipoint"),
    PLAIN("MULTILINESTRING", COLUMN_GEOMETRY, "multilinestring"),
    PLAIN("MULTIPOLYGON", COLUMN_GEOMETRY, "multipolygon"),
    PLAIN("GEOMETRYCOLLECTION", COLUMN_GEOMETRY, "geometrycollection"),
    PLAIN("GEOMCOLLECTION", COLUMN_GEOMETRY, "geometrycollection"),
    PLAIN("VECTOR", COLUMN_VECTOR, "vector"),
    PLAIN("UUID", COLUMN_UUID, "uuid"),
    PLAIN("INET4", COLUMN_INET, "inet4"),
    PLAIN("INET6", COLUMN_INET, "inet6"),
};

static void set_charset(struct type_spec *type, const char *charset)
{
    free(type->text.charset);
    type->text.charset = xstrdup(charset);
}

static void become(struct type_spec *type, enum column_kind kind, const char *name)
{
    type->kind = kind;
    type->name = name;
}

static bool take_listed_name(struct lexer *lexer, struct type_spec *type)
{
    bool is_national = lexer_accept(lexer, "NATIONAL");

    for (const struct type_name *known = type_names; known < type_names + COUNT_OF(type_names);
         known++) {
        if (!lexer_accept(lexer, known->words))
            continue;
        become(type, known->kind, known->printed);
        type->size = known->size;
        type->has_length = known->trait == IS_BOOLEAN;
        type->length = type->has_length;
        if (known->trait == IS_BINARY)
            set_charset(type, "binary");
        else if (is_national || known->trait == IS_NATIONAL)
            set_charset(type, "utf8mb3");
        return true;
    }
    return false;
}

static bool take_name(struct parser *parser, struct type_spec *type)
{
    struct lexer *lexer = &parser->lexer;
    bool is_mariadb = dialect_is_mariadb(parser->dialect);
    bool is_oracle = is_mariadb && parser_has_mode(parser, MODE_ORACLE);
    bool is_maxdb = parser_has_mode(parser, MODE_MAXDB), widens_dates = is_oracle;

    if (lexer_at(lexer, "mariadb_schema") || lexer_at(lexer, "oracle_schema") ||
        lexer_at(lexer, "maxdb_schema")) {
        widens_dates = lexer_at(lexer, "oracle_schema");
        is_maxdb = lexer_at(lexer, "maxdb_schema");
        lexer_advance(lexer);
        lexer_accept(lexer, ".");
    }

    bool is_blob = lexer_at(lexer, "BLOB");

    if (lexer_accept(lexer, "REAL")) {
        bool is_float = parser_has_mode(parser, MODE_REAL_AS_FLOAT);

        become(type, is_float ? COLUMN_FLOAT : COLUMN_DOUBLE, is_float ? "float" : "double");
    } else if (lexer_accept(lexer, "NUMBER")) {
        bool is_exact = lexer_at(lexer, "(");

        become(type, is_exact ? COLUMN_DECIMAL : COLUMN_DOUBLE, is_exact ? "decimal" : "double");
    } else if (!take_listed_name(lexer, type)) {
        return false;
    }
    if ((type->kind == COLUMN_DATE && widens_dates) || (type->kind == COLUMN_TIMESTAMP && is_maxdb))
        become(type, COLUMN_DATETIME, "datetime");
    if (is_blob && is_oracle && !lexer_at(lexer, "("))
        type->size = 4;
    if (type->kind == COLUMN_JSON && is_mariadb) {
        become(type, COLUMN_BLOB, NULL);
        type->size = 4;
        type->text.has_binary_order = true;
        set_charset(type, "utf8mb4");
    }
    return true;
}

static bool take_labels(struct parser *parser, struct type_spec *type)
{
    do {
        struct literal *label = ARRAY_PUSH(type->labels, type->label_count);

        if (type->label_count > MAX_LABELS || !parse_literal(parser, label))
            return false;
    } while (lexer_accept(&parser->lexer, ","));
    return true;
}

static bool take_lengths(struct parser *parser, struct type_spec *type)
{
    type->has_length = true;
    if (!parse_count(parser, &type->length))
        return false;
    type->has_scale = lexer_accept(&parser->lexer, ",");
    if (type->has_scale)
        return parse_count(parser, &type->scale);
    if (type->kind == COLUMN_FLOAT && type->length > FLOAT_BITS)
        become(type, COLUMN_DOUBLE, "double");
    return true;
}

bool parse_type(struct parser *parser, struct type_spec *type)
{
    if (!take_name(parser, type))
        return false;

    bool has_labels = type->kind == COLUMN_ENUM || type->kind == COLUMN_SET;

    if (!lexer_accept(&parser->lexer, "("))
        return !has_labels;
    return (has_labels ? take_labels(parser, type) : take_lengths(parser, type)) &&
           lexer_accept(&parser->lexer, ")");
}

bool parse_type_attribute(struct parser *parser, struct type_spec *type)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer_accept(lexer, "UNSIGNED")) {
        type->is_unsigned = true;
    } else if (lexer_accept(lexer, "ZEROFILL")) {
        type->is_unsigned = type->is_zerofill = true;
    } else if (lexer_accept(lexer, "BINARY")) {
        type->text.has_binary_order = true;
    } else if (lexer_accept(lexer, "ASCII")) {
        set_charset(type, "latin1");
    } else if (lexer_accept(lexer, "UNICODE")) {
        set_charset(type, "ucs2");
    } else if (lexer_accept(lexer, "BYTE")) {
        set_charset(type, "binary");
    } else if (lexer_accept(lexer, "COMPRESSED")) {
        type->is_compressed = true;
        return !lexer_at(lexer, "=") || skip_value(parser);
    } else {
        return lexer_accept(lexer, "SIGNED") ||
               (!lexer_at(lexer, "DEFAULT") && parse_text_option(parser, &type->text));
    }
    return true;
}
