/* The ways in which a program loads its plugins, and loses them. */
#ifndef TESTS_RELOADING_H
#define TESTS_RELOADING_H

#include <stdbool.h>

/* In a directory that has v0.so to v5.so. False if there is no such way. */
bool reload_plugins(const char *way);

/* Loads and unloads v0.so under the name p.so, and then overwrites a few of that file's bytes. */
void load_and_damage(unsigned seed);

_Noreturn void give_up(const char *what);

#endif
