/* Holds the manual page and the examples to the option table. */
#include <glob.h>

#include "base/alloc.h"
#include "config/options.h"
#include "support/pipelines.h"

#define EXAMPLES CDCLAKE_SOURCE_DIR "/share/examples/*"

/* With "\-" as "-". */
static char *read_manual(void)
{
    struct buf source = {0}, manual = {0};

    read_project_file("man/cdclake.yaml.5", &source);
    for (const char *at = buf_text(&source); *at; at++) {
        if (at[0] != '\\' || at[1] != '-')
            buf_append_byte(&manual, *at);
    }
    buf_free(&source);
    return buf_take_text(&manual);
}

static const char *section_prefix(const char *heading)
{
    return strcmp(heading, ".SH SOURCE") == 0     ? "source."
           : strcmp(heading, ".SH SINK") == 0     ? "sink."
           : strcmp(heading, ".SH PIPELINE") == 0 ? "pipeline."
                                                  : "";
}

/* Maps each key that heads a paragraph to the first line of that paragraph. */
static void list_documented(struct properties *documented)
{
    char *manual = read_manual();
    const char *prefix = "";
    bool is_tag = false;
    size_t described = 0;

    for (char *rest = manual, *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, ".SH ", 4) == 0) {
            prefix = section_prefix(line);
        } else if (is_tag) {
            strings_adopt(&documented->keys, xasprintf("%s%s", prefix, line + strlen(".B ")));
        } else if (strcmp(line, ".TQ") != 0) {
            for (; described < documented->keys.count; described++)
                strings_add(&documented->values, line);
        }
        is_tag = strcmp(line, ".TP") == 0 || strcmp(line, ".TQ") == 0;
    }
    free(manual);
}

static void check_documented(const struct properties *documented, const struct option *option)
{
    char *name = option_name(option);
    const char *description = properties_get(documented, name);

    if (!description)
        test_fail(__FILE__, __LINE__, "%s is not in the manual", name);
    assert_int_equal(option->required, strncmp(description, "Required", 8) == 0);
    if (option->default_value || strstr(description, "Default")) {
        char *expected =
            xasprintf("Default: %s.", option->default_value ? option->default_value : "");

        assert_string_equal(description, expected);
        free(expected);
    }
    free(name);
}

static void the_manual_has_every_option_and_no_other(void **state)
{
    struct properties documented = {0};
    size_t names = option_count;

    (void)state;
    list_documented(&documented);
    for (size_t i = 0; i < option_count; i++) {
        struct option option = option_table[i];

        check_documented(&documented, &option);
        if ((option.key = option.alias)) {
            check_documented(&documented, &option);
            names++;
        }
    }
    assert_int_equal(documented.keys.count, names);
    properties_free(&documented);
}

static void the_manual_has_valid_examples(void **state)
{
    char *manual = read_manual();
    int count = 0;

    for (const char *at = manual; (at = strstr(at, ".EX\n")); count++) {
        at += strlen(".EX\n");

        const char *end = strstr(at, ".EE\n");
        char *text = xstrndup(at, end ? (size_t)(end - at) : 0);
        struct pipeline pipeline = read_pipeline(*state, text);

        assert_true(pipeline_selects(&pipeline, "shop", "orders"));
        pipeline_free(&pipeline);
        free(text);
    }
    assert_int_equal(count, 2);
    free(manual);
}

static void the_example_files_are_valid(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(glob(EXAMPLES, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct pipeline pipeline;
        struct error err;

        assert_ok(pipeline_read(&pipeline, found.gl_pathv[i], &err));
        assert_string_equal(pipeline.source.server.password, PASSWORD);
        pipeline_free(&pipeline);
    }
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_has_every_option_and_no_other),
        folder_test(the_manual_has_valid_examples),
        cmocka_unit_test(the_example_files_are_valid),
    };

    setenv("MYSQL_PWD", PASSWORD, 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
