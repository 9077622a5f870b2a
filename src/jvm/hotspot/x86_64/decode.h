/* An x86-64 instruction's length and operands, and the general registers that it writes.
 * Signal-safe. */
#ifndef MIDP_HOTSPOT_DECODE_H
#define MIDP_HOTSPOT_DECODE_H

#include "jvm/hotspot/peek.h"

/* The opcode of an instruction that has more than one byte of it, or a vector prefix. */
#define IN_MAP(map, byte) ((map) << 8 | (byte))

struct instruction {
    uintptr_t next; /* 0 if the instruction is unknown, or ends the program */
    int64_t immediate;
    int32_t displacement;
    uint16_t opcode;
    uint16_t written; /* a bit for each register; a push, a pop and the like leave out rsp's */
    uint8_t reg;      /* in the opcode; or in ModRM, where it may extend the opcode instead */
    uint8_t rm;       /* NO_REGISTER if the other operand is in memory, at the next three */
    uint8_t base, index, scale_shift;
    bool is_wide; /* its operands have 64 bits */
};

void midp_decode(uintptr_t pc, struct instruction *decoded);

#endif
