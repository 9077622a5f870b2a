/* A library's symbols and DWARF, from its own file or from a debug file. One thread at a time. */
#ifndef MIDP_NATIVE_NAMES_H
#define MIDP_NATIVE_NAMES_H

#include "native/library.h"

/* Sets library->names, unless no file of it can be read. False if it may be worth another try. */
bool midp_native_names_read(struct library *library);

/* Accepts NULL names. */
void midp_native_names_visit(struct names *names, const mid_native_location *location,
                             mid_native_visitor *visit, void *context);

/* Likewise. */
void midp_native_names_free(struct names **names);

#endif
