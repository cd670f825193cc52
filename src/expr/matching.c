/* LIKE and regular expressions. PCRE2 stands in for Java's, whose syntax it shares. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/alloc.h"
#include "expr/characters.h"
#include "expr/function.h"

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
};

static void regex_free(void *compiled)
{
    struct regex *regex = compiled;

    if (regex) {
        pcre2_match_data_free(regex->match);
        pcre2_code_free(regex->code);
    }
    free(regex);
}

/* Rewrites the escapes that only Java has: \u00e9, and the Is of \p{IsHan}. */
static void translate(const char *java, struct buf *out)
{
    buf_append_text(out, "(*ANYCRLF)");
    while (*java) {
        size_t len = java[0] == '\\' && java[1] ? 2 : 1;

        if (strncmp(java, "\\u", 2) == 0 && strspn(java + 2, "0123456789abcdefABCDEF") >= 4) {
            buf_printf(out, "\\x{%.4s}", java + 2);
            len = strlen("\\u0000");
        } else if (strncasecmp(java, "\\p{Is", 5) == 0) {
            buf_append(out, java, strlen("\\p{"));
            len = strlen("\\p{Is");
        } else {
            buf_append(out, java, len);
        }
        java += len;
    }
}

static bool regex_compile(const char *text, void **compiled, struct error *err)
{
    struct buf pattern = {0};
    PCRE2_UCHAR message[200];
    PCRE2_SIZE offset;
    int code;

    if (strchr(text, '[') && strstr(strchr(text, '['), "&&["))
        return error_set(err, ERROR_CONFIG,
                         "&& in a character class is not supported; list the characters");
    translate(text, &pattern);

    pcre2_code *made = pcre2_compile(pattern.data, pattern.len, PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                                     &code, &offset, NULL);

    buf_free(&pattern);
    if (!made) {
        pcre2_get_error_message(code, message, sizeof message);
        return error_set(err, ERROR_CONFIG, "this is not a regular expression: %s",
                         (char *)message);
    }
    pcre2_jit_compile(made, PCRE2_JIT_COMPLETE);

    struct regex *regex = xmalloc(sizeof *regex);

    *regex = (struct regex){made, pcre2_match_data_create(1, NULL)};
    *compiled = regex;
    return true;
}

static const struct compiler regex_compiler = {regex_compile, regex_free};

/* IS_NULL stands for no match. */
static enum state regex_find(struct regex *regex, struct span text, size_t from)
{
    int found =
        pcre2_match(regex->code, text.data, text.len, from, PCRE2_NO_UTF_CHECK, regex->match, NULL);

    if (found == PCRE2_ERROR_JIT_STACKLIMIT)
        found = pcre2_match(regex->code, text.data, text.len, from,
                            PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT, regex->match, NULL);
    return found >= 0 ? HAS_VALUE : found == PCRE2_ERROR_NOMATCH ? IS_NULL : FAILS_EFFORT;
}

/* Flink takes the replacement as it is, with no groups. */
static enum state regexp_replace(struct node *node, size_t row, union value *out)
{
    struct span text = node_arg(node, 0, row)->text, new = node_arg(node, 2, row)->text;
    struct regex *regex = node_compiled(node, node_arg(node, 1, row)->text);
    struct buf *result = node_start_text(node);
    size_t copied = 0;

    if (!regex)
        return IS_NULL;
    for (size_t from = 0; from <= text.len && result->len <= SLICE_MAX_TEXT;) {
        enum state state = regex_find(regex, text, from);
        const PCRE2_SIZE *match = pcre2_get_ovector_pointer(regex->match);

        if (state == IS_NULL)
            break;
        if (state != HAS_VALUE)
            return state;
        buf_append(result, text.data + copied, match[0] - copied);
        buf_append(result, new.data, new.len);
        from = copied = match[1];
        if (match[0] == match[1])
            from += from < text.len ? character_size(text.data[from]) : 1;
    }
    buf_append(result, text.data + copied, text.len - copied);
    return node_end_text(node, out);
}
KERNEL(regexp_replace)

static struct node *bind_regexp_replace(struct node *node)
{
    struct field type = {.type.id = TYPE_STRING, .nullable = !node->args[1]->is_constant};

    return node_use_compiler(node, 1, &regex_compiler)
               ? node_finish(node, type, regexp_replace_rows)
               : NULL;
}

static enum state like_regex(struct node *node, size_t row, union value *out)
{
    struct regex *regex = node_compiled(node, node_arg(node, 1, row)->text);
    enum state state = regex ? regex_find(regex, node_arg(node, 0, row)->text, 0) : FAILS_ARGUMENT;

    out->whole = state == HAS_VALUE;
    return state == IS_NULL ? HAS_VALUE : state;
}
KERNEL(like_regex)

/* After a mismatch it only ever goes back to the last %. */
static bool is_like(struct span text, struct span pattern, int escape)
{
    size_t at = 0, step = 0, retry_at = 0, retry_step = 0;

    while (at < text.len || step < pattern.len) {
        int wanted = step < pattern.len ? pattern.data[step] : -1;
        bool is_escaped = step + 1 < pattern.len && wanted == escape;

        if (wanted == '%' && !is_escaped) {
            retry_step = ++step;
            retry_at = at;
        } else if (at < text.len && wanted == '_' && !is_escaped) {
            at += character_size(text.data[at]);
            step++;
        } else if (at < text.len && wanted >= 0 &&
                   pattern.data[step + is_escaped] == text.data[at]) {
            at++;
            step += 1 + is_escaped;
        } else if (retry_step > 0 && retry_at < text.len) {
            at = retry_at += character_size(text.data[retry_at]);
            step = retry_step;
        } else {
            return false;
        }
    }
    return true;
}

static enum state like(struct node *node, size_t row, union value *out)
{
    struct span escape = node->arg_count > 2 ? node_arg(node, 2, row)->text : span_of_text("\\");

    if (escape.len != 1)
        return FAILS_ARGUMENT;
    out->whole =
        is_like(node_arg(node, 0, row)->text, node_arg(node, 1, row)->text, escape.data[0]);
    return HAS_VALUE;
}
KERNEL(like)

static struct node *bind_like(struct node *node)
{
    if (!node->in_transform || node->arg_count > 2)
        return node_finish(node, plain_type(TYPE_BOOLEAN), like_rows);
    return node_use_compiler(node, 1, &regex_compiler)
               ? node_finish(node, plain_type(TYPE_BOOLEAN), like_regex_rows)
               : NULL;
}

const struct function matching_functions[] = {
    {"LIKE", "ss[s", .bind = bind_like, .syntax = SYNTAX_OPERATOR},
    {"REGEXP_REPLACE", "sss", .bind = bind_regexp_replace},
    {0},
};
