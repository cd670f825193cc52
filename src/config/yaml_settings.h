/* config/yaml_settings.h - the YAML front end: nested maps become dotted keys.
 *
 * An error gives a line and never quotes it, since the line may hold a password.
 */
#ifndef CDCLAKE_CONFIG_YAML_SETTINGS_H
#define CDCLAKE_CONFIG_YAML_SETTINGS_H

#include "base/buf.h"
#include "base/error.h"
#include "config/settings.h"

/* Free the settings after a failure too. */
MUST_CHECK bool settings_from_yaml(struct span text, struct settings *settings, struct error *err);

#endif
