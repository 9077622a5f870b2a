/* The classes and fields are those of "A64 Instruction Set Encoding" in Arm's reference manual. */
#include "jvm/hotspot/aarch64/decode.h"

#include "base/hot.h"

#define RD 0 /* where the fields for registers start */
#define RN 5
#define RT2 10
#define RM 16

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((UINT32_C(1) << width) - 1);
}

static uintptr_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (uintptr_t)((int32_t)(word << (32 - low - width)) >> (32 - width));
}

static bool has_bit(uint32_t word, unsigned bit)
{
    return word >> bit & 1;
}

static uint8_t register_or_sp(uint32_t word, unsigned low)
{
    return (uint8_t)field(word, low, 5);
}

static uint8_t register_or_zero(uint32_t word, unsigned low)
{
    return register_or_sp(word, low) == SP ? ZERO : register_or_sp(word, low);
}

static void note_written(struct instruction *decoded, unsigned number)
{
    decoded->written |= number < REGISTER_COUNT ? UINT32_C(1) << number : 0;
}

/* ---- Arithmetic ---- */

/* The target gets a result that is not described, unless `is_followed` and it has 64 bits. */
static void set_result(struct instruction *decoded, uint32_t word, enum operation operation,
                       bool is_followed)
{
    if (is_followed && has_bit(word, 31))
        decoded->operation = operation;
    else
        note_written(decoded, decoded->target);
}

/* A run of ones, rotated within an element that is repeated to fill the word. */
static uintptr_t bit_mask(uint32_t word)
{
    const unsigned size_bits = field(word, 22, 1) << 6 | (~field(word, 10, 6) & 63) | 1;
    const unsigned size = 1U << (31 - __builtin_clz(size_bits));
    uintptr_t mask = UINTPTR_MAX >> (63 - field(word, 10, 6) % size);
    for (unsigned filled = size; filled < 64; filled *= 2)
        mask |= mask << filled;
    const unsigned turn = field(word, 16, 6);
    return mask >> turn | mask << (-turn & 63);
}

static void decode_sum(uint32_t word, bool may_be_sp, bool is_followed, struct instruction *decoded)
{
    decoded->sets_flags = has_bit(word, 29);
    decoded->first = may_be_sp ? register_or_sp(word, RN) : register_or_zero(word, RN);
    if (may_be_sp && !decoded->sets_flags)
        decoded->target = register_or_sp(word, RD);
    if (!is_followed)
        decoded->second = NO_REGISTER;
    set_result(decoded, word, has_bit(word, 30) ? SUBTRACT : ADD, true);
}

static void decode_logic(uint32_t word, bool is_followed, struct instruction *decoded)
{
    const unsigned kind = field(word, 29, 2); /* and, orr, eor, ands */
    decoded->sets_flags = kind == 3;
    decoded->first = register_or_zero(word, RN);
    set_result(decoded, word, kind == 1 ? OR : AND, is_followed && kind != 2);
}

static void decode_wide_move(uint32_t word, struct instruction *decoded)
{
    const unsigned kind = field(word, 29, 2); /* movn, none, movz, movk */
    decoded->shift = (uint8_t)(16 * field(word, 21, 2));
    decoded->immediate = (uintptr_t)field(word, 5, 16) << decoded->shift;
    if (kind == 0)
        decoded->immediate = ~decoded->immediate;
    if (!has_bit(word, 31))
        decoded->immediate = (uint32_t)decoded->immediate;
    if (kind == 3)
        set_result(decoded, word, INSERT, true);
    else
        decoded->operation = ADD;
}

