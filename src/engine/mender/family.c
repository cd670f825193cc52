#include "engine/mender/family.h"

#include <search.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

#define MAX_KEY_PARTS 32

/* Which columns of a descendant follow which of the table that the walk has come to. */
struct path {
    const char *child_columns[MAX_KEY_PARTS];
    const char *columns[MAX_KEY_PARTS];
    size_t count;
    bool passes_values; /* Each step on it is ON UPDATE CASCADE. */
    const struct foreign_key *key;
};

struct walk {
    struct family *family;
    relative_finder *find;
    void *context;
    struct relative *child;
    struct path *paths; /* All that were found; they are followed in turn. */
    size_t path_count;
};

static int compare_exactly(const void *a, const void *b)
{
    const struct relative *left = a, *right = b;
    int order = strcmp(left->name, right->name);

    return order != 0 ? order : strcmp(left->database, right->database);
}

static int compare_ignoring_case(const void *a, const void *b)
{
    const struct relative *left = a, *right = b;
    int order = strcasecmp(left->name, right->name);

    return order != 0 ? order : strcasecmp(left->database, right->database);
}

static __compar_fn_t order_of(const struct family *family)
{
    return family->ignores_case ? compare_ignoring_case : compare_exactly;
}

struct family *family_new(bool ignores_case)
{
    struct family *family = xcalloc(1, sizeof *family);

    family->shares = 1;
    family->ignores_case = ignores_case;
    return family;
}

struct family *family_share(struct family *family)
{
    family->shares++;
    return family;
}

static void free_relative(void *node)
{
    struct relative *relative = node;

    for (size_t i = 0; i < relative->from_parents.count; i++) {
        pairing_free(&relative->from_parents.items[i]->pairing);
        free(relative->from_parents.items[i]);
    }
    free((void *)relative->from_parents.items);
    free((void *)relative->to_children.items);
    shape_free(relative->shape);
    free(relative->database);
    free(relative->name);
    free(relative);
}

void family_free(struct family *family)
{
    if (!family || --family->shares > 0)
        return;
    tdestroy(family->tree, free_relative);
    free((void *)family->relatives);
    free(family);
}

struct relative *family_find(const struct family *family, const char *database, const char *name)
{
    struct relative key = {.database = (char *)database, .name = (char *)name};
    struct relative **found = (struct relative **)tfind(&key, &family->tree, order_of(family));

    return found ? *found : NULL;
}

static struct relative *meet(struct walk *walk, const char *database, const char *name)
{
    struct family *family = walk->family;
    struct relative *relative = family_find(family, database, name);

    if (relative)
        return relative;
    relative = xmalloc(sizeof *relative);
    *relative = (struct relative){
        .number = family->count, .database = xstrdup(database), .name = xstrdup(name)};
    *ARRAY_PUSH(family->relatives, family->count) = relative;
    tsearch(relative, &family->tree, order_of(family));
    walk->find(walk->context, relative);
    return relative;
}

static size_t find_name(const struct strings *names, const char *name)
{
    size_t i = 0;

    while (i < names->count && !definition_same_name(names->items[i], name))
        i++;
    return i;
}

static bool is_same_path(const struct path *a, const struct path *b)
{
    return a->key == b->key && a->count == b->count && a->passes_values == b->passes_values &&
           memcmp((const void *)a->columns, (const void *)b->columns, sizeof a->columns) == 0 &&
           memcmp((const void *)a->child_columns, (const void *)b->child_columns,
                  sizeof a->child_columns) == 0;
}

/* Goes up a foreign key of the table that `from` has come to. */
static void add_path(struct walk *walk, const struct path *from, const struct foreign_key *key)
{
    struct path path = {.passes_values = from->passes_values && key->on_update == ACTION_CASCADE,
                        .key = key};

    for (size_t i = 0; i < from->count; i++) {
        size_t part = find_name(&key->columns, from->columns[i]);

        if (part < key->columns.count && part < key->parent_columns.count) {
            path.child_columns[path.count] = from->child_columns[i];
            path.columns[path.count++] = key->parent_columns.items[part];
        }
    }
    for (size_t i = 0; i < walk->path_count; i++) {
        if (is_same_path(&walk->paths[i], &path))
            return;
    }
    *ARRAY_PUSH(walk->paths, walk->path_count) = path;
}

static void add_link(struct walk *walk, const struct path *path, struct relative *parent,
                     enum rows_kind trigger, bool deletes)
{
    struct relative *child = walk->child;
    const struct table_definition *definition = &child->shape->definition;
    struct link *link = xmalloc(sizeof *link);

