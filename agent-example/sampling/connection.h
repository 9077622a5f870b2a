/* The recorder's registry, its agent, and the binding that feeds it. */
#ifndef AGENT_CONNECTION_H
#define AGENT_CONNECTION_H

#include "sampling/recorder.h"

/* From VMInit on. Sets the recorder's `hotspot`, or else its `binding`, and says what is wrong. */
bool connection_open(struct recorder *recorder, JavaVM *vm);

/* Undoes as much as was done. No sampler may be inside the recorder. */
void connection_close(struct recorder *recorder);

#endif
