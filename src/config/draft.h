/* config/draft.h - a pipeline while it is being read, with the line that set each option. */
#ifndef CDCLAKE_CONFIG_DRAFT_H
#define CDCLAKE_CONFIG_DRAFT_H

#include "config/pipeline.h"
#include "config/settings.h"

struct given {
    const struct setting *setting; /* NULL if the file leaves the option out. */
    int64_t number;                /* The value of a number, a boolean or a choice. */
};

struct draft {
    struct pipeline *pipeline;
    const char *folder;  /* What relative paths start from. */
    struct given *given; /* One for each row of the option table. */
    bool source_only;    /* What is wrong outside the source is passed over. */
};

/* Stores the defaults and then each setting, which must outlive the draft. */
MUST_CHECK bool draft_fill(struct draft *draft, const struct settings *settings, struct error *err);
/* Checks the options against each other, and works out the defaults that depend on others. */
MUST_CHECK bool draft_finish(struct draft *draft, struct error *err);

#endif
