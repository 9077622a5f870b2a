/* The decoder, against the assembler's encodings and what the manual says is written. */
#include "assemble.h"
#include "jvm/hotspot/aarch64/decode.h"
#include "support.h"

#define ONE(text) decode(ASSEMBLE(".arch armv8.5-a+sve2+fp16+memtag\n" text).start)
#define assert_changes(text, registers) check_changed(ONE(text), registers, text)
#define X(number) (UINT32_C(1) << (number))

static struct instruction decode(uintptr_t pc)
{
    struct instruction decoded;
    midp_decode(pc, &decoded);
    return decoded;
}

static uint32_t bit_of(unsigned number)
{
    return number < REGISTER_COUNT ? X(number) : 0;
}

/* Whether the decoder says how, or only that. */
static void check_changed(struct instruction decoded, uint32_t registers, const char *text)
{
    const enum operation operation = decoded.operation;
    uint32_t changed = decoded.written;
    if (operation != OTHER && operation != STORE)
        changed |= bit_of(decoded.target) | bit_of(decoded.other_target);
    if ((operation == LOAD || operation == STORE) && (decoded.step || decoded.second != ZERO))
        changed |= bit_of(decoded.first);
    if (changed != registers || operation == INVALID)
        fail_msg("%s: changes %#x", text, changed);
}

TEST(register_31_is_sp_in_some_forms_and_zero_in_others)
{
    assert_changes("add sp, x1, 16", X(SP));
    assert_changes("sub sp, sp, x8", X(SP));
    assert_changes("and sp, x8, -16", X(SP));
    assert_changes("cmp sp, 16", 0);
    assert_changes("cmp sp, x8", 0);
    assert_changes("tst x8, 15", 0);
    assert_changes("add xzr, x1, x2", 0);
    assert_changes("movk xzr, 5", 0);
    assert_changes("ldr wzr, [x8]", 0);
    assert_changes("ldp xzr, x1, [sp]", X(1));
    assert_changes("ldadd x1, xzr, [sp]", 0);
}

TEST(arithmetic_changes_its_target)
{
    assert_changes("add w30, w1, 1", X(30));
    assert_changes("eor x29, x1, 1", X(29));
    assert_changes("bic x29, x1, x2", X(29));
    assert_changes("lsr x29, x1, 3", X(29));
    assert_changes("extr x29, x1, x2, 3", X(29));
    assert_changes("csel x29, x1, x2, ne", X(29));
    assert_changes("adcs x29, x1, x2", X(29));
    assert_changes("madd x29, x1, x2, x3", X(29));
    assert_changes("rbit x29, x1", X(29));
    assert_changes("crc32x w29, w1, x2", X(29));
    assert_changes("mrs x29, tpidr_el0", X(29));
    assert_changes("msr fpsr, x29", 0);
    assert_changes("dc zva, x29", 0);
    assert_changes("ccmp x1, x2, 13, ne", 0);
    assert_changes("pacia x30, x29", 0);
    assert_int_equal(ONE("add x0, x1, x2, lsr 3").second, NO_REGISTER);
    assert_int_equal(ONE("orn x0, xzr, x2").operation, OTHER);
    assert_int_equal(ONE("add x0, x1, w2, uxtw 3").second, NO_REGISTER);
}

TEST(constants_are_as_the_assembler_was_given_them)
{
    assert_int_equal(ONE("and x0, x1, -16").immediate, (uintptr_t)-16);
    assert_int_equal(ONE("orr x0, xzr, 0x5555555555555555").immediate, 0x5555555555555555);
    assert_int_equal(ONE("orr x0, xzr, 0xF00FF00FF00FF00F").immediate, 0xF00FF00FF00FF00F);
    assert_int_equal(ONE("orr x0, xzr, 0x00000FF000000FF0").immediate, 0x00000FF000000FF0);
    assert_int_equal(ONE("mov x0, -33").immediate, (uintptr_t)-33);
    assert_int_equal(ONE("mov w0, -33").immediate, (uint32_t)-33);
    assert_int_equal(ONE("mov x0, 0x123400000000").immediate, 0x123400000000);
    assert_int_equal(ONE("sub x0, x1, 5, lsl 12").immediate, 5 << 12);
    const struct code code = ASSEMBLE("adr x0, . - 3; adrp x0, 9f; tbz x0, 40, . - 8; bl 9f");
    assert_int_equal(decode(code.start).immediate, code.start - 3);
    assert_int_equal(decode(code.start + 4).immediate, code.end / ADRP_PAGE * ADRP_PAGE);
    assert_int_equal(decode(code.start + 8).immediate, code.start);
    assert_int_equal(decode(code.start + 12).immediate, code.end);
}

