/* mysql/interrupter.h - lets one thread break off the connection that another is waiting on. */
#ifndef CDCLAKE_MYSQL_INTERRUPTER_H
#define CDCLAKE_MYSQL_INTERRUPTER_H

#include <pthread.h>

#include "mysql/connection.h"

struct interrupter {
    pthread_mutex_t lock;
    struct connection *connection;
    bool fired;
};

#define INTERRUPTER_INIT ((struct interrupter){.lock = PTHREAD_MUTEX_INITIALIZER})

/* For the thread that owns the connection: frees the one it had, and takes this one or NULL. */
void interrupter_replace(struct interrupter *interrupter, struct connection *connection);
/* Fails every call on the connection, and on any that replaces it. */
void interrupter_fire(struct interrupter *interrupter);

#endif
