/* The formats are those of the Linux Standard Base, and of "Call Frame Information" in DWARF 4. */
#include "jvm/hotspot/eh_frame.h"

#include <link.h>
#include <string.h>

#define MOST_LIBRARIES 4096
#define LONGEST_ENTRY 16384
#define MOST_REMEMBERED 2

/* As every linker writes it: version 1; a 4-byte pointer, count and table, the last from here. */
#define USUAL_HEADER 0x3B031B01
#define FOUR_BYTES_FROM_ITSELF 0x1B

enum operation {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    SAVED_EXTENDED = 0x05, /* this and the next: for a register whose number needs more bits */
    RESTORED_EXTENDED = 0x06,
    REMEMBER = 0x0A,
    RECALL = 0x0B,
    SET_BASE_AND_OFFSET = 0x0C,
    SET_BASE = 0x0D,
    SET_OFFSET = 0x0E,
    SIGNED_OR_CHECKED = 0x2D, /* the return address; the signature is dropped in any case */
    ARGUMENTS_SIZE = 0x2E,
    /* These have an operand in their low six bits. */
    ADVANCE = 0x40,
    SAVED = 0x80,
    RESTORED = 0xC0,
};

/* What the entries of many functions share. */
struct common_entry {
    uintptr_t code_unit;
    intptr_t data_unit;
    uintptr_t operations, end;
};

/* ---- Finding a function's entry ---- */

/* The list may change meanwhile. So the result is only a candidate, and is checked as it is read.
 */
static uintptr_t find_library(uintptr_t libraries, uintptr_t pc)
{
    uintptr_t nearest = 0, map = libraries;
    for (int i = 0; i < MOST_LIBRARIES && could_be_pointer(map); i++) {
        const uintptr_t start = peek(map + offsetof(struct link_map, l_addr));
        nearest = start <= pc && start > nearest ? start : nearest;
        map = peek(map + offsetof(struct link_map, l_next));
    }
    return nearest;
}

