#include "diagnostics/report.h"

#include "diagnostics/quote.h"

#include <inttypes.h>

#define TAGS (MID_TAG_OTHER + 1)
#define USES (MID_USE_OVERHEAD + 1)

static const char *const use_names[USES] = {"live", "unloaded", "stale", "overhead"};

/* In text: the subject, any agent after its preposition, then any detail with its unit. */
static const struct wording {
    const char *key, *subject, *preposition;
    const char *detail_key, *detail_text, *unit;
} wordings[CAUSE_KINDS] = {
    [CAUSE_RETAIN_MODE] = {.key = "retain_mode", .subject = "retain mode"},
    [CAUSE_GATE_CLOSED] = {.key = "gate_closed", .subject = "gate closed", .preposition = "by"},
    [CAUSE_HELD] = {"held", "held", "by", "since_ticket", "since ticket", ""},
    [CAUSE_PINNED] = {.key = "pinned", .subject = "pinned", .preposition = "by"},
    [CAUSE_UNLOAD_CALLBACK] = {"unload_callback", "the unload callback", "of", "for_ms",
                               "has not returned for", " ms"},
    [CAUSE_METADATA_CALLBACK] = {.key = "metadata_callback",
                                 .subject = "the runtime's metadata callback has not returned"},
    [CAUSE_READ_SECTION] = {"read_section", "a read section", "of", "for_ms", "open for at least",
                            " ms"},
    [CAUSE_COLLECTOR] = {.key = "collector", .subject = "the collector has yet to run"},
};

static uint64_t unfreed_bytes(const struct survey *survey)
{
    return survey->memory.by_use[MID_USE_UNLOADED] + survey->memory.by_use[MID_USE_STALE];
}

static const char *mode_name(const struct survey *survey)
{
    return survey->reclaims ? "reclaim" : "retain";
}

typedef void cause_writer(FILE *out, const struct wording *wording, const char *agent,
                          const struct cause *cause, bool first);

static void write_causes(FILE *out, const struct survey *survey, cause_writer *write_cause)
{
    bool first = true;
    for (int kind = 0; kind < CAUSE_KINDS; kind++) {
        for (unsigned owner = 0; owner < SURVEY_OWNERS; owner++) {
            if (survey->causes[kind][owner].bytes == 0)
                continue;
            const char *agent = owner == SURVEY_NOBODY ? NULL : survey->agent_names[owner];
            write_cause(out, &wordings[kind], agent, &survey->causes[kind][owner], first);
            first = false;
        }
    }
}

static void text_amount(FILE *out, const char *name, uint64_t bytes, uint64_t peak)
{
    fprintf(out, "  %-10s %14" PRIu64 " %14" PRIu64 "\n", name, bytes, peak);
}

static void text_cause(FILE *out, const struct wording *wording, const char *agent,
                       const struct cause *cause, bool first)
{
    (void)first;
    fprintf(out, "  %12" PRIu64 " bytes %9" PRIu64 " blocks  %s", cause->bytes, cause->blocks,
            wording->subject);
    if (agent) {
        fprintf(out, " %s agent ", wording->preposition);
        midp_write_quoted(out, agent);
    }
    if (wording->detail_key)
        fprintf(out, " %s %" PRIu64 "%s", wording->detail_text, cause->detail, wording->unit);
    fputc('\n', out);
}

static void text_largest(FILE *out, const char *title, const struct retainer *largest)
{
    for (size_t place = 0; place < SURVEY_LARGEST && largest[place].bytes > 0; place++) {
        if (place == 0)
            fprintf(out, "Largest %s\n", title);
        fprintf(out, "  %12" PRIu64 " bytes  0x%016" PRIx64 "  ", largest[place].bytes,
                largest[place].value);
        midp_write_quoted(out, largest[place].name);
        fputc('\n', out);
    }
}