static void decode_with_immediate(uintptr_t pc, uint32_t word, struct instruction *decoded)
{
    decoded->target = register_or_zero(word, RD);
    switch (field(word, 23, 3)) {
    case 0:
    case 1: { /* adr, adrp */
        const uintptr_t distance = signed_field(word, 5, 19) << 2 | field(word, 29, 2);
        decoded->immediate =
            has_bit(word, 31) ? (pc / ADRP_PAGE + distance) * ADRP_PAGE : pc + distance;
        decoded->operation = ADD;
        break;
    }
    case 2:
    case 3: /* with a tag, or a minimum */
        decoded->immediate = (uintptr_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        decode_sum(word, true, !has_bit(word, 23), decoded);
        break;
    case 4:
        if (field(word, 29, 2) != 3)
            decoded->target = register_or_sp(word, RD);
        decoded->immediate = bit_mask(word);
        decode_logic(word, true, decoded);
        break;
    case 5:
        decode_wide_move(word, decoded);
        break;
    default:
        note_written(decoded, decoded->target);
    }
}

static void decode_with_registers(uint32_t word, struct instruction *decoded)
{
    decoded->target = register_or_zero(word, RD);
    decoded->second = register_or_zero(word, RM);
    if (has_bit(word, 28)) {
        /* Signing a pointer leaves it as good as it was. Comparing on a condition has no target. */
        const bool only_signs = word >> 16 == 0xDAC1, only_compares = field(word, 21, 4) == 2;
        if (!only_signs && !only_compares)
            note_written(decoded, decoded->target);
    } else if (has_bit(word, 24) && has_bit(word, 21)) {
        decoded->shift = (uint8_t)field(word, 10, 3);
        decode_sum(word, true, field(word, 13, 2) == 3, decoded);
    } else {
        const bool is_left_shift = field(word, 21, 3) == 0;
        decoded->shift = (uint8_t)field(word, 10, 6);
        if (has_bit(word, 24))
            decode_sum(word, false, is_left_shift, decoded);
        else
            decode_logic(word, is_left_shift, decoded);
    }
}

/* ---- Loads and stores ---- */

static void set_register_moved(struct instruction *decoded, uint8_t *place, uint8_t number,
                               bool is_word)
{
    if (is_word)
        *place = number;
    else if (decoded->operation != STORE)
        note_written(decoded, number);
}

/* `mode` is 1 if the base moves after the access, and 3 if before. */
static void set_offset(struct instruction *decoded, uintptr_t offset, unsigned mode)
{
    decoded->immediate = mode == 1 ? 0 : offset;
    decoded->step = mode % 2 ? (int32_t)offset : 0;
}

static void decode_pair(uint32_t word, struct instruction *decoded)
{
    const unsigned kind = field(word, 30, 2);
    const bool is_vector = has_bit(word, 26), is_word = kind == 2;
    const unsigned size_shift = is_vector ? 2 + kind : is_word ? 3 : 2;
    decoded->operation = has_bit(word, 22) ? LOAD : STORE;
    set_offset(decoded, signed_field(word, 15, 7) << size_shift, field(word, 23, 2));
    if (is_vector)
        return;
    set_register_moved(decoded, &decoded->target, register_or_zero(word, RD), is_word);
    set_register_moved(decoded, &decoded->other_target, register_or_zero(word, RT2), is_word);
}

static void decode_single(uint32_t word, struct instruction *decoded)
{
    const unsigned size_shift = field(word, 30, 2), kind = field(word, 22, 2),
                   mode = field(word, 10, 2);
    const bool has_offset = has_bit(word, 24) || !has_bit(word, 21);
    if (!has_offset && mode != 2) { /* an atomic operation, or a load through a signed pointer */
        note_written(decoded, register_or_zero(word, RD));
        note_written(decoded, mode == 3 ? decoded->first : NO_REGISTER);
        return;
    }
    decoded->operation = kind == 0 ? STORE : LOAD;
    if (has_bit(word, 24))
        decoded->immediate = (uintptr_t)field(word, 10, 12) << size_shift;
    else if (has_offset)
        set_offset(decoded, signed_field(word, 12, 9), mode);
    const bool is_prefetch = size_shift == 3 && kind == 2;
    if (!has_bit(word, 26) && !is_prefetch)
        set_register_moved(decoded, &decoded->target, register_or_zero(word, RD), size_shift == 3);
    if (!has_offset)
        decoded->operation = kind != 0 && decoded->target != NO_REGISTER ? LOAD_INDEXED : OTHER;
}

static void decode_vectors(uint32_t word, struct instruction *decoded)
{
    static const uint8_t counts[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    if (!has_bit(word, 23))
        return;
    decoded->operation = has_bit(word, 22) ? LOAD : STORE;
    decoded->second = register_or_zero(word, RM);
    if (decoded->second == ZERO && has_bit(word, 24)) /* of single lanes */
        note_written(decoded, decoded->first);
    else if (decoded->second == ZERO)
        decoded->step = counts[field(word, 12, 4)] * (has_bit(word, 30) ? 16 : 8);
}

static void decode_exclusive(uint32_t word, struct instruction *decoded)
{
    const bool is_ordered = has_bit(word, 23), is_load = has_bit(word, 22),
               is_pair = has_bit(word, 21);
    const uint8_t status = register_or_zero(word, RM);
    if (is_pair && (is_ordered || !has_bit(word, 31))) { /* cas, casp */
        note_written(decoded, status);
        note_written(decoded, is_ordered || status == LR ? NO_REGISTER : status + 1U);
    } else if (is_load) {
        note_written(decoded, register_or_zero(word, RD));
        note_written(decoded, register_or_zero(word, RT2));
    } else {
        note_written(decoded, status);
    }
}

static void decode_literal(uintptr_t pc, uint32_t word, struct instruction *decoded)
{
    decoded->operation = LOAD;
    decoded->first = ZERO;
    decoded->immediate = pc + signed_field(word, 5, 19) * INSTRUCTION_BYTES;
    if (!has_bit(word, 26) && field(word, 30, 2) != 3)
        set_register_moved(decoded, &decoded->target, register_or_zero(word, RD),
                           has_bit(word, 30));
}

static void decode_access(uintptr_t pc, uint32_t word, struct instruction *decoded)
{
    const unsigned group = field(word, 28, 2);
    decoded->first = register_or_sp(word, RN);
    if (group == 3) {
        decode_single(word, decoded);
    } else if (group == 2) {
        decode_pair(word, decoded);
    } else if (group == 0 && has_bit(word, 26)) {
        decode_vectors(word, decoded);
    } else if (group == 0) {
        decode_exclusive(word, decoded);
    } else if (!has_bit(word, 24)) {
        decode_literal(pc, word, decoded);
    } else { /* ldapur, stlur; or else memory's tags, and whole copies and fills */
        const bool is_plain = !has_bit(word, 21) && field(word, 10, 2) == 0;
        if (!is_plain || field(word, 22, 2) != 0)
            note_written(decoded, register_or_zero(word, RD));
        note_written(decoded, is_plain ? NO_REGISTER : decoded->first);
        note_written(decoded, is_plain ? NO_REGISTER : register_or_zero(word, RM));
    }
}

/* ---- Control ---- */

static void decode_branch(uintptr_t pc, uint32_t word, struct instruction *decoded)
{
    const bool is_by_flags = has_bit(word, 30), is_by_bit = has_bit(word, 25);
    const unsigned condition = is_by_flags ? field(word, 0, 4) : field(word, 24, 1);
    decoded->immediate = pc + signed_field(word, 5, is_by_bit ? 14 : 19) * INSTRUCTION_BYTES;
    if (condition >= 14) {
        decoded->operation = JUMP;
        return;
    }
    const bool is_followed =
        is_by_flags ? condition <= IF_UNEQUAL : !is_by_bit && has_bit(word, 31);
    decoded->operation = BRANCH;
    decoded->condition = is_followed ? condition : IF_OTHER;
    decoded->first = is_by_flags ? NO_REGISTER : register_or_zero(word, RD);
}

static void decode_control(uintptr_t pc, uint32_t word, struct instruction *decoded)
{
    if (field(word, 29, 2) == 0) { /* b, bl */
        decoded->operation = has_bit(word, 31) ? CALL : JUMP;
        decoded->immediate = pc + signed_field(word, 0, 26) * INSTRUCTION_BYTES;
    } else if (field(word, 29, 2) == 1 || word >> 24 == 0x54) {
        decode_branch(pc, word, decoded);
    } else if (word >> 24 == 0xD5) { /* hints, barriers and system registers */
        note_written(decoded, has_bit(word, 21) ? register_or_zero(word, RD) : NO_REGISTER);
    } else if (word >> 25 == 0x6B && field(word, 21, 3) <= 2) { /* br, blr, ret; maybe signed */
        decoded->operation = JUMP + field(word, 21, 2);
        decoded->first = register_or_sp(word, RN) == SP ? LR : register_or_sp(word, RN);
    } else {
        decoded->operation = (word & 0xFFE0001F) == 0xD4000001 ? SYSTEM_CALL : INVALID;
    }
}

/* ---- Vectors ---- */

/* Those by which a frame makes room for SVE's vectors. False for any other. */
static bool decode_vector_length(uint32_t word, struct instruction *decoded)
{
    const uintptr_t elements = (uintptr_t)(field(word, 16, 4) + 1) * (8 >> field(word, 22, 2));
    if ((word & 0xFFA0F800) == 0x04205000) { /* addvl, addpl */
        decoded->target = register_or_sp(word, RD);
        decoded->first = register_or_sp(word, RM);
        decoded->immediate = signed_field(word, 5, 6) * (has_bit(word, 22) ? 1 : 8);
    } else if ((word & 0xFFFFF800) == 0x04BF5000) { /* rdvl */
        decoded->target = register_or_zero(word, RD);
        decoded->immediate = signed_field(word, 5, 6) * 8;
    } else if ((word & 0xFF20FBE0) == 0x0420E3E0) { /* cnt, inc and dec by all elements */
        decoded->target = register_or_zero(word, RD);
        decoded->first = has_bit(word, 20) ? decoded->target : ZERO;
        decoded->immediate = has_bit(word, 10) ? -elements : elements;
    } else {
        return false;
    }
    decoded->operation = ADD_PREDICATES;
    return true;
}

/* The few instructions of floating point, NEON and SVE whose result is in a general register. */
static void decode_vector_arithmetic(uint32_t word, struct instruction *decoded)
{
    static IN_SAMPLING_TABLES const struct {
        uint32_t mask, bits;
    } forms[] = {
        {0x5F22FC00, 0x1E200000}, /* fcvt to an integer */
        {0x5F27FC00, 0x1E260000}, /* fmov, fjcvtzs */
        {0x5F260000, 0x1E000000}, /* fcvt to fixed point */
        {0xBFE0EC00, 0x0E002C00}, /* smov, umov */
        {0xFFA0F000, 0x04A05000}, /* rdsvl */
        {0xFF20E000, 0x0420E000}, /* cnt, inc and dec by elements */
        {0xFF2EE000, 0x0520A000}, /* last, clast */
        {0xFF38C000, 0x25208000}, /* cntp */
        {0xFF38F800, 0x25288800}, /* incp, decp */
    };
    if (decode_vector_length(word, decoded))
        return;
    if ((word & 0xFFA0F000) == 0x04205000) /* addsvl, addspl */
        note_written(decoded, register_or_sp(word, RD));
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        if ((word & forms[i].mask) == forms[i].bits)
            note_written(decoded, register_or_zero(word, RD));
    }
}

IN_SAMPLING void midp_decode(uintptr_t pc, struct instruction *decoded)
{
    const uint32_t word = pc % INSTRUCTION_BYTES ? 0 : (uint32_t)peek32(pc);
    const unsigned group = field(word, 25, 4);
    *decoded = (struct instruction){
        .target = NO_REGISTER, .other_target = NO_REGISTER, .first = ZERO, .second = ZERO};
    if (group >> 1 == 4)
        decode_with_immediate(pc, word, decoded);
    else if (group >> 1 == 5)
        decode_control(pc, word, decoded);
    else if ((group & 5) == 4)
        decode_access(pc, word, decoded);
    else if ((group & 7) == 5)
        decode_with_registers(word, decoded);
    else if ((group & 7) == 7 || group == 2)
        decode_vector_arithmetic(word, decoded);
    else
        decoded->operation = INVALID;
}
