/* What an aarch64 instruction does to the general registers and the pc. Signal-safe. */
#ifndef MIDP_HOTSPOT_DECODE_H
#define MIDP_HOTSPOT_DECODE_H

#include "jvm/hotspot/peek.h"

#define INSTRUCTION_BYTES 4
#define ADRP_PAGE 4096 /* whatever the kernel's pages are */

/*
 * Only 64-bit forms are told apart. An instruction's operand is `immediate` plus `second` shifted
 * left. Where it is anything else, `second` is NO_REGISTER.
 */
enum operation {
    OTHER,   /* changes only the registers in `written` */
    INVALID, /* or one that ends the program */

    ADD, /* this and the next three: target = first OPERATION operand */
    SUBTRACT,
    AND,
    OR,
    INSERT,         /* puts the 16 bits of `immediate` at `shift` into target */
    ADD_PREDICATES, /* target = first plus `immediate` times an eighth of an SVE vector's size */

    /*
     * Moves the words in target and `other_target` from or to the address at first plus
     * `immediate`. Then adds `step` and `second` to first. A target that is absent, narrow or a
     * vector is NO_REGISTER.
     */
    LOAD,
    STORE,
    LOAD_INDEXED, /* loads target from first plus another register */

    JUMP, /* this and the next two go to first plus `immediate` */
    CALL,
    RETURN,
    BRANCH, /* goes to `immediate` if `condition` holds */
    SYSTEM_CALL,
};

enum condition {
    IF_EQUAL, /* by the flags; or unless it is NO_REGISTER, by `first` and 0 */
    IF_UNEQUAL,
    IF_OTHER,
};

struct instruction {
    enum operation operation;
    enum condition condition;
    uint32_t written; /* a bit for each register that gets a value which is not described here */
    uint8_t target, other_target, first, second, shift;
    bool sets_flags;
    int32_t step;
    uintptr_t immediate; /* for an address that depends on the pc, the whole address */
};

void midp_decode(uintptr_t pc, struct instruction *decoded);

#endif
