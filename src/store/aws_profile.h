/* store/aws_profile.h - settings where AWS's own tools keep them. */
#ifndef CDCLAKE_STORE_AWS_PROFILE_H
#define CDCLAKE_STORE_AWS_PROFILE_H

#include "base/error.h"
#include "base/strings.h"

/* NULL if the variable is unset or empty. */
const char *aws_variable(const char *name);
/* The profile that was asked for: `name`, or else by the environment. NULL if none was. */
const char *aws_profile_asked(const char *name);
/* Adds the profile's settings from the config file and then the credentials file, with keys in
 * lower case. One that is nested below "s3 =" is "s3.KEY". Files that do not exist are empty. */
MUST_CHECK bool aws_profile_read(const char *name, struct properties *settings, struct error *err);
/* By the service's own variable, AWS_ENDPOINT_URL, or the profile. The caller frees it. NULL if
 * none says. */
char *aws_standard_endpoint(const char *service, const char *variable, const char *profile);

#endif
