#include "jvm/hotspot/x86_64/decode.h"

#include "base/hot.h"

/*
 * What follows each opcode:
 *
 *   .  nothing         m  a ModRM operand       p  it is a prefix   V  a vector prefix
 *   b  a byte          B  ModRM and a byte      r  it is REX        x  the path ends, or is unknown
 *   z  2 or 4 bytes    Z  ModRM and 2 or 4      v  2, 4 or 8 bytes  2  an opcode of the next map
 */
static const char one_byte_map[] = "mmmmbzxxmmmmbzx2"
                                   "mmmmbzxxmmmmbzxx"
                                   "mmmmbzpxmmmmbzpx"
                                   "mmmmbzpxmmmmbzpx"
                                   "rrrrrrrrrrrrrrrr"
                                   "................"
                                   "xxVmppppzZbB...."
                                   "bbbbbbbbbbbbbbbb"
                                   "BZxBmmmmmmmmmmmm"
                                   "..........x....."
                                   "xxxx....bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBxxVVBZxxxxxxxx"
                                   "mmmmxxx.mmmmmmmm"
                                   "bbbbxxxxzzxbxxxx"
                                   "pxppx.mm......mm";
static const char two_byte_map[] = "mxxxxxxxxxxxxmxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "xxxxxxxxmmmmmmmm"
                                   "x.xxxxxx2x2xxxxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.mmmmmmmm"
                                   "zzzzzzzzzzzzzzzz"
                                   "mmmmmmmmmmmmmmmm"
                                   "xx.mBmxxxxxmBmmm"
                                   "mmmmmmmmmxBmmmmm"
                                   "mmBmBBBm........"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmx";
_Static_assert(sizeof one_byte_map == 257 && sizeof two_byte_map == 257, "one for each opcode");

#define REX_WIDE 0x48
#define MODRM_ADD_TO_RSP 0xC4
#define MODRM_SUBTRACT_FROM_RSP 0xEC
/* ModRM and SIB for rsp from rsp, before a displacement of one byte, and of four. */
#define LEA_RSP_NEAR 0x2464
#define LEA_RSP_FAR 0x24A4
#define KNOWN_VECTOR_MAPS 0x6E /* 1, 2, 3, 5 and 6. APX's 4 has immediates, and pushes. */
#define MOST_PREFIXES 14

struct decoder {
    uintptr_t at;
    uint8_t rex;
    bool is_short; /* its operands have 16 bits */
};

static void skip_modrm(struct decoder *decoder)
{
    const uint8_t modrm = peek8(decoder->at++);
    const unsigned mode = modrm >> 6;
    if (mode == 3)
        return;
    const unsigned base = (modrm & 7) == 4 ? peek8(decoder->at++) & 7U : modrm & 7U;
    if (mode != 0 || base == 5)
        decoder->at += mode == 1 ? 1 : 4;
}

/* Gives the address after the instruction, or 0. */
static IN_SAMPLING uintptr_t skip_operands(struct decoder *decoder, char form)
{
    const bool is_long = (decoder->rex & REX_WIDE) == REX_WIDE;
    const uintptr_t wide = decoder->is_short && !is_long ? 2 : 4;
    if (form == 'm' || form == 'B' || form == 'Z')
        skip_modrm(decoder);
    if (form == 'b' || form == 'B')
        return decoder->at + 1;
    if (form == 'z' || form == 'Z' || form == 'v')
        return decoder->at + (form == 'v' && is_long ? 8 : wide);
    return form == 'm' || form == '.' ? decoder->at : 0;
}

/* The maps are numbered as in a vector prefix. */
static IN_SAMPLING uintptr_t skip_in_map(struct decoder *decoder, unsigned map)
{
    const uint8_t opcode = peek8(decoder->at++);
    if (map == 1 && two_byte_map[opcode] == '2') {
        map = opcode == 0x38 ? 2 : 3;
        decoder->at++;
    }
    if (map == 1)
        return skip_operands(decoder, two_byte_map[opcode]);
    return skip_operands(decoder, map == 3 ? 'B' : 'm');
}

static uintptr_t skip_vector(struct decoder *decoder, uint8_t prefix)
{
    const unsigned map = prefix == 0xC5 ? 1 : peek8(decoder->at) & 7U;
    decoder->at += prefix == 0xC5 ? 1 : prefix == 0xC4 ? 2 : 3;
    return KNOWN_VECTOR_MAPS >> map & 1 ? skip_in_map(decoder, map) : 0;
}

/* After the opcode of a one-byte instruction. */
static struct instruction decode_plain(struct decoder *decoder, uint8_t opcode)
{
    const uintptr_t operands = decoder->at;
    const uint8_t modrm = peek8(operands), extension = modrm >> 3 & 7;
    struct instruction decoded = {skip_operands(decoder, one_byte_map[opcode]), 0};
    if ((opcode >= 0x50 && opcode <= 0x57) || opcode == 0x68 || opcode == 0x6A || opcode == 0x9C ||
        (opcode == 0xFF && extension == 6)) {
        decoded.added_to_sp = -WORD;
    } else if ((opcode >= 0x58 && opcode <= 0x5F) || opcode == 0x8F || opcode == 0x9D) {
        decoded.added_to_sp = WORD;
    } else if ((opcode == 0x81 || opcode == 0x83) && decoder->rex == REX_WIDE) {
        const intptr_t amount = opcode == 0x83 ? (int8_t)peek8(operands + 1) : peek32(operands + 1);
        decoded.added_to_sp =
            amount * ((modrm == MODRM_ADD_TO_RSP) - (modrm == MODRM_SUBTRACT_FROM_RSP));
    } else if (opcode == 0x8D && decoder->rex == REX_WIDE && peek16(operands) == LEA_RSP_NEAR) {
        decoded.added_to_sp = (intptr_t)(int8_t)peek8(operands + 2);
    } else if (opcode == 0x8D && decoder->rex == REX_WIDE && peek16(operands) == LEA_RSP_FAR) {
        decoded.added_to_sp = peek32(operands + 2);
    } else if (opcode == 0xE9 || opcode == 0xEB) { /* jmp */
        const int32_t distance = opcode == 0xEB ? (int8_t)peek8(operands) : peek32(operands);
        decoded.next += distance > 0 ? (uintptr_t)distance : 0;
    } else if (opcode == 0xFF && (extension == 4 || extension == 5)) { /* an indirect one */
        decoded.next = 0;
    } else if ((opcode == 0xF6 || opcode == 0xF7) && extension == 0) { /* test has an immediate */
        decoded.next = skip_operands(decoder, opcode == 0xF6 ? 'b' : 'z');
    }
    return decoded;
}

IN_SAMPLING struct instruction midp_decode(uintptr_t pc)
{
    struct decoder decoder = {.at = pc};
    while (decoder.at - pc <= MOST_PREFIXES) {
        const uint8_t byte = peek8(decoder.at++);
        switch (one_byte_map[byte]) {
        case 'p':
            decoder.is_short |= byte == 0x66;
            break;
        case 'r':
            decoder.rex = byte;
            break;
        case '2':
            return (struct instruction){skip_in_map(&decoder, 1), 0};
        case 'V':
            return (struct instruction){skip_vector(&decoder, byte), 0};
        default:
            return decode_plain(&decoder, byte);
        }
    }
    return (struct instruction){0, 0};
}