TEST(loads_change_their_targets_and_some_their_base)
{
    assert_changes("ldrsw x29, [x1, 8]", X(29));
    assert_changes("ldrb w29, [x1, 1]!", X(29) | X(1));
    assert_changes("ldrsh x29, [x1, x2]", X(29));
    assert_changes("ldr x29, [x1, w2, uxtw 3]", X(29));
    assert_changes("ldr w29, .", X(29));
    assert_changes("ldp w29, w30, [x1], 8", X(29) | X(30) | X(1));
    assert_changes("ldpsw x29, x30, [x1]", X(29) | X(30));
    assert_changes("str w29, [sp, -16]!", X(SP));
    assert_changes("str x29, [x1, x2]", 0);
    assert_changes("prfm pstl1keep, [x1, 8]", 0);
    assert_changes("prfm pstl1keep, .", 0);
    assert_changes("ldr q29, [x1, 16]", 0);
    assert_changes("ldr q29, .", 0);
    assert_changes("ldp d29, d30, [x1]", 0);
    assert_changes("ld4 {v28.4s-v31.4s}, [x1], x2", X(1));
    assert_changes("ld1 {v29.s}[1], [x1], 4", X(1));
    assert_changes("ld1 {v29.4s}, [x1]", 0);
    assert_changes("ldraa x29, [x1, 8]!", X(29) | X(1));
    assert_int_equal(ONE("stp q0, q1, [sp, -64]!").step, -64);
    assert_int_equal(ONE("st1 {v0.2d-v2.2d}, [sp], 48").step, 48);
    assert_int_equal(ONE("ldr x0, [sp], 16").immediate, 0);
    assert_int_equal(ONE("ldr x0, [sp, 32760]").immediate, 32760);
}

TEST(atomic_operations_change_their_results)
{
    assert_changes("ldar x29, [x1]", X(29));
    assert_changes("ldapr x29, [x1]", X(29));
    assert_changes("ldapur x29, [x1, 8]", X(29));
    assert_changes("stlr x29, [x1]", 0);
    assert_changes("stlur x29, [x1, 8]", 0);
    assert_changes("ldaxp x29, x30, [x1]", X(29) | X(30));
    assert_changes("stlxr w29, x30, [x1]", X(29));
    assert_changes("casal x29, x30, [x1]", X(29));
    assert_changes("casp x28, x29, x2, x3, [x1]", X(28) | X(29));
    assert_changes("swpal x29, x30, [x1]", X(30));
}

TEST(only_a_few_vector_instructions_change_a_general_register)
{
    assert_changes("fmov x30, d1", X(30));
    assert_changes("fmov x30, v1.d[1]", X(30));
    assert_changes("fcvtzs w30, s1", X(30));
    assert_changes("fcvtas x30, d1", X(30));
    assert_changes("fcvtzu x30, d1, 3", X(30));
    assert_changes("umov w30, v1.h[2]", X(30));
    assert_changes("smov x30, v1.b[2]", X(30));
    assert_changes("cntb x30", X(30));
    assert_changes("incw x30", X(30));
    assert_changes("incp x30, p1.b", X(30));
    assert_changes("cntp x30, p0, p1.b", X(30));
    assert_changes("lastb x30, p0, z1.d", X(30));
    assert_changes("rdvl x30, 1", X(30));
    assert_changes("addvl sp, sp, -1", X(SP));
    assert_changes("fmov d30, x1", 0);
    assert_changes("scvtf d30, x1", 0);
    assert_changes("scvtf d30, x1, 3", 0);
    assert_changes("fadd d30, d1, d2", 0);
    assert_changes("dup v30.4s, w1", 0);
    assert_changes("ins v30.s[1], w1", 0);
    assert_changes("incw z30.s", 0);
    assert_changes("ld1b z30.b, p0/z, [x1]", 0);
}

TEST(what_ends_the_program_is_invalid)
{
    assert_int_equal(ONE("udf 0").operation, INVALID);
    assert_int_equal(ONE("brk 1").operation, INVALID);
    assert_int_equal(ONE("hlt 0").operation, INVALID);
    assert_int_equal(ONE("dcps1 0xDEAE").operation, INVALID);
    assert_int_equal(ONE("eret").operation, INVALID);
    assert_int_equal(decode(ASSEMBLE("nop; nop").start + 2).operation, INVALID);
}

RUN_TESTS(cmocka_unit_test(register_31_is_sp_in_some_forms_and_zero_in_others),
          cmocka_unit_test(arithmetic_changes_its_target),
          cmocka_unit_test(constants_are_as_the_assembler_was_given_them),
          cmocka_unit_test(loads_change_their_targets_and_some_their_base),
          cmocka_unit_test(atomic_operations_change_their_results),
          cmocka_unit_test(only_a_few_vector_instructions_change_a_general_register),
          cmocka_unit_test(what_ends_the_program_is_invalid))
