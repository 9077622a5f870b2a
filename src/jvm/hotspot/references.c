#include "jvm/hotspot/references.h"

#include "jvm/hotspot/vm_flags.h"

#define FORWARDED 3 /* the low bits of a mark word, under Shenandoah */

/* ZGC has a forwarding for each page that it empties: a hash table of where the objects have gone.
 */
#define GRANULE_SHIFT 21
#define ENTRY_IS_USED 1
#define ENTRY_FROM_SHIFT 46 /* below that and above bit 0 is the copy's offset in the heap */
#define MOST_PROBES 256

/* One of four bits says at which turn of each generation a reference was last right. */
#define REMAPPED_SHIFT 12
#define REMAPPED_BITS 0xF000
#define YOUNG_TURN 1
#define OLD_TURN 2
#define OLD_TO_OLD 0x30 /* both of the remembered bits */

/* A ZGeneration, in words from its pointer to the page allocator. */
enum {
    GENERATION_ID = -1,
    GENERATION_PAGE_TABLE = 1,
    GENERATION_FORWARDINGS = 2,
};

/* ---- ZGC ---- */

static uint32_t hash_of_zgc(uint32_t key)
{
    key = (key << 15) - key - 1;
    key = (key ^ key >> 12) * 5;
    key = (key ^ key >> 4) * 2057;
    return key ^ key >> 16;
}

static uintptr_t forwarding_of(const struct references *references, uintptr_t table,
                               uintptr_t object)
{
    return peek_slot(table, (intptr_t)((object & references->offset_mask) >> GRANULE_SHIFT));
}

/* An object that has no entry yet is given up. So if a JDK changes the hash, walks are only cut. */
static uintptr_t forward(const struct references *references, uintptr_t table, uintptr_t object)
{
    const struct zgc_layout *zgc = references->zgc;
    const uintptr_t forwarding = forwarding_of(references, table, object);
    if (!forwarding)
        return object;
    const uintptr_t in_page = (object & references->offset_mask) -
                              peek(forwarding + zgc->forwarding.page + zgc->page_start);
    const uintptr_t index = in_page >> peek(forwarding + zgc->forwarding.alignment_shift) % 64;
    const uintptr_t mask = peek(forwarding + zgc->forwarding.entry_count) - 1;
    for (uintptr_t probe = 0; probe < MOST_PROBES; probe++) {
        const uintptr_t entry =
            peek_slot(forwarding + zgc->forwarding.size,
                      (intptr_t)((hash_of_zgc((uint32_t)index) + probe) & mask));
        if (!(entry & ENTRY_IS_USED))
            break;
        if (entry >> ENTRY_FROM_SHIFT == index)
            return (object & ~references->offset_mask) |
                   (entry % (UINT64_C(1) << ENTRY_FROM_SHIFT)) >> 1;
    }
    return MAY_BE_MOVING;
}

static uintptr_t remapped_bit_of(uintptr_t word)
{
    return (ARE_REMAPPED_BITS_INVERTED ? ~word : word) & REMAPPED_BITS;
}

/* As ZBarrier::remap_generation() chooses. */
static uintptr_t follow_z(const struct references *references, uintptr_t word)
{
    const uintptr_t good = remapped_bit_of(peek(references->colours_address));
    if (word <= UINT16_MAX) /* a null may have any colour */
        return 0;
    if (!remapped_bit_of(word) || !good)
        return MAY_BE_MOVING;
    const int bit = __builtin_ctzl(remapped_bit_of(word));
    const int turns_missed = (bit - REMAPPED_SHIFT) ^ (__builtin_ctzl(good) - REMAPPED_SHIFT);
    const uintptr_t object = word >> address_shift_for(bit);
    if (turns_missed == 0)
        return object;
    const bool is_young = turns_missed == YOUNG_TURN ||
                          (turns_missed != OLD_TURN && (word & OLD_TO_OLD) != OLD_TO_OLD &&
                           forwarding_of(references, references->young_forwardings, object));
    return forward(references,
                   is_young ? references->young_forwardings : references->old_forwardings, object);
}

