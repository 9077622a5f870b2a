/* The decoder, against the lengths that the assembler gives. */
#include "jvm/hotspot/x86_64/decode.h"
#include "support.h"

struct code {
    uintptr_t start, end;
};

/* Never run. In a section of data, the assembler would warn that it drops the line numbers. */
#define ASSEMBLE(text)                                                                             \
    ({                                                                                             \
        struct code assembled;                                                                     \
        __asm__(".pushsection .text.instructions, \"ax\"\n8: " text "\n9: .zero 16\n.popsection\n" \
                "lea 8b(%%rip), %0\nlea 9b(%%rip), %1"                                             \
                : "=r"(assembled.start), "=r"(assembled.end));                                     \
        assembled;                                                                                 \
    })

/* Each instruction of the text is followed by its length, in a byte. */
#define EACH(variable, values, text) ".irp " variable ", " values "\n" text "\n.endr\n"
#define MEASURED(instruction) "1: " instruction "\n2: .byte 2b - 1b\n"

#define ADDRESSES                                                                                  \
    "\"(%%rax)\", \"(%%rsp)\", \"(%%rbp)\", \"(%%r12)\", \"(%%r13)\", \"8(%%rbx)\", "              \
    "\"999(%%r15)\", \"999(%%rip)\", \"999\", \"999(,%%rcx,8)\", \"(%%rax,%%r9,2)\", "             \
    "\"8(%%rbp,%%rcx)\", \"999(%%rsp,%%rcx,4)\", \"8(%%eax)\""

/* With each way to address memory, as \at. */
#define assert_lengths(instruction)                                                                \
    check_lengths(ASSEMBLE(EACH("at", ADDRESSES, MEASURED(instruction))), instruction)
#define assert_step(text, added) check_step(ASSEMBLE(text), added, text)
#define assert_length(text) assert_step(text, 0)
#define assert_path_ends(text) assert_int_equal(midp_decode(ASSEMBLE(text).start).next, 0)

static void check_step(struct code code, intptr_t added_to_sp, const char *text)
{
    const struct instruction decoded = midp_decode(code.start);
    if (decoded.next != code.end || decoded.added_to_sp != added_to_sp)
        fail_msg("%s: %ld bytes, and %ld added to rsp", text, (long)(decoded.next - code.start),
                 (long)decoded.added_to_sp);
}

static void check_lengths(struct code code, const char *text)
{
    assert_true(code.start < code.end);
    for (uintptr_t at = code.start, next; at < code.end; at = next + 1) {
        next = midp_decode(at).next;
        if (next <= at || next >= code.end || *(const uint8_t *)next != next - at)
            fail_msg("%s: wrong at byte %ld", text, (long)(at - code.start));
    }
}

/* With each of those names as \op. */
#define assert_family(names, instruction)                                                          \
    check_lengths(ASSEMBLE(EACH("op", names, EACH("at", ADDRESSES, MEASURED(instruction)))), names)

#define ARITHMETIC "add, or, adc, sbb, and, sub, xor, cmp, test, mov"
#define CONDITIONS "o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g"

TEST(operations_on_integers)
{
    assert_family(ARITHMETIC, "\\op %%cl, \\at");
    assert_family(ARITHMETIC, "\\op %%r9, \\at");
    assert_family(ARITHMETIC, "\\op \\at, %%cl");
    assert_family(ARITHMETIC, "\\op \\at, %%ecx");
    assert_family("inc, dec, not, neg, mul, imul, div, idiv, shl, sar", "\\op\\()q \\at");
    assert_family("inc, dec, not, neg, mul, imul, div, idiv, shl, sar", "\\op\\()b \\at");
    assert_family("lea, imul, movslq, movzbq, movswq, bsf, bsr, popcnt, lzcnt", "\\op \\at, %%rdx");
    assert_family("xchg, xadd, cmpxchg, bts, btr, btc", "lock \\op %%rdx, \\at");
    assert_family(CONDITIONS, "cmov\\op \\at, %%edx");
    assert_family(CONDITIONS, "set\\op \\at");
    assert_family("fldl, fstpl, flds, fildl, prefetchw, prefetchnta, ldmxcsr, nopw", "\\op \\at");
    assert_family("cltq, cqto, nop, pause, cpuid, rdtsc, lfence, cld, stosq, vzeroupper", "\\op");
    assert_length("bswap %%r9");
    assert_length("rep movsb");
    assert_length("mov %%fs:8, %%rcx");
}

