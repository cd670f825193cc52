/* engine/control/orders.h - carries out what operators ask through the state folder, and answers.
 */
#ifndef CDCLAKE_ENGINE_CONTROL_ORDERS_H
#define CDCLAKE_ENGINE_CONTROL_ORDERS_H

#include "engine/session.h"
#include "state/requests.h"

struct orders;

/* Borrows its arguments. Orders that an earlier session left open are taken again. */
struct orders *orders_new(struct session *session, struct requests *requests);
void orders_free(struct orders *orders);

/* These need the session's lock, and release it while they use the state folder. */

/* Begins the new ones, and answers those that are done. May be called at any pace. */
void orders_serve(struct orders *orders);
/* Once the session's last commits stand. */
void orders_answer_settled(struct orders *orders);

#endif
