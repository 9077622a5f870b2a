#include "native/kept_file.h"

#include <methodid/native.h>

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* Mappings are rounded up to pages. */
#define FIRST_PAGE 1

#define PAGEMAP_IS_OF_FILE (UINT64_C(1) << 61)
#define PAGEMAP_IS_SWAPPED_OR_PRESENT (UINT64_C(3) << 62)

/* The limit keeps retain mode from using up the process's mappings. */
static _Atomic uint64_t kept_files;

static bool has_build_id_of(int descriptor, const struct image *image)
{
    uint8_t id[MID_NATIVE_MAX_BUILD_ID_BYTES];
    return pread(descriptor, id, image->build_id_size, (off_t)image->build_id_in_file) ==
               (ssize_t)image->build_id_size &&
           memcmp(id, image->build_id, image->build_id_size) == 0;
}

static struct kept_file kept(void *mapping)
{
    return (struct kept_file){mapping == MAP_FAILED ? NULL : mapping, FIRST_PAGE};
}

/*
 * A path may name anything by now, and opening a device has effects. A descriptor's number is soon
 * another file's, and closing that file would release the host's locks on it.
 */
static bool is_harmless_to_open(const char *path)
{
    struct stat file;
    const bool is_special = strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/", 5) == 0;
    return !(is_special && strstr(path, "/fd/")) && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/* `image` is optional. */
static struct kept_file map_if_of(const char *path, const struct image *image)
{
    const int descriptor = is_harmless_to_open(path) ? open(path, OPEN_FLAGS) : -1;
    if (descriptor < 0)
        return kept(NULL);
    void *mapping = !image || has_build_id_of(descriptor, image)
                        ? mmap(NULL, FIRST_PAGE, PROT_READ, MAP_PRIVATE, descriptor, 0)
                        : NULL;
    close(descriptor);
    return kept(mapping);
}

struct kept_file midp_native_map_file(const char *path)
{
    return map_if_of(path, NULL);
}

static bool is_as_in_its_file(const char *page)
{
    const int pagemap = open("/proc/self/pagemap", OPEN_FLAGS);
    if (pagemap < 0)
        return false;
    uint64_t entry;
    const off_t place = (off_t)((uintptr_t)page / (size_t)getpagesize() * sizeof entry);
    const bool was_read = pread(pagemap, &entry, sizeof entry, place) == sizeof entry;
    close(pagemap);
    return was_read && (entry & PAGEMAP_IS_OF_FILE || !(entry & PAGEMAP_IS_SWAPPED_OR_PRESENT));
}

static void *move_and_leave_mapped(const void *page)
{
    const size_t size = (size_t)getpagesize();
    return mremap((void *)page, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
}

/* qemu-user takes the flag but treats the old page as unmapped, and the library would crash. */
static bool old_pages_stay_mapped(void)
{
    void *trial =
        mmap(NULL, FIRST_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct kept_file old = kept(trial),
                           moved = kept(old.start ? move_and_leave_mapped(trial) : NULL);
    const bool can_be_written = moved.start && uname(trial) == 0;
    midp_native_unmap_file(old);
    midp_native_unmap_file(moved);
    return can_be_written;
}

/*
 * The only way to a file with no name that needs no privilege. The old mapping stays, and reads the
 * file anew. So the page would lose any change, such as a breakpoint, and must have none.
 */
static struct kept_file map_again(const char *page)
{
    const bool is_safe = page && old_pages_stay_mapped() && is_as_in_its_file(page);
    return kept(is_safe ? move_and_leave_mapped(page) : NULL);
}

struct kept_file midp_native_keep_image(const struct image *image)
{
    if (image->is_vdso)
        return (struct kept_file){(char *)image->file_start, 0};
    if (midp_native_kept_files() >= MID_NATIVE_MAX_KEPT_FILES)
        return kept(NULL);
    struct kept_file file =
        image->sure_path ? midp_native_map_file(image->sure_path) : map_if_of(image->path, image);
    if (!file.start)
        file = map_again(image->file_start);
    atomic_fetch_add_explicit(&kept_files, file.start != NULL, memory_order_relaxed);
    return file;
}

void midp_native_unmap_file(struct kept_file file)
{
    if (file.start && file.size)
        munmap(file.start, file.size);
}

void midp_native_release_image(struct kept_file file)
{
    midp_native_unmap_file(file);
    atomic_fetch_sub_explicit(&kept_files, file.start && file.size, memory_order_relaxed);
}

uint64_t midp_native_kept_files(void)
{
    return atomic_load_explicit(&kept_files, memory_order_relaxed);
}

bool midp_native_resize_file(struct kept_file *file, size_t size)
{
    if (file->size == 0)
        return true;
    void *moved = mremap(file->start, file->size, size, MREMAP_MAYMOVE);
    if (moved != MAP_FAILED)
        *file = (struct kept_file){moved, size};
    return moved != MAP_FAILED;
}
