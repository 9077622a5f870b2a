#include "jvm/hotspot/x86_64/decode.h"

#include "base/hot.h"

/*
 * What follows each opcode, in the maps of one and of two bytes:
 *
 *   .  nothing        m  ModRM               p  it is a prefix    V  a vector prefix
 *   b  a byte         B  ModRM and a byte    r  it is REX         x  it is unknown, or fatal
 *   z  2 or 4 bytes   Z  ModRM and 2 or 4    v  2, 4 or 8 bytes   2  an opcode of the next map
 *
 * And which registers it writes. A capital means a byte, where 4 to 7 can be ah to bh:
 *
 *   .  none    g  `reg`    e  `rm`    x  both    a  rax    s  rax, rcx, rdx, rsi, rdi and `rm`
 *   ?  that depends on more than the opcode
 */
/* clang-format off */
static IN_SAMPLING_TABLES const char forms[2][257] = {
    "mmmmbzxxmmmmbzx2" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr" "................" "xxVmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "xxxx....bz......" "bbbbbbbbvvvvvvvv"
    "BBx.VVBZx.xxxxxx" "mmmmxxx.mmmmmmmm" "bbbbxxxxzzxbxxxx" "pxppx.mm......mm",

    "mmxxx.xxxxxxxmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.xxxxxx2x2xxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx",
};
static IN_SAMPLING_TABLES const char writes[2][257] = {
    "EeGgaa..EeGgaa.." "EeGgaa..EeGgaa.." "EeGgaa..EeGgaa.." "EeGgaa.........."
    "................" "........gggggggg" "...g.....g.gssss" "................"
    "??.?..XxEeGgeg.e" "????????as.....a" "....ssss..ssssss" "GGGGGGGGgggggggg"
    "Ee....Ee........" "EeEe...a.......a" "sss............." "......??......??",

    "e?...?.........." "................" "............gg.." ".s.............."
    "gggggggggggggggg" "g..............." "................" "........??....?."
    "................" "EEEEEEEEEEEEEEEE" "..?.ee.....eee.g" "ss.e..ggg.eegggg"
    "Xx...g.sgggggggg" ".......g........" "................" "................",
};
/* clang-format on */

#define REX_WIDE 8
#define REX_REG 4
#define REX_INDEX 2
#define REX_BASE 1
#define KNOWN_VECTOR_MAPS 0x6E /* 1, 2, 3, 5 and 6. APX's 4 has immediates, and pushes. */
#define MOST_PREFIXES 14
#define BIT(number) (1U << (number))
#define WRITTEN_BY_STRINGS (BIT(RAX) | BIT(RCX) | BIT(RDX) | BIT(RSI) | BIT(RDI))

struct decoder {
    uintptr_t at;
    uint8_t rex;
    uint8_t size_prefix, repeat_prefix; /* or what a vector prefix has in their place */
    uint8_t third;                      /* a vector prefix's register */
    bool is_vector;
};

static uint8_t extended(const struct decoder *decoder, unsigned bits, unsigned rex_bit)
{
    return (uint8_t)((bits & 7) | (decoder->rex & rex_bit ? 8 : 0));
}

static int64_t read_signed(struct decoder *decoder, unsigned size)
{
    const uintptr_t at = decoder->at;
    decoder->at += size;
    return size == 1   ? (int8_t)peek8(at)
           : size == 2 ? (int16_t)peek16(at)
           : size == 4 ? peek32(at)
                       : (int64_t)peek(at);
}

