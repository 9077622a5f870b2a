/* From the pattern in file= or report= to a path. */
#ifndef AGENT_FILE_NAME_H
#define AGENT_FILE_NAME_H

#include <limits.h>
#include <stdbool.h>

/* A pattern may hold %n (a number), %n{3} (one of three), %p (the PID), %t (the time), %%. */
bool file_name_has_field(const char *pattern, char letter);

/* Whether it has %n or %t. The second also says what is wrong. */
bool file_name_varies(const char *pattern);
bool file_name_suits_a_loop(const char *pattern);

/*
 * With %n or %t it avoids the files that exist, by raising *number or by numbering the time. With
 * %n{3} it takes the oldest if all do. The path `draft`, which may be "", counts as free. Says what
 * is wrong before it fails.
 */
bool file_name_choose(const char *pattern, const char *draft, unsigned *number,
                      char path[PATH_MAX]);

#endif