static uintptr_t find_index(uintptr_t library)
{
    Elf64_Ehdr file = {0};
    if (!library || !peek_bytes(&file, library, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    Elf64_Phdr segment = {0};
    for (size_t i = 0;
         i < file.e_phnum &&
         peek_bytes(&segment, library + file.e_phoff + i * sizeof segment, sizeof segment);
         i++) {
        if (segment.p_type == PT_GNU_EH_FRAME)
            return library + segment.p_vaddr;
    }
    return 0;
}

/* The index has pairs of distances: to a function, and to its entry. Gives the last at or before
 * pc. */
static uintptr_t find_entry(uintptr_t index, uintptr_t pc)
{
    if (!index || peek32(index) != USUAL_HEADER)
        return 0;
    const size_t pair_size = 2 * sizeof(int32_t);
    uintptr_t pair = index + 3 * sizeof(int32_t);
    for (uint32_t left = (uint32_t)peek32(pair - sizeof(int32_t)); left > 1; left -= left / 2) {
        const uintptr_t upper_half = pair + left / 2 * pair_size;
        pair = index + (uintptr_t)peek32(upper_half) <= pc ? upper_half : pair;
    }
    return index + (uintptr_t)peek32(pair + sizeof(int32_t));
}

/* ---- Reading it ---- */

static uintptr_t read_leb128(uintptr_t *at, bool is_signed)
{
    uintptr_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = peek8((*at)++);
        value |= (uintptr_t)(byte & 0x7F) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 63);
    return is_signed && byte & 0x40 ? value | UINTPTR_MAX << shift : value;
}

static uintptr_t end_of_entry(uintptr_t entry)
{
    const uint32_t length = (uint32_t)peek32(entry);
    return length <= LONGEST_ENTRY ? entry + sizeof length + length : 0;
}

/* Its augmentation is "zR", or for C++ "zPLR". The last byte of their data is R's encoding. */
static bool read_common(uintptr_t entry, struct common_entry *common, struct unwind_rule *rule)
{
    uintptr_t at = entry + 2 * sizeof(int32_t) + 1;
    const bool is_plain = peek_equal(at, (uintptr_t) "zR", sizeof "zR");
    if (!is_plain && !peek_equal(at, (uintptr_t) "zPLR", sizeof "zPLR"))
        return false;
    at += is_plain ? sizeof "zR" : sizeof "zPLR";
    common->code_unit = read_leb128(&at, false);
    common->data_unit = (intptr_t)read_leb128(&at, true);
    *rule = (struct unwind_rule){.return_address = peek8(at++)};
    const uintptr_t data_size = read_leb128(&at, false);
    common->operations = at + data_size;
    common->end = end_of_entry(entry);
    return peek8(common->operations - 1) == FOUR_BYTES_FROM_ITSELF &&
           rule->return_address < DWARF_REGISTERS;
}

/* How far the operation moves on in the code, in its units. */
static uintptr_t read_advance(uint8_t operation, uintptr_t *at)
{
    if ((operation & RESTORED) == ADVANCE)
        return operation & ~RESTORED;
    const size_t size = operation == ADVANCE_4   ? 4
                        : operation == ADVANCE_2 ? 2
                                                 : operation == ADVANCE_1;
    uint32_t distance = 0;
    peek_bytes(&distance, *at, size);
    *at += size;
    return distance;
}

static bool change_rule(uint8_t operation, uintptr_t *at, intptr_t data_unit,
                        struct unwind_rule *rule)
{
    const bool is_extended = operation == SAVED_EXTENDED || operation == RESTORED_EXTENDED;
    if (operation >= SAVED || is_extended) {
        const uintptr_t number = is_extended ? read_leb128(at, false) : operation & ~RESTORED;
        const bool is_saved = operation < RESTORED && operation != RESTORED_EXTENDED;
        const uintptr_t distance = is_saved ? read_leb128(at, false) * (uintptr_t)data_unit : 0;
        if (number < DWARF_REGISTERS)
            rule->saved_at[number] = (int32_t)distance;
        return true;
    }
    if (operation == SET_BASE_AND_OFFSET || operation == SET_BASE)
        rule->base = (uint8_t)read_leb128(at, false);
    if (operation == SET_BASE_AND_OFFSET || operation == SET_OFFSET)
        rule->offset = (int32_t)read_leb128(at, false);
    if (operation == ARGUMENTS_SIZE)
        read_leb128(at, false);
    return operation == NOP || operation == ARGUMENTS_SIZE || operation == SIGNED_OR_CHECKED ||
           (operation >= SET_BASE_AND_OFFSET && operation <= SET_OFFSET);
}

/* Applies the operations for the first `bytes` of the function. */
static bool apply(const struct common_entry *common, uintptr_t at, uintptr_t end, uintptr_t bytes,
                  struct unwind_rule *rule)
{
    struct unwind_rule remembered[MOST_REMEMBERED];
    size_t remembered_count = 0;
    for (uintptr_t passed = 0; at < end && passed <= bytes;) {
        const uint8_t operation = peek8(at++);
        if ((operation & RESTORED) == ADVANCE || (operation >= ADVANCE_1 && operation <= ADVANCE_4))
            passed += read_advance(operation, &at) * common->code_unit;
        else if (operation == REMEMBER && remembered_count < MOST_REMEMBERED)
            remembered[remembered_count++] = *rule;
        else if (operation == RECALL && remembered_count > 0)
            *rule = remembered[--remembered_count];
        else if (!change_rule(operation, &at, common->data_unit, rule))
            return false;
    }
    return end != 0;
}

bool midp_find_unwind_rule(uintptr_t libraries, uintptr_t pc, struct unwind_rule *rule)
{
    const uintptr_t entry = find_entry(find_index(find_library(libraries, pc)), pc);
    if (!entry)
        return false;
    /* Its length, and then distances: back to the common entry, to the function, and to its end. */
    const uintptr_t to_common = entry + sizeof(int32_t), to_function = to_common + sizeof(int32_t);
    const uintptr_t bytes = pc - (to_function + (uintptr_t)peek32(to_function));
    struct common_entry common;
    if (bytes >= (uint32_t)peek32(to_function + sizeof(int32_t)) ||
        !read_common(to_common - (uint32_t)peek32(to_common), &common, rule))
        return false;
    uintptr_t operations = to_function + 2 * sizeof(int32_t);
    const uintptr_t data_size = read_leb128(&operations, false);
    return apply(&common, common.operations, common.end, 0, rule) &&
           apply(&common, operations + data_size, end_of_entry(entry), bytes, rule) &&
           rule->base < DWARF_REGISTERS;
}
