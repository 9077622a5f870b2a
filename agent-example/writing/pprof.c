/*
 * Writes a profile in pprof's format. Messages that follow one another read as one, so each string,
 * location and sample goes out by itself when it is first needed.
 */
#include "base/nanoseconds.h"
#include "writing/selection.h"

#include "pprof.pb-c.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#define MAPPING_ID 1
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

static const char *const kind_names[EXECUTION_STUB + 1] = {
    [EXECUTION_INTERPRETED] = "interpreted",
    [EXECUTION_C1] = "C1",
    [EXECUTION_C2] = "C2",
    [EXECUTION_INLINED] = "inlined",
    [EXECUTION_NATIVE] = "native",
    [EXECUTION_STUB] = "stub",
};

struct writer {
    ProtobufCBuffer buffer; /* first, for append() */
    z_stream zip;
    FILE *out;
    struct profile *profile;
    int64_t string_count, thread_key, loader_key;
    int64_t kind_key, kind_texts[EXECUTION_STUB + 1]; /* 0 without `ann` */
    uint64_t location_count;
    uint64_t locations[MAX_PROFILE_DEPTH];
    uint32_t loaders[MAX_PROFILE_DEPTH]; /* of one stack, as numbers of strings */
    size_t loader_count;
};

static void compress_input(struct writer *writer, int flush)
{
    unsigned char zipped[4096];
    do {
        writer->zip.next_out = zipped;
        writer->zip.avail_out = sizeof zipped;
        deflate(&writer->zip, flush);
        fwrite(zipped, 1, sizeof zipped - writer->zip.avail_out, writer->out);
    } while (writer->zip.avail_out == 0);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    struct writer *writer = (struct writer *)buffer;
    writer->zip.next_in = bytes;
    writer->zip.avail_in = (unsigned)size;
    compress_input(writer, Z_NO_FLUSH);
}

/* Both take designated fields. */
/* clang-format off */
#define MESSAGE(type, ...) {PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__}
/* clang-format on */
#define EMIT(writer, ...)                                                                          \
    pprof__profile__pack_to_buffer(&(Pprof__Profile)MESSAGE(profile, __VA_ARGS__),                 \
                                   &(writer)->buffer)

static int64_t add_string(struct writer *writer, const char *text)
{
    EMIT(writer, .n_strings = 1, .strings = (char **)&text);
    return writer->string_count++;
}

/* A string's value is its index, once it has one. */
static int64_t string_index(struct writer *writer, uint32_t number)
{
    if (!number)
        return 0;
    struct entry *string = table_entry(&writer->profile->strings, number);
    if (!string->value)
        string->value = (uint64_t)add_string(writer, (const char *)string->key);
    return (int64_t)string->value;
}

/* A frame's value is the ID of its location and of its function, once it has one. */
static uint64_t location_id(struct writer *writer, uint32_t number)
{
    struct entry *entry = table_entry(&writer->profile->frames, number);
    if (entry->value)
        return entry->value;
    const struct frame *frame = profile_frame(writer->profile, number);
    const uint64_t id = ++writer->location_count;
    Pprof__Function function = MESSAGE(function, .id = id);
    function.name = string_index(writer, frame->function);
    function.file = string_index(writer, frame->file);
    Pprof__Line line =
        MESSAGE(line, .function = id, .line = frame->kind == FRAME_THREAD ? 0 : frame->line);
    Pprof__Location location = MESSAGE(location, .id = id, .mapping = MAPPING_ID, .n_lines = 1,
                                       .lines = (Pprof__Line *[]){&line});
    EMIT(writer, .n_functions = 1, .functions = (Pprof__Function *[]){&function}, .n_locations = 1,
         .locations = (Pprof__Location *[]){&location});
    entry->value = id;
    return id;
}

/* A key may have only one value in a sample, so that is all its loaders, with spaces between. */
static int64_t index_of_loaders(struct writer *writer)
{
    struct profile *profile = writer->profile;
    char *end = profile->text;
    for (size_t i = 0; i < writer->loader_count; i++) {
        const char *mark = profile_string(profile, writer->loaders[i]);
        if (strlen(mark) + sizeof " ..." >= (size_t)(profile->text + sizeof profile->text - end)) {
            end = stpcpy(end, "... ");
            break;
        }
        end = stpcpy(stpcpy(end, mark), " ");
    }
    end[-1] = '\0';
    const uint32_t known =
        table_intern(&profile->strings, profile->text, (size_t)(end - profile->text));
    return known ? string_index(writer, known) : add_string(writer, profile->text);
}

