/* base/variables.h - environment variables as the program was given them. */
#ifndef CDCLAKE_BASE_VARIABLES_H
#define CDCLAKE_BASE_VARIABLES_H

/* Hides SSL_CERT_FILE from the libraries. Call it once, before any thread starts. */
void variables_set_up(void);
/* Like getenv, but it sees what was hidden. */
const char *variables_get(const char *name);

#endif
