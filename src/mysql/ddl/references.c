/* Foreign keys: those that a statement adds and drops, and those whose names it changes. */
#include "base/alloc.h"
#include "mysql/ddl/edit.h"

#define GENERATED_MARK "_ibfk_"

static void replace(char **name, const char *value)
{
    char *copy = xstrdup(value);

    free(*name);
    *name = copy;
}

/* What follows "<table>_ibfk_" in the key's name, or else NULL. */
static const char *generated_ending(const struct foreign_key *key, const char *table)
{
    size_t len = strlen(table);

    if (strncmp(key->name, table, len) != 0 ||
        strncmp(key->name + len, GENERATED_MARK, strlen(GENERATED_MARK)) != 0)
        return NULL;
    return key->name + len + strlen(GENERATED_MARK);
}

static unsigned long last_generated_number(const struct dialect *dialect,
                                           const struct table_definition *table)
{
    unsigned long last = 0;

    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        const char *ending =
            dialect_since(dialect, NEVER, 120100) ? key->name : generated_ending(key, table->name);

        if (ending && *ending != '0' && ending[strspn(ending, "0123456789")] == '\0')
            last = MAX(last, strtoul(ending, NULL, 10));
    }
    return last;
}

bool edit_had_foreign_key(const struct edit *edit, const char *name)
{
    for (size_t i = 0; i < edit->before->foreign_key_count; i++) {
        if (definition_same_name(edit->before->foreign_keys[i].name, name))
            return true;
    }
    return false;
}

bool edit_skips_foreign_key(const struct edit *edit, const struct index_spec *spec)
{
    const char *name = spec->foreign.name;

    if (!spec->is_conditional || !name)
        return false;
    for (const struct index_spec *earlier = edit->detail->indexes; earlier < spec; earlier++) {
        if (earlier->foreign.name && definition_same_name(earlier->foreign.name, name))
            return true;
    }
    return edit_had_foreign_key(edit, name);
}

static bool rename_columns(const struct ddl_detail *detail, struct strings *names)
{
    bool is_changed = false;

    for (size_t i = 0; i < names->count; i++) {
        for (size_t j = 0; j < detail->column_count; j++) {
            const struct column_spec *spec = &detail->columns[j];

            if (spec->old_name && definition_same_name(spec->old_name, names->items[i])) {
                is_changed |= strcmp(names->items[i], spec->name) != 0;
                replace(&names->items[i], spec->name);
                break;
            }
        }
    }
    return is_changed;
}

/* Names may be written in any case, and are kept as their columns have them. */
static bool spell_columns(struct edit *edit, struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        size_t column = definition_find(edit->after, names->items[i]);

        if (column == edit->after->column_count)
            return edit_fail(edit, "the column %s of a foreign key is not known", names->items[i]);
        replace(&names->items[i], edit->after->columns[column].name);
    }
    return true;
}

static bool refers_to_itself(const struct edit *edit, const struct foreign_key *key)
{
    struct table_name own = {edit->after->database, edit->after->name};

    return dialect_is_table(edit->dialect, &own, key->parent_database, key->parent_table);
}

static bool add_key(struct edit *edit, const struct foreign_key *written, unsigned long *number)
{
    struct table_definition *after = edit->after;
    struct foreign_key *key = ARRAY_PUSH(after->foreign_keys, after->foreign_key_count);

    foreign_key_copy(key, written);
    if (!key->name)
        key->name = dialect_since(edit->dialect, NEVER, 120100)
                        ? xasprintf("%lu", ++*number)
                        : xasprintf("%s" GENERATED_MARK "%lu", after->name, ++*number);
    if (key->parent_columns.count == 0 && !dialect_is_mariadb(edit->dialect))
        return edit_fail(edit, "the foreign key %s does not name its parent's columns", key->name);
    if (key->parent_columns.count == 0)
        strings_copy(&key->parent_columns, &key->columns);
    return spell_columns(edit, &key->columns);
}

bool edit_foreign_keys(struct edit *edit)
{
    const struct ddl_detail *detail = edit->detail;
    struct table_definition *after = edit->after;
    unsigned long number = last_generated_number(edit->dialect, edit->before);

    if (!edit_has_engine(edit, "innodb"))
        return true;
    for (size_t i = 0; i < detail->drop_count; i++) {
        const struct drop_spec *drop = &detail->drops[i];

        if (drop->kind == DROP_FOREIGN_KEY && !drop->is_conditional &&
            !edit_had_foreign_key(edit, drop->name))
            return edit_fail(edit, "the dropped foreign key %s is not known", drop->name);
        /* It keeps the key if it copies the table, and the binlog does not say whether it did. */
        if (drop->kind == DROP_CONSTRAINT && dialect_is_mariadb(edit->dialect) &&
            edit_had_foreign_key(edit, drop->name))
            return edit_fail(edit, "MariaDB may not have dropped the foreign key %s", drop->name);
    }
    for (size_t i = 0; i < edit->before->foreign_key_count; i++) {
        const struct foreign_key *old = &edit->before->foreign_keys[i];

        if (edit_drops(edit, DROP_FOREIGN_KEY, old->name) ||
            edit_drops(edit, DROP_CONSTRAINT, old->name))
            continue;

        struct foreign_key *key = ARRAY_PUSH(after->foreign_keys, after->foreign_key_count);

        foreign_key_copy(key, old);
        rename_columns(detail, &key->columns);
        if (refers_to_itself(edit, key))
            rename_columns(detail, &key->parent_columns);
    }
    for (size_t i = 0; i < detail->index_count; i++) {
        const struct index_spec *spec = &detail->indexes[i];

        if (spec->is_foreign && !edit_skips_foreign_key(edit, spec) &&
            !add_key(edit, &spec->foreign, &number))
            return false;
    }
    definition_sort_foreign_keys(after);
    return true;
}

bool ddl_follow_rename(const struct dialect *dialect, const struct ddl_step *step,
                       struct table_definition *definition)
{
    bool is_own = dialect_is_table(dialect, &step->table, definition->database, definition->name);
    bool is_changed = is_own;

    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        struct foreign_key *key = &definition->foreign_keys[i];
        const char *ending = is_own ? generated_ending(key, definition->name) : NULL;

        if (ending) {
            char *name = xasprintf("%s" GENERATED_MARK "%s", step->other.name, ending);

            free(key->name);
            key->name = name;
        }
        if (dialect_is_table(dialect, &step->table, key->parent_database, key->parent_table)) {
            replace(&key->parent_database, step->other.database);
            replace(&key->parent_table, step->other.name);
            is_changed = true;
        }
    }
    if (is_own) {
        replace(&definition->database, step->other.database);
        replace(&definition->name, step->other.name);
        definition_sort_foreign_keys(definition);
    }
    return is_changed;
}

bool ddl_follow_parent(const struct dialect *dialect, const struct ddl_step *step,
                       struct table_definition *definition)
{
    bool is_changed = false;

    if (dialect_is_table(dialect, &step->table, definition->database, definition->name))
        return false;
    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        struct foreign_key *key = &definition->foreign_keys[i];

        if (dialect_is_table(dialect, &step->table, key->parent_database, key->parent_table))
            is_changed |= rename_columns(step->detail, &key->parent_columns);
    }
    return is_changed;
}
