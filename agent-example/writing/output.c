#include "writing/output.h"

#include "base/linux.h"
#include "base/message.h"
#include "writing/file_name.h"
#include "writing/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool cannot_write(const struct output *output, const char *cause)
{
    return fail("cannot write %s: %s", output->path, cause);
}

static bool is_open_as(int descriptor, const struct stat *file)
{
    struct stat open_file;
    return fstat(descriptor, &open_file) == 0 && open_file.st_dev == file->st_dev &&
           open_file.st_ino == file->st_ino;
}

/* What would make the rename fail, long after the start, though the file itself is writable. */
static const char *obstacle_to_rename(const char *path, const struct stat *file)
{
    if (is_mount_point(path))
        return "it is a mount point; mount its directory instead";
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    struct stat directory;
    const uid_t user = geteuid();
    const bool guarded = stat(dirname(copy), &directory) == 0 && directory.st_mode & S_ISVTX &&
                         user != 0 && user != file->st_uid && user != directory.st_uid;
    return guarded ? "it is another user's, in a sticky directory" : NULL;
}

/* The new file takes the place, and the permissions, of what a symbolic link points to. */
static bool prepare_to_replace(struct output *output, const struct stat *existing)
{
    if (!S_ISREG(existing->st_mode))
        return cannot_write(output, "not a regular file, a pipe or a terminal");
    char target[PATH_MAX];
    if (access(output->path, W_OK) != 0 || !realpath(output->path, target))
        return cannot_write(output, strerror(errno));
    memcpy(output->path, target, sizeof target);
    const char *obstacle = obstacle_to_rename(target, existing);
    return !obstacle || cannot_write(output, obstacle);
}

/* The number in a path such as /dev/fd/3, or -1. */
static int descriptor_in(const char *path)
{
    int descriptor = -1;
    if (sscanf(path, "/dev/fd/%d", &descriptor) != 1)
        sscanf(path, "/proc/%*[^/]/fd/%d", &descriptor);
    return descriptor;
}

static bool pipe_is_writable(const char *path, const struct stat *pipe)
{
    /* A FIFO is not opened before there is something to write: its reader would see its end. */
    if (S_ISFIFO(pipe->st_mode))
        return access(path, W_OK) == 0;
    const int descriptor = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool output_open(struct output *output, const char *pattern, const char *draft, unsigned number)
{
    *output = (struct output){.number = number};
    if (!file_name_choose(pattern, draft, &output->number, output->name))
        return false;
    memcpy(output->path, output->name, sizeof output->path);
    struct stat existing;
    const bool exists = stat(output->path, &existing) == 0;
    const bool is_regular = exists && S_ISREG(existing.st_mode);
    if (is_regular &&
        (is_open_as(STDOUT_FILENO, &existing) || is_open_as(STDERR_FILENO, &existing)))
        return cannot_write(output, "it is the application's own output");
    /* A descriptor that the JVM was not given may be of a file that it has opened itself. */
    const int descriptor = descriptor_in(output->path);
    if (exists && is_open_as(descriptor, &existing) &&
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return cannot_write(output, "that descriptor is not open for writing");
    if (is_regular && descriptor >= 0) {
        output->kind = OUTPUT_IN_PLACE;
        output->stream = fopen(output->path, "ae");
        return output->stream || cannot_write(output, strerror(errno));
    }
    /* A terminal too can stop taking what is written. */
    if (exists && (S_ISFIFO(existing.st_mode) || S_ISCHR(existing.st_mode))) {
        output->kind = OUTPUT_PIPE;
        if (pipe_is_writable(output->path, &existing))
            output->stream = open_memstream(&output->bytes, &output->size);
        return output->stream || cannot_write(output, strerror(errno));
    }
    if (exists && !prepare_to_replace(output, &existing))
        return false;
    output->pattern_if_new = exists ? NULL : pattern;

    /* In containers that share a directory, process IDs are not distinct. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(output->temporary, sizeof output->temporary, "%s.%lx.tmp", output->path, now.tv_nsec);
    output->stream = fopen(output->temporary, "wxe");
    if (!output->stream)
        return cannot_write(output, strerror(errno));
    if (exists)
        fchmod(fileno(output->stream), existing.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    return true;
}

void output_discard(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (*output->temporary)
        unlink(output->temporary);
    free(output->bytes);
}

static bool put_in_place(struct output *output)
{
    /* While a restart overlaps the run before, that may have taken the name meanwhile. */
    if (output->pattern_if_new && access(output->path, F_OK) == 0) {
        file_name_choose(output->pattern_if_new, "", &output->number, output->name);
        memcpy(output->path, output->name, sizeof output->path);
    }
    return rename(output->temporary, output->path) == 0;
}

bool output_commit(struct output *output)
{
    FILE *stream = output->stream;
    bool ok = fflush(stream) == 0 && !ferror(stream);
    if (ok) {
        output->stream = NULL;
        ok = fclose(stream) == 0 && (output->kind != OUTPUT_FILE || put_in_place(output));
    }
    if (!ok)
        cannot_write(output, strerror(errno));
    else if (output->kind == OUTPUT_PIPE)
        ok = pipe_deliver(output->path, output->bytes, output->size, output->pipe_stays_open);
    if (!ok || output->kind == OUTPUT_PIPE)
        output_discard(output);
    return ok;
}

bool output_check(const char *pattern, unsigned number, enum output_kind *kind)
{
    struct output output;
    if (!output_open(&output, pattern, "", number))
        return false;
    if (kind)
        *kind = output.kind;
    output_discard(&output);
    return true;
}
