#include "mysql/position.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t place_file_number(const struct place *place)
{
    const char *dot = strrchr(place->file, '.');

    return dot ? strtoull(dot + 1, NULL, 10) : 0;
}

int place_compare(const struct place *a, const struct place *b)
{
    if (strcmp(a->file, b->file) != 0)
        return place_file_number(a) < place_file_number(b) ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool place_same_server(const struct place *a, const struct place *b)
{
    return a->server[0] && strcmp(a->server, b->server) == 0;
}

bool place_same_file(const struct place *a, const struct place *b)
{
    return place_same_server(a, b) && strcmp(a->file, b->file) == 0;
}

void place_set_file(struct place *place, struct span name, uint64_t offset)
{
    size_t len = MIN(name.len, sizeof place->file - 1);

    if (len > 0)
        memcpy(place->file, name.data, len);
    place->file[len] = '\0';
    place->file_time = 0;
    place->offset = offset;
}

void position_copy(struct position *to, const struct position *from)
{
    *to = (struct position){.place = from->place, .has_gtids = from->has_gtids};
    gtid_set_add_all(&to->gtids, &from->gtids);
}

void position_free(struct position *position)
{
    gtid_set_free(&position->gtids);
    *position = (struct position){0};
}

static void forget_gtids(struct position *position)
{
    position->has_gtids = false;
    gtid_set_free(&position->gtids);
}

bool position_has(const struct position *position, const struct step *step)
{
    bool is_before = place_compare(step->end, &position->place) <= 0;

    if (!position->has_gtids || step->id != STEP_GTID)
        return is_before;
    if (!gtid_set_has(&position->gtids, &step->gtid))
        return false;
    /* MariaDB's numbers may run backwards unless gtid_strict_mode is on, so its place overrules
     * them, unless that is only the start of a file. */
    return !step->gtid.origin.is_domain || is_before ||
           position->place.offset <= FIRST_EVENT_OFFSET;
}

void position_advance(struct position *position, const struct step *step)
{
    if (place_compare(step->end, &position->place) >= 0)
        position->place = *step->end;
    if (step->id == STEP_ANONYMOUS)
        forget_gtids(position);
    else if (step->id == STEP_GTID && position->has_gtids)
        gtid_set_add(&position->gtids, &step->gtid);
}

void position_take_later(struct position *position, const struct position *other)
{
    /* A place that is only the start of a file stays until the GTIDs have been caught up with. */
    bool is_ahead = other->has_gtids && !gtid_set_has_all(&other->gtids, &position->gtids);

    if (!is_ahead && place_compare(&other->place, &position->place) >= 0) {
        position->place = other->place;
        position->has_gtids = other->has_gtids;
    }
    if (position->has_gtids)
        gtid_set_add_all(&position->gtids, &other->gtids);
    else
        forget_gtids(position);
}

void position_take_earlier(struct position *position, const struct position *other)
{
    if (place_compare(&other->place, &position->place) < 0)
        position->place = other->place;
    if (other->has_gtids)
        gtid_set_intersect(&position->gtids, &other->gtids);
    else
        forget_gtids(position);
}

void position_append_text(const struct position *position, struct buf *out)
{
    buf_printf(out, "%s:%" PRIu64, position->place.file, position->place.offset);
    if (position->gtids.count > 0) {
        buf_append_text(out, " GTID ");
        gtid_set_append_text(&position->gtids, out);
    }
}