TEST(immediates_of_each_width)
{
    assert_family(ARITHMETIC, "\\op\\()b $1, \\at");
    assert_family(ARITHMETIC, "\\op\\()w $999, \\at");
    assert_family(ARITHMETIC, "\\op\\()l $1, \\at");
    assert_family(ARITHMETIC, "\\op\\()q $999, \\at");
    assert_family(ARITHMETIC, "\\op $1, %%al");
    assert_family(ARITHMETIC, "\\op $999, %%ax");
    assert_family(ARITHMETIC, "\\op $999, %%eax");
    assert_family(ARITHMETIC, "\\op $999, %%rax");
    assert_family("shl, sar, rol, bt", "\\op\\()q $3, \\at");
    assert_family("shld, shrd", "\\op $3, %%rax, \\at");
    assert_lengths("imul $3, \\at, %%eax");
    assert_lengths("imul $999, \\at, %%eax");
    assert_length("movabs $0x123456789, %%r10");
}

/* As in each call for a thread-local variable, in libjvm. */
TEST(a_wide_prefix_overrules_a_short_one)
{
    assert_length(".byte 0x66, 0x66, 0x48\ncall 9f");
}

TEST(operations_on_vectors)
{
#define PLAIN "addsd, mulps, xorpd, pxor, paddq, pcmpeqb, punpcklbw, pshufb, pmulld, aesenc"
#define WITH_BYTE "shufps, cmpps, palignr, pblendw, pclmulqdq"
    assert_family(PLAIN, "\\op \\at, %%xmm9");
    assert_family(PLAIN, "v\\op \\at, %%xmm1, %%xmm2");
    assert_family(WITH_BYTE ", pshufd, pinsrw, pcmpestri, roundsd", "\\op $1, \\at, %%xmm1");
    assert_family(WITH_BYTE, "v\\op $1, \\at, %%xmm1, %%xmm2");
    assert_family("vpaddd, vpshufb, vaddph, vfmadd132ph", "\\op \\at, %%zmm1, %%zmm20");
    assert_lengths("vpternlogd $1, \\at, %%zmm1, %%zmm2");
    assert_lengths("vmovdqu %%ymm1, \\at");
    assert_lengths("kmovq \\at, %%k1");
    assert_lengths("rorx $3, \\at, %%rax");
    assert_length("psrlq $3, %%xmm1");
    assert_length("vpsrlq $3, %%ymm1, %%ymm2");
    assert_length("pextrw $3, %%xmm1, %%eax");
}

TEST(what_moves_the_stack_pointer)
{
    assert_step("push %%rbp", -8);
    assert_step("push %%r15", -8);
    assert_step("pushq $1", -8);
    assert_step("pushq $999", -8);
    assert_step("pushq 8(%%rsp)", -8);
    assert_step("pushfq", -8);
    assert_step("pop %%r12", 8);
    assert_step("popq 8(%%rbp)", 8);
    assert_step("popfq", 8);
    assert_step("add $16, %%rsp", 16);
    assert_step("add $-128, %%rsp", -128);
    assert_step("sub $999, %%rsp", -999);
    assert_step("lea -16(%%rsp), %%rsp", -16);
    assert_step("lea 999(%%rsp), %%rsp", 999);
    assert_step("add $16, %%r12", 0);
    assert_step("lea 16(%%rsp), %%r12", 0);
    assert_step("addq $16, (%%rsp)", 0);
}

TEST(only_a_jump_forward_leads_elsewhere)
{
    assert_length("jmp 9f\nnop");
    assert_length("jmp 9f\n.zero 999");
    assert_length("jmp 8b");
    assert_family(CONDITIONS, "j\\op . + 20");
    assert_family(CONDITIONS, "j\\op . + 999");
    assert_length("call . + 999");
    assert_lengths("call *\\at");
}

TEST(where_the_path_ends)
{
    assert_path_ends("ret");
    assert_path_ends("leave");
    assert_path_ends("jmp *%%rax");
    assert_path_ends("jmp *8(%%rbx)");
    assert_path_ends("hlt");
    assert_path_ends("int3");
    assert_path_ends("ud2");
    assert_path_ends(".fill 20, 1, 0x66");
    assert_path_ends(".byte 0x62, 0xF4, 0x64, 0x18, 0xFF, 0xF0"); /* APX's push2 */
}

RUN_TESTS(cmocka_unit_test(operations_on_integers), cmocka_unit_test(immediates_of_each_width),
          cmocka_unit_test(a_wide_prefix_overrules_a_short_one),
          cmocka_unit_test(operations_on_vectors), cmocka_unit_test(what_moves_the_stack_pointer),
          cmocka_unit_test(only_a_jump_forward_leads_elsewhere),
          cmocka_unit_test(where_the_path_ends))
