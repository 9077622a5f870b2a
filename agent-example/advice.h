/* Lines about what is allowed, but is probably not what the user wants. */
#ifndef AGENT_ADVICE_H
#define AGENT_ADVICE_H

#include "options.h"

#include <jvmti.h>

/* `file` may be that of a later dump or stop. */
void advise_on_file(const struct options *options, const struct file_options *file);

/* At launch, as the sampling starts. */
void advise_on_start_up(void);

/* At launch. Says so if this JVM is a tool such as jcmd, which only inherited the option `text`. */
bool is_inherited_by_a_tool(JavaVM *vm, const char *text);

#endif
