/* mysql/clause.h - the parts of SQL that both DDL and SHOW CREATE TABLE hold. None recurses. */
#ifndef CDCLAKE_MYSQL_CLAUSE_H
#define CDCLAKE_MYSQL_CLAUSE_H

#include "mysql/definition.h"
#include "mysql/lexer.h"

/* Puts the ASCII letters of the text in lower case, and gives it back. */
char *clause_lower(char *text);
/* Moves past one token or, at an opening bracket, past the closing one. */
void clause_skip(struct lexer *lexer);
/* At a comma, a closing bracket or the end. */
bool clause_at_item_end(const struct lexer *lexer);
/* A list of names in brackets. */
MUST_CHECK bool clause_take_names(struct lexer *lexer, struct strings *names);
/* From REFERENCES to the last action. A parent with no database is in `database`. */
MUST_CHECK bool clause_take_reference(struct lexer *lexer, const char *database,
                                      struct foreign_key *key);
/* Adds the tokens of an expression in brackets, if one comes next: words and names in lower case,
 * strings in hex. Equal lists mean equal expressions, but not the other way round. */
void clause_take_expression(struct lexer *lexer, struct strings *tokens);

#endif