static void read_modrm(struct decoder *decoder, struct instruction *decoded)
{
    const uint8_t modrm = peek8(decoder->at++);
    const unsigned mode = modrm >> 6;
    decoded->reg = extended(decoder, modrm >> 3, REX_REG);
    if (mode == 3) {
        decoded->rm = extended(decoder, modrm, REX_BASE);
        return;
    }
    const bool has_sib = (modrm & 7) == RSP;
    const uint8_t sib = has_sib ? peek8(decoder->at++) : RSP << 3 | (modrm & 7);
    const uint8_t index = has_sib ? extended(decoder, sib >> 3, REX_INDEX) : RSP;
    const bool lacks_base = mode == 0 && (sib & 7) == RBP;
    decoded->base = !lacks_base ? extended(decoder, sib, REX_BASE) : has_sib ? NO_REGISTER : RIP;
    decoded->index = index == RSP ? NO_REGISTER : index;
    decoded->scale_shift = sib >> 6;
    if (mode != 0 || lacks_base)
        decoded->displacement = (int32_t)read_signed(decoder, mode == 1 ? 1 : 4);
}

/* Gives the map. Such a prefix has REX's bits and its register inverted. */
static unsigned read_vector_prefix(struct decoder *decoder, uint8_t prefix)
{
    const uint8_t first = peek8(decoder->at),
                  last = prefix == 0xC5 ? first : peek8(decoder->at + 1);
    decoder->at += prefix == 0xC5 ? 1 : prefix == 0xC4 ? 2 : 3;
    decoder->is_vector = true;
    decoder->rex = ~first >> 5 & (prefix == 0xC5 ? REX_REG : 7);
    decoder->third = ~last >> 3 & 15;
    decoder->repeat_prefix = (last & 3) == 2 ? 0xF3 : (last & 3) == 3 ? 0xF2 : 0;
    return prefix == 0xC5 ? 1 : first & 7U;
}

/* Gives its form. */
static char read_opcode(struct decoder *decoder, struct instruction *decoded)
{
    const uintptr_t start = decoder->at;
    uint8_t byte = peek8(decoder->at++);
    for (; forms[0][byte] == 'p' || forms[0][byte] == 'r'; byte = peek8(decoder->at++)) {
        if (decoder->at - start > MOST_PREFIXES)
            return 'x';
        decoder->rex = forms[0][byte] == 'r' ? byte : 0;
        decoder->size_prefix |= byte == 0x66;
        decoder->repeat_prefix = byte == 0xF2 || byte == 0xF3 ? byte : decoder->repeat_prefix;
    }
    unsigned map =
        forms[0][byte] == 'V' ? read_vector_prefix(decoder, byte) : forms[0][byte] == '2';
    if (decoder->is_vector && !(KNOWN_VECTOR_MAPS >> map & 1))
        return 'x';
    if (map > 0)
        byte = peek8(decoder->at++);
    if (map == 1 && forms[1][byte] == '2') {
        map = byte == 0x38 ? 2 : 3;
        byte = peek8(decoder->at++);
    }
    decoded->opcode = (uint16_t)IN_MAP(map, byte);
    return (char)(map <= 1 ? forms[map][byte] : map == 3 ? 'B' : 'm');
}

static unsigned bit_of(const struct decoder *decoder, unsigned number, bool is_byte)
{
    return number == NO_REGISTER ? 0 : BIT(is_byte && !decoder->rex ? number & 3 : number);
}