static void write_sample(struct writer *writer, const struct entry *stack)
{
    const struct options *options = writer->profile->options;
    Pprof__Label thread = MESSAGE(label, .key = writer->thread_key),
                 loader = MESSAGE(label, .key = writer->loader_key),
                 kind = MESSAGE(label, .key = writer->kind_key), *labels[3];
    size_t count = 0, label_count = 0;
    writer->loader_count = 0;
    for (size_t depth = stack_depth(stack); depth-- > 0;) {
        const uint32_t number = stack_frames(stack)[depth];
        const struct frame *frame = profile_frame(writer->profile, number);
        if (frame->function)
            writer->locations[count++] = location_id(writer, number);
        if (!kind.text)
            kind.text = writer->kind_texts[frame->execution];
        if (frame->kind == FRAME_THREAD)
            thread.text = string_index(writer, frame->name);
        else if (frame->loader)
            note_loader(writer->loaders, &writer->loader_count, frame->loader);
    }
    if (thread.text)
        labels[label_count++] = &thread;
    if (kind.text)
        labels[label_count++] = &kind;
    if (writer->loader_count) {
        loader.text = index_of_loaders(writer);
        labels[label_count++] = &loader;
    }
    int64_t values[] = {
        (int64_t)(options->alloc_bytes ? stack->count : stack->value),
        (int64_t)(stack->value * (options->alloc_bytes ? 1 : options->interval_ns))};
    Pprof__Sample sample =
        MESSAGE(sample, .n_locations = count, .locations = writer->locations, .n_values = 2,
                .values = values, .n_labels = label_count, .labels = labels);
    EMIT(writer, .n_samples = 1, .samples = (Pprof__Sample *[]){&sample});
}

static Pprof__ValueType add_value_type(struct writer *writer, const char *name, const char *unit)
{
    Pprof__ValueType type = MESSAGE(value_type, .name = add_string(writer, name));
    type.unit = add_string(writer, unit);
    EMIT(writer, .n_value_types = 1, .value_types = (Pprof__ValueType *[]){&type});
    return type;
}

static void write_header(struct writer *writer)
{
    const struct options *options = writer->profile->options;
    add_string(writer, "");
    writer->thread_key = add_string(writer, "thread");
    writer->loader_key = add_string(writer, "loader");
    if (options->annotates) {
        writer->kind_key = add_string(writer, "kind");
        for (int kind = EXECUTION_INTERPRETED; kind <= EXECUTION_STUB; kind++)
            writer->kind_texts[kind] = add_string(writer, kind_names[kind]);
    }
    const char *objects = options->live ? "inuse_objects" : "alloc_objects";
    add_value_type(writer, options->alloc_bytes ? objects : "samples", "count");
    Pprof__ValueType period_type =
        options->alloc_bytes
            ? add_value_type(writer, options->live ? "inuse_space" : "alloc_space", "bytes")
            : add_value_type(writer, "cpu", "nanoseconds");
    Pprof__Mapping mapping = MESSAGE(
        mapping, .id = MAPPING_ID,
        .file = add_string(writer, options->is_native ? program_invocation_short_name : "java"),
        .has_functions = true, .has_files = true, .has_lines = true);
    const uint64_t start_ns = writer->profile->start_ns, end_ns = clock_ns(CLOCK_REALTIME);
    EMIT(writer, .n_mappings = 1, .mappings = (Pprof__Mapping *[]){&mapping},
         .start_ns = (int64_t)start_ns,
         .duration_ns = options->live || end_ns < start_ns ? 0 : (int64_t)(end_ns - start_ns),
         .period_type = &period_type,
         .period = (int64_t)(options->alloc_bytes ? options->alloc_bytes : options->interval_ns));
}

bool write_pprof(const struct selection *selection, FILE *out)
{
    struct writer *writer = calloc(1, sizeof *writer);
    if (!writer || deflateInit2(&writer->zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                                MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        free(writer);
        return false;
    }
    writer->buffer.append = append;
    writer->out = out;
    writer->profile = selection->profile;
    table_zero_values(&selection->profile->strings);
    table_zero_values(&selection->profile->frames);
    write_header(writer);
    for (size_t i = 0; i < selection->count; i++)
        write_sample(writer, selection->stacks[i]);
    compress_input(writer, Z_FINISH);
    deflateEnd(&writer->zip);
    free(writer);
    return true;
}