    *link = (struct link){.parent = parent,
                          .child = child,
                          .trigger = trigger,
                          .referenced = &path->key->parent_columns,
                          .deletes = deletes};
    for (size_t i = 0; i < path->count; i++) {
        link->moves_key |=
            trigger == ROWS_UPDATE && path->passes_values &&
            definition_is_key(definition, definition_find(definition, path->child_columns[i]));
        if (parent->shape)
            pairing_add(&link->pairing, parent->shape, path->columns[i], child->shape,
                        path->child_columns[i]);
    }
    *ARRAY_PUSH(parent->to_children.items, parent->to_children.count) = link;
    *ARRAY_PUSH(child->from_parents.items, child->from_parents.count) = link;
}

static bool changes_any(const struct foreign_key *key, const struct strings *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        if (find_name(&key->columns, columns->items[i]) < key->columns.count)
            return key->on_update != ACTION_RESTRICT || key->on_delete == ACTION_SET_NULL;
    }
    return false;
}

/* A key that only cascades deletes is followed up too: its parent may take a value by a cascade,
 * be given children, and go by another, all before the lake has that value. */
static void follow(struct walk *walk, struct path path, bool is_first)
{
    const struct foreign_key *key = path.key;
    struct relative *parent = meet(walk, key->parent_database, key->parent_table);
    const struct table_definition *above = parent->shape ? &parent->shape->definition : NULL;

    if (key->on_delete == ACTION_SET_NULL || (is_first && key->on_delete == ACTION_CASCADE))
        add_link(walk, &path, parent, ROWS_DELETE, key->on_delete == ACTION_CASCADE);
    if (!walk->child->is_synced)
        return;
    if (key->on_update != ACTION_RESTRICT)
        add_link(walk, &path, parent, ROWS_UPDATE, false);
    else if (!is_first)
        return;
    for (size_t i = 0; above && i < above->foreign_key_count; i++) {
        if (changes_any(&above->foreign_keys[i], &key->parent_columns))
            add_path(walk, &path, &above->foreign_keys[i]);
    }
}

static bool cascades(const struct foreign_key *key)
{
    return key->on_delete != ACTION_RESTRICT || key->on_update != ACTION_RESTRICT;
}

/* Of a table that is not synced, all that matters is how its rows can go. */
static void add_links_into(struct walk *walk, struct relative *child)
{
    const struct table_definition *definition = &child->shape->definition;

    walk->child = child;
    walk->path_count = 0;
    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct foreign_key *key = &definition->foreign_keys[i];
        struct path start = {.count = MIN(key->columns.count, MAX_KEY_PARTS),
                             .passes_values = true};

        for (size_t j = 0; j < start.count; j++)
            start.child_columns[j] = start.columns[j] = key->columns.items[j];
        if (child->is_synced ? cascades(key) : key->on_delete == ACTION_CASCADE)
            add_path(walk, &start, key);
    }
    for (size_t i = 0, own = walk->path_count; i < walk->path_count; i++)
        follow(walk, walk->paths[i], i < own);
    free(walk->paths);
    walk->paths = NULL;
}

void family_add(struct family *family, const struct table_definition *definition,
                relative_finder *find, void *context)
{
    struct walk walk = {.family = family, .find = find, .context = context};
    struct relative **due = NULL;
    size_t due_count = 0;

    for (size_t i = 0; i < definition->foreign_key_count && due_count == 0; i++) {
        if (cascades(&definition->foreign_keys[i]))
            *ARRAY_PUSH(due, due_count) = meet(&walk, definition->database, definition->name);
    }
    for (size_t i = 0; i < due_count; i++) {
        struct relative *child = due[i];

        if (!child->shape || child->from_parents.count > 0)
            continue;
        add_links_into(&walk, child);
        for (size_t j = 0; j < child->from_parents.count; j++) {
            const struct link *link = child->from_parents.items[j];

            if (link->trigger == ROWS_DELETE && !link->parent->is_synced)
                *ARRAY_PUSH(due, due_count) = link->parent;
        }
    }
    free((void *)due);
}

bool link_is_indirect(const struct link *link)
{
    const struct links *above = &link->parent->from_parents;

    for (size_t i = 0; link->trigger == ROWS_DELETE && i < above->count; i++) {
        if (above->items[i]->deletes)
            return true;
    }
    return false;
}

uint64_t relative_fingerprint(const struct relative *relative)
{
    uint64_t sum = 0;

    for (size_t i = 0; relative && i < relative->from_parents.count; i++) {
        const struct link *link = relative->from_parents.items[i];
        uint64_t facts[] = {link->pairing.seed, link->trigger, link->deletes,
                            link->parent->is_synced, link_is_indirect(link)};

        sum += XXH3_64bits_withSeed(link->parent->name, strlen(link->parent->name),
                                    XXH3_64bits(facts, sizeof facts));
    }
    return sum;
}
