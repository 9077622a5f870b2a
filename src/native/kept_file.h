/*
 * Keeping a library's file, whatever becomes of its path. A mapping of the first page does that,
 * with no descriptor, and can be grown to the whole file when that is read. Signal-safe but for
 * errno.
 */
#ifndef MIDP_NATIVE_KEPT_FILE_H
#define MIDP_NATIVE_KEPT_FILE_H

#include "native/image.h"

/* Read it only with peek.h: the file may have been cut short. */
struct kept_file {
    char *start; /* NULL for none */
    size_t size; /* 0 for the vDSO, which is mapped whole and is not ours */
};

/* For an image with a build ID or a sure path. */
struct kept_file midp_native_keep_image(const struct image *image);
void midp_native_release_image(struct kept_file file);
uint64_t midp_native_kept_files(void);

/* Any file, for a moment. It does not count towards the limit. `start` is NULL after a failure. */
struct kept_file midp_native_map_file(const char *path);
void midp_native_unmap_file(struct kept_file file);

bool midp_native_resize_file(struct kept_file *file, size_t size);

#endif
