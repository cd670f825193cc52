/* engine/evolve/shadow_names.h - the names that online schema change tools give their tables. */
#ifndef CDCLAKE_ENGINE_EVOLVE_SHADOW_NAMES_H
#define CDCLAKE_ENGINE_EVOLVE_SHADOW_NAMES_H

#include "engine/stored/dossier.h"

/* Whose name this is, if anyone's. */
enum shadow_tool shadow_name_tool(const char *name);
/* Whether it is such a name, and only a wildcard selects it. */
bool shadow_name_is_hidden(const struct pipeline *pipeline, const char *database, const char *name);

#endif