static void write_text(FILE *out, const struct survey *survey)
{
    const mid_memory *memory = &survey->memory;
    fprintf(out, "methodid registry, %s mode\n", mode_name(survey));
    fprintf(out, "%-12s %14s %14s\n", "By tag", "bytes", "peak");
    for (mid_tag tag = 0; tag < TAGS; tag++)
        text_amount(out, mid_tag_name(tag), memory->by_tag[tag], memory->peak_by_tag[tag]);
    text_amount(out, "total", memory->total, memory->peak_total);
    fputs("By state\n", out);
    for (mid_use use = 0; use < USES; use++)
        text_amount(out, use_names[use], memory->by_use[use], memory->peak_by_use[use]);
    fprintf(out, "Unloaded but not freed: %" PRIu64 " bytes\n", unfreed_bytes(survey));
    write_causes(out, survey, text_cause);
    text_largest(out, "classes", survey->classes);
    text_largest(out, "loaders", survey->loaders);
}

static void json_amount(FILE *out, const char *name, uint64_t bytes, uint64_t peak, bool first)
{
    fprintf(out, "%s\n    \"%s\": {\"bytes\": %" PRIu64 ", \"peak\": %" PRIu64 "}",
            first ? "" : ",", name, bytes, peak);
}

static void json_cause(FILE *out, const struct wording *wording, const char *agent,
                       const struct cause *cause, bool first)
{
    fprintf(out, "%s\n    {\"cause\": \"%s\"", first ? "" : ",", wording->key);
    if (agent) {
        fputs(", \"agent\": ", out);
        midp_write_quoted(out, agent);
    }
    if (wording->detail_key)
        fprintf(out, ", \"%s\": %" PRIu64, wording->detail_key, cause->detail);
    fprintf(out, ", \"blocks\": %" PRIu64 ", \"bytes\": %" PRIu64 "}", cause->blocks, cause->bytes);
}

static void json_largest(FILE *out, const char *title, const struct retainer *largest)
{
    fprintf(out, ",\n  \"largest_%s\": [", title);
    for (size_t place = 0; place < SURVEY_LARGEST && largest[place].bytes > 0; place++) {
        /* The value is a string because JSON readers round numbers to 53 bits. */
        fprintf(out, "%s\n    {\"value\": \"0x%016" PRIx64 "\", \"bytes\": %" PRIu64 ", \"name\": ",
                place == 0 ? "" : ",", largest[place].value, largest[place].bytes);
        midp_write_quoted(out, largest[place].name);
        fputc('}', out);
    }
    fputs("\n  ]", out);
}

static void write_json(FILE *out, const struct survey *survey)
{
    const mid_memory *memory = &survey->memory;
    fprintf(out,
            "{\n  \"mode\": \"%s\",\n  \"total\": {\"bytes\": %" PRIu64 ", \"peak\": %" PRIu64 "},",
            mode_name(survey), memory->total, memory->peak_total);
    fputs("\n  \"by_tag\": {", out);
    for (mid_tag tag = 0; tag < TAGS; tag++)
        json_amount(out, mid_tag_name(tag), memory->by_tag[tag], memory->peak_by_tag[tag],
                    tag == 0);
    fputs("\n  },\n  \"by_state\": {", out);
    for (mid_use use = 0; use < USES; use++)
        json_amount(out, use_names[use], memory->by_use[use], memory->peak_by_use[use], use == 0);
    fprintf(out, "\n  },\n  \"unfreed_bytes\": %" PRIu64 ",\n  \"causes\": [",
            unfreed_bytes(survey));
    write_causes(out, survey, json_cause);
    fputs("\n  ]", out);
    json_largest(out, "classes", survey->classes);
    json_largest(out, "loaders", survey->loaders);
    fputs("\n}\n", out);
}

mid_status midp_report_write(const struct survey *survey, mid_report_format format, FILE *out)
{
    (format == MID_REPORT_JSON ? write_json : write_text)(out, survey);
    return fflush(out) != 0 || ferror(out) ? MID_E_SYSTEM : MID_OK;
}
