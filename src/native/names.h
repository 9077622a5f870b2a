/* A library's symbols and DWARF, from its own file or from a debug file. One thread at a time. */
#ifndef MIDP_NATIVE_NAMES_H
#define MIDP_NATIVE_NAMES_H

#include "native/library.h"
#include "native/place.h"

/* Sets library->names, unless no file of it can be read. False if it may be worth another try. */
bool midp_native_names_read(struct library *library);

/* Fills in the function at the offset, then what is inlined there. Returns how many; 1 at least. */
size_t midp_native_names_find(struct names *names, uint64_t offset,
                              struct place places[MOST_PLACES]);

/* Takes the record's field, which may hold NULL. */
void midp_native_names_free(struct names **names);

#endif