/* For '?', and for the maps of three bytes. */
static unsigned written_by_rare(const struct decoder *decoder, const struct instruction *decoded)
{
    const unsigned opcode = decoded->opcode, extension = decoded->reg & 7U;
    const bool is_byte = opcode == 0x80 || opcode == 0xF6 || opcode == 0xFE;
    const unsigned reg = BIT(decoded->reg), rm = bit_of(decoder, decoded->rm, is_byte);
    switch (opcode) {
    case 0x80 ... 0x83: /* 7 compares */
        return extension == 7 ? 0 : rm;
    case 0x90 ... 0x97: /* xchg with rax; so is nop */
        return decoded->reg == RAX ? 0 : reg | BIT(RAX);
    case 0xF6 ... 0xF7: /* test, not, neg, and multiplying and dividing */
        return extension < 2 ? 0 : extension < 4 ? rm : BIT(RAX) | BIT(RDX);
    case 0xFE ... 0xFF: /* inc and dec */
        return extension < 2 ? rm : 0;
    case IN_MAP(1, 0x01): /* xgetbv, rdtscp */
    case IN_MAP(1, 0xA2): /* cpuid */
        return BIT(RAX) | BIT(RCX) | BIT(RDX) | (opcode == IN_MAP(1, 0xA2) ? BIT(RBX) : 0);
    case IN_MAP(1, 0x05): /* syscall */
        return BIT(RAX) | BIT(RCX) | BIT(R11);
    case IN_MAP(1, 0x78)... IN_MAP(1, 0x79): /* a number's conversion */
        return decoder->repeat_prefix ? reg : 0;
    case IN_MAP(1, 0x7E): /* movd and movq */
        return decoder->repeat_prefix ? 0 : rm;
    case IN_MAP(2, 0xF0)... IN_MAP(2, 0xFF):
        /* crc32, adcx, and BMI. blsr and mulx write the third register. */
        if (opcode == IN_MAP(2, 0xF3))
            return BIT(decoder->third);
        return reg | (opcode == IN_MAP(2, 0xF6) && decoder->is_vector ? BIT(decoder->third) : 0);
    case IN_MAP(3, 0x14)... IN_MAP(3, 0x17): /* pextr */
        return rm;
    case IN_MAP(3, 0x61): /* pcmpestri */
    case IN_MAP(3, 0x63): /* pcmpistri */
        return BIT(RCX);
    case IN_MAP(3, 0xF0): /* rorx */
        return reg;
    default:
        return 0;
    }
}

static unsigned written_by(const struct decoder *decoder, const struct instruction *decoded)
{
    const unsigned map = decoded->opcode >> 8, byte = decoded->opcode & 0xFF;
    /* With a vector prefix the rows of cmov and set are of masks, and only kmov has a register. */
    if (decoder->is_vector && map == 1 && (byte >> 4 == 4 || byte >> 4 == 9))
        return byte == 0x93 ? BIT(decoded->reg) : 0;
    const int what = map <= 1 ? (unsigned char)writes[map][byte] : '?';
    const bool is_byte = what >= 'A' && what <= 'Z';
    const unsigned reg = bit_of(decoder, decoded->reg, is_byte),
                   rm = bit_of(decoder, decoded->rm, is_byte);
    switch (is_byte ? what - 'A' + 'a' : what) {
    case 'g':
        return reg;
    case 'e':
        return rm;
    case 'x':
        return reg | rm;
    case 'a':
        return BIT(RAX);
    case 's':
        return WRITTEN_BY_STRINGS | rm;
    case '?':
        return written_by_rare(decoder, decoded);
    default:
        return 0;
    }
}

IN_SAMPLING void midp_decode(uintptr_t pc, struct instruction *decoded)
{
    struct decoder decoder = {.at = pc};
    *decoded = (struct instruction){.rm = NO_REGISTER, .base = NO_REGISTER, .index = NO_REGISTER};
    char form = read_opcode(&decoder, decoded);
    /* Zeros are what cannot be read, and each try at that takes a fault. */
    if (form == 'x' || form == '2' || (decoded->opcode == 0 && peek8(decoder.at) == 0))
        return;
    decoded->is_wide = decoder.rex & REX_WIDE;
    decoded->reg = extended(&decoder, decoded->opcode, REX_BASE);
    if (form == 'm' || form == 'B' || form == 'Z')
        read_modrm(&decoder, decoded);
    if ((decoded->opcode == 0xF6 || decoded->opcode == 0xF7) && (decoded->reg & 7) == 0)
        form = decoded->opcode == 0xF6 ? 'B' : 'Z'; /* test has an immediate */
    if (form == 'b' || form == 'B')
        decoded->immediate = read_signed(&decoder, 1);
    else if (form == 'v' && decoded->is_wide)
        decoded->immediate = read_signed(&decoder, 8);
    else if (form == 'z' || form == 'Z' || form == 'v')
        decoded->immediate =
            read_signed(&decoder, decoder.size_prefix && !decoded->is_wide ? 2 : 4);
    decoded->written = (uint16_t)written_by(&decoder, decoded);
    decoded->next = decoder.at;
}