/* The generations are in no table. Each starts with its ID, and with pointers to two parts that
 * are. */
static bool find_generations(uintptr_t heap, struct references *references)
{
    const struct zgc_layout *zgc = references->zgc;
    const uintptr_t allocator = heap + zgc->heap.page_allocator,
                    page_table = heap + zgc->heap.page_table;
    for (uintptr_t at = heap; at < heap + zgc->heap.size; at += WORD) {
        /* A table starts with its length. */
        const uintptr_t table = at + GENERATION_FORWARDINGS * WORD;
        if (peek(at) != allocator || peek_slot(at, GENERATION_PAGE_TABLE) != page_table ||
            peek(table) - 1 > references->offset_mask >> GRANULE_SHIFT)
            continue;
        const bool is_old = (uint8_t)peek_slot(at, GENERATION_ID);
        *(is_old ? &references->old_forwardings : &references->young_forwardings) =
            peek(table + zgc->table_entries);
    }
    return references->young_forwardings && references->old_forwardings;
}

static bool open_zgc(const struct layout *layout, uintptr_t collected_heap,
                     struct references *references)
{
    const bool is_x =
        layout->x.globals_address != NO_FIELD && !midp_vm_flag_is_on(layout, "ZGenerational");
    const struct zgc_layout *zgc = references->zgc = is_x ? &layout->x : &layout->z;
    const uintptr_t globals = peek(zgc->globals_address), heap = collected_heap + zgc->heap.start;
    references->form = is_x ? REFERENCES_OF_X : REFERENCES_OF_Z;
    references->colours_address = peek(globals + (is_x ? zgc->bad_colours : zgc->good_colours));
    references->offset_mask = peek(peek(globals + zgc->offset_mask));
    if (!is_x)
        return find_generations(heap, references);
    references->young_forwardings = references->old_forwardings =
        peek(heap + zgc->heap.forwardings + zgc->table_entries);
    return references->old_forwardings != 0;
}

/* ---- Any collector ---- */

static uintptr_t newest_copy(const struct references *references, uintptr_t object)
{
    const uintptr_t mark = references->is_shenandoah && object ? peek(object) : 0;
    return (mark & FORWARDED) == FORWARDED && mark >= WORD ? mark & -(uintptr_t)WORD : object;
}

uintptr_t midp_load_root(const struct references *references, uintptr_t address)
{
    const uintptr_t word = peek(address);
    if (references->form == REFERENCES_OF_X && word & peek(references->colours_address))
        return forward(references, references->old_forwardings, word);
    return newest_copy(references, word);
}

uintptr_t midp_load_reference(const struct references *references, uintptr_t address)
{
    if (references->form == REFERENCES_OF_Z)
        return follow_z(references, peek(address));
    if (references->form != REFERENCES_NARROW)
        return midp_load_root(references, address);
    const uintptr_t narrow = (uint32_t)peek32(address);
    return narrow ? newest_copy(references,
                                references->narrow_base + (narrow << references->narrow_shift))
                  : 0;
}

bool midp_references_open(const struct layout *layout, struct references *references)
{
    const uintptr_t heap = peek(layout->heap.address);
    *references = (struct references){
        .is_shenandoah = midp_vm_flag_is_on(layout, "UseShenandoahGC"),
        .collections_address = heap + layout->heap.collections,
        .is_collecting_address = heap + layout->heap.is_collecting,
    };
    if (midp_vm_flag_is_on(layout, "UseZGC"))
        return open_zgc(layout, heap, references);
    if (midp_vm_flag_is_on(layout, "UseCompressedOops")) {
        references->form = REFERENCES_NARROW;
        references->narrow_base = peek(layout->heap.narrow_base_address);
        references->narrow_shift = (uint32_t)peek32(layout->heap.narrow_shift_address);
    }
    return true;
}
