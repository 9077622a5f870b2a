/*
 * The one header that picks the CPU. Each CPU's folder has:
 *
 *   guarded_reads.h  peek8(), peek16(), peek32(), peek() and peek_bytes(), as peek.h describes
 *   registers.h      the registers' numbers and uses, a frame's slots, and a signal's registers
 *   colours.h        how ZGC with generations puts a colour into a reference
 *   decode.[ch]      what an instruction is, for the next two
 *   machine.c        the functions of machine.h
 *   calls.c          the functions of calls.h
 */
#ifndef MIDP_HOTSPOT_CPU_H
#define MIDP_HOTSPOT_CPU_H

#if defined(__x86_64__)
#include "jvm/hotspot/x86_64/colours.h"
#include "jvm/hotspot/x86_64/guarded_reads.h"
#include "jvm/hotspot/x86_64/registers.h"
#elif defined(__aarch64__)
#include "jvm/hotspot/aarch64/colours.h"
#include "jvm/hotspot/aarch64/guarded_reads.h"
#include "jvm/hotspot/aarch64/registers.h"
#else
#error "the HotSpot layer does not know this CPU"
#endif

/* In words from a frame's fp. These are the same on both. */
enum {
    SLOT_RETURN = 1,
    SLOT_CALLERS_FP = 0,
    SLOT_CALLERS_SP = -1, /* this and the rest: of an interpreted frame */
    SLOT_LAST_SP = -2,    /* 0 unless it is calling Java */
    SLOT_METHOD = -3,
    SLOT_BCP_OF_JDK_8 = -7,
};

#endif
