/* IDs -> handles alone, as near to the cost of a raw pointer as the checks allow. Signal-safe. */
#include "base/sanitizers.h"
#include "read/view.h"

static void resolve_each(struct view *view, const mid_id *ids, size_t count, bool unswept,
                         mid_handle *handles)
{
    uint64_t stale = 0;
    for (size_t i = 0; i < count; i++) {
        mid_id id = ids[i];
        const struct directory_entry *entry = directory_entry(view->directory, id);
        uint64_t key = directory_key(entry);
        handles[i] = live_handle(view, entry, key, id, unswept);
        if (caa_unlikely(!key_is_published(view->directory, key, id)))
            stale += id_was_reclaimed(view, key, id);
    }
    count_up(&view->stale_resolves, stale);
}

/* ThreadSanitizer would not see a vector load as an acquire. */
#if defined(__x86_64__) && !THREAD_SANITIZED

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX2_INLINE inline AVX2 __attribute__((always_inline))
#define LANES 4
#define GROUP 16

/*
 * A CPU that has AVX loads 16 aligned bytes atomically with this instruction, so the key and its
 * origin belong together. An intrinsic could be merged into one that has no such guarantee.
 */
static AVX2_INLINE __m128i load_entry(struct directory directory, mid_id id)
{
    __m128i entry;
    __asm__ volatile("vmovdqa %1, %0" : "=x"(entry) : "m"(*directory_entry(directory, id)));
    return entry;
}

static AVX2_INLINE __m256i each_lane(uint64_t value)
{
    return _mm256_set1_epi64x((long long)value);
}

/*
 * False, with nothing written, unless every key is live: this is key_is_live(), four at a time. Two
 * passes with no branch on the data let the cache misses of each overlap. The tests for warnings
 * must come before the loads of the handles, so those are prefetched meanwhile.
 */
static AVX2_INLINE bool resolve_group(const struct view *view, struct directory directory,
                                      const mid_id *ids, size_t count, bool unswept,
                                      mid_handle *handles)
{
    _Alignas(__m256i) uintptr_t slots[GROUP];
    _Alignas(__m256i) uint64_t all_keys[GROUP];
    __m256i all_distances = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i += LANES) {
        __m256i even =
            _mm256_set_m128i(load_entry(directory, ids[i + 2]), load_entry(directory, ids[i]));
        __m256i odd =
            _mm256_set_m128i(load_entry(directory, ids[i + 3]), load_entry(directory, ids[i + 1]));
        __m256i keys = ~_mm256_unpacklo_epi64(even, odd),
                origins = _mm256_unpackhi_epi64(even, odd);
        __m256i words = _mm256_loadu_si256((const __m256i *)&ids[i]);
        all_distances |=
            _mm256_sub_epi64(keys & each_lane(~KEY_TAGS), words & each_lane(directory.id_mask));
        _mm256_store_si256((__m256i *)&slots[i], _mm256_add_epi64(origins, words));
        _mm256_store_si256((__m256i *)&all_keys[i], keys);
    }
    if (!_mm256_testz_si256(all_distances, each_lane(~VALUE_LOW_MASK)))
        return false;
#pragma GCC unroll 16
    for (size_t i = 0; unswept && i < count; i++)
        __builtin_prefetch((void *)(slots[i] * sizeof(handle_slot)));
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++) {
        bool unloaded = unswept && awaits_sweep(view, all_keys[i], ids[i]);
        handles[i] = unloaded ? 0 : handle_at_word(slots[i]);
    }
    return true;
}

static AVX2_INLINE void resolve_groups(struct view *view, const mid_id *ids, size_t count,
                                       bool unswept, mid_handle *handles)
{
    const struct directory directory = view->directory;
    size_t done = 0;
    for (; done + GROUP <= count; done += GROUP) {
        if (caa_unlikely(
                !resolve_group(view, directory, ids + done, GROUP, unswept, handles + done)))
            resolve_each(view, ids + done, GROUP, unswept, handles + done);
    }
    while (done + LANES <= count &&
           resolve_group(view, directory, ids + done, LANES, unswept, handles + done))
        done += LANES;
    if (done < count)
        resolve_each(view, ids + done, count - done, unswept, handles + done);
}

/* Two copies of the loop, so that the usual one has no test for warnings. */
static AVX2 void resolve_trustingly(struct view *view, const mid_id *ids, size_t count,
                                    mid_handle *handles)
{
    resolve_groups(view, ids, count, false, handles);
}

static AVX2 void resolve_warily(struct view *view, const mid_id *ids, size_t count,
                                mid_handle *handles)
{
    resolve_groups(view, ids, count, true, handles);
}

static inline bool try_vectors(struct view *view, const mid_id *ids, size_t count, bool unswept,
                               mid_handle *handles)
{
    if (count < LANES || !__builtin_cpu_supports("avx2"))
        return false;
    if (unswept)
        resolve_warily(view, ids, count, handles);
    else
        resolve_trustingly(view, ids, count, handles);
    return true;
}

#else
#define try_vectors(view, ids, count, unswept, handles) false
#endif

mid_status mid_resolve_handles(const mid_section *section, const mid_id *ids, size_t count,
                               mid_handle *handles)
{
    PASS_ON(reader_of(section), mid_resolve_handles, section, ids, count, handles);
    if (count > MID_MAX_BATCH)
        return MID_E_LIMIT;
    if (!section || !section->reader || (count > 0 && (!ids || !handles)))
        return MID_E_ARGUMENT;
    struct view *view = section->reader->view;
    bool unswept = unloads_are_unswept(view);
    if (!try_vectors(view, ids, count, unswept, handles))
        resolve_each(view, ids, count, unswept, handles);
    return MID_OK;
}
