/* Surviving a read of peek.h that faults. */
#ifndef MIDP_HOTSPOT_FAULTS_H
#define MIDP_HOTSPOT_FAULTS_H

#include <stdbool.h>

/* Puts a handler of SIGSEGV and SIGBUS in front of the JVM's, once for the process. */
bool midp_hotspot_chain_fault_handler(void);

#endif
