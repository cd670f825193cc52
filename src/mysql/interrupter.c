#include "mysql/interrupter.h"

void interrupter_replace(struct interrupter *interrupter, struct connection *connection)
{
    struct connection *old = interrupter->connection;

    pthread_mutex_lock(&interrupter->lock);
    interrupter->connection = connection;
    if (connection && interrupter->fired)
        connection_interrupt(connection);
    pthread_mutex_unlock(&interrupter->lock);
    connection_free(old);
}

void interrupter_fire(struct interrupter *interrupter)
{
    pthread_mutex_lock(&interrupter->lock);
    interrupter->fired = true;
    if (interrupter->connection)
        connection_interrupt(interrupter->connection);
    pthread_mutex_unlock(&interrupter->lock);
}
