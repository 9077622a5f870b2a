#include "jvm/hotspot/site_memo.h"

#include "base/hot.h"
#include "jvm/hotspot/seqlock.h"

static size_t place_of(uintptr_t pc, size_t first)
{
    return (home_of_site(pc) + first / FRAMES_IN_MEMO) % (1 << SITE_MEMO_BITS);
}

static size_t frames_from(size_t first, size_t count)
{
    return count - first < FRAMES_IN_MEMO ? count - first : FRAMES_IN_MEMO;
}

static bool recall_part(const struct site_memo *memo, uintptr_t pc, size_t first,
                        struct site_frames *frames)
{
    __builtin_prefetch(memo->ids);
    const uint64_t sequence = seqlock_begin_read(&memo->sequence);
    const size_t count = READ(memo, count);
    if (READ(memo, pc) != pc || READ(memo, first) != first || count <= first)
        return false;
    const struct nmethod_marks noted = {READ(memo, nmethod.address), READ(memo, nmethod.header_end),
                                        READ(memo, nmethod.block_length),
                                        READ(memo, nmethod.compile_id)};
    frames->frame_size = READ(memo, frame_size);
    frames->compiler = READ(memo, compiler);
    frames->count = count;
    for (size_t i = 0; i < frames_from(first, count); i++) {
        frames->ids[first + i] = READ(memo, ids[i]);
        frames->locations[first + i] = READ(memo, locations[i]) - 1;
    }
    if (first == 0)
        frames->nmethod = noted;
    return seqlock_end_read(&memo->sequence, sequence) && is_same_nmethod(noted, frames->nmethod);
}

IN_SAMPLING bool midp_site_recall(const struct site_memos *memos, uintptr_t pc,
                                  struct site_frames *frames)
{
    size_t first = 0;
    do {
        if (!recall_part(&memos->of[place_of(pc, first)], pc, first, frames))
            return false;
    } while ((first += FRAMES_IN_MEMO) < frames->count);
    return true;
}

IN_SIGHTING void midp_site_note(struct site_memos *memos, uintptr_t pc,
                                const struct site_frames *frames)
{
    const struct nmethod_marks marks = frames->nmethod;
    if (!marks.address || marks.compile_id <= 0)
        return;
    for (size_t first = 0; first < frames->count; first += FRAMES_IN_MEMO) {
        struct site_memo *memo = &memos->of[place_of(pc, first)];
        if (!seqlock_begin_write(&memo->sequence))
            continue;
        WRITE(memo, pc, pc);
        WRITE(memo, nmethod.address, marks.address);
        WRITE(memo, nmethod.header_end, marks.header_end);
        WRITE(memo, nmethod.block_length, marks.block_length);
        WRITE(memo, nmethod.compile_id, marks.compile_id);
        WRITE(memo, frame_size, (uint32_t)frames->frame_size);
        WRITE(memo, first, (uint8_t)first);
        WRITE(memo, compiler, (uint8_t)frames->compiler);
        WRITE(memo, count, (uint8_t)frames->count);
        for (size_t i = 0; i < frames_from(first, frames->count); i++) {
            WRITE(memo, ids[i], frames->ids[first + i]);
            WRITE(memo, locations[i], (uint16_t)(frames->locations[first + i] + 1));
        }
        seqlock_end_write(&memo->sequence);
    }
}

void midp_site_erase(struct site_memos *memos, uintptr_t pc)
{
    struct site_memo *memo = &memos->of[place_of(pc, 0)];
    if (READ(memo, pc) == pc && seqlock_begin_write(&memo->sequence)) {
        WRITE(memo, count, 0);
        seqlock_end_write(&memo->sequence);
    }
}
