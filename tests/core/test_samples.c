/* The table of samples. Its races are in the stress run's `table` scenario. */
#include "base/tally.h"
#include "other_copy.h"
#include "support.h"

#include <methodid/samples.h>

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static mid_registry *registry;
static mid_samples *table;

/* What a flush has given: a line for each stack, in the order of their weights. */
static struct {
    char lines[16][128], text[1024];
    uint64_t weight, count;
    size_t stacks, stops_after;
} seen;

static void open_table(mid_registry_options options, uint64_t byte_limit)
{
    options.flags = MID_PROVOKE_STALE | MID_HOST_COLLECTS;
    registry = create_with(options);
    const mid_samples_options chosen = {.size = sizeof chosen, .byte_limit = byte_limit};
    assert_ok(mid_samples_create(registry, &chosen, &table));
}

static void close_table(void)
{
    assert_ok(mid_samples_destroy(table));
    assert_int_equal(stats_of(registry).agents, 0);
    destroy(registry);
}

static bool note_stack(void *context, const mid_sampled_stack *stack)
{
    (void)context;
    if (seen.stacks == seen.stops_after)
        return false;
    char *end = seen.lines[seen.stacks++ % COUNT_OF(seen.lines)];
    end += sprintf(end, "%d/%d %.8s%s%s:", (int)stack->weight, (int)stack->count,
                   (const char *)stack->label, stack->is_kept ? "(kept)" : "",
                   stack->loss ? "(lost)" : "");
    for (size_t i = 0; i < stack->depth && i < 4; i++) {
        const mid_method_info *method = stack->frames[i]->method;
        end += sprintf(end, " %s%s", *method->name ? method->name : "?",
                       method->state == MID_UNLOADED ? "~" : "");
        if (stack->frames[i]->kind)
            end += sprintf(end, "^%d", stack->frames[i]->kind);
    }
    seen.weight += stack->weight;
    seen.count += stack->count;
    return true;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(left, right);
}

static const char *given_by(__typeof__(mid_samples_flush) *call, size_t stops_after)
{
    memset(&seen, 0, sizeof seen);
    seen.stops_after = stops_after;
    assert_int_equal(call(table, note_stack, NULL),
                     stops_after == SIZE_MAX ? MID_OK : MID_E_PENDING);
    qsort(seen.lines, COUNT_OF(seen.lines), sizeof *seen.lines, compare_lines);
    char *end = seen.text;
    for (size_t i = 0; i < COUNT_OF(seen.lines); i++)
        end += *seen.lines[i] ? sprintf(end, "%s;", seen.lines[i]) : 0;
    return seen.text;
}

static mid_status peek_at_all(mid_samples *samples, mid_samples_visitor *visit, void *context)
{
    return mid_samples_peek(samples, 0, visit, context);
}

static mid_status peek_at_new(mid_samples *samples, mid_samples_visitor *visit, void *context)
{
    return mid_samples_peek(samples, MID_PEEK_NEW, visit, context);
}

#define assert_flushed(text) assert_string_equal(given_by(mid_samples_flush, SIZE_MAX), text)
#define assert_peeked(text) assert_string_equal(given_by(peek_at_all, SIZE_MAX), text)
#define assert_new(text) assert_string_equal(given_by(peek_at_new, SIZE_MAX), text)
#define ADD(...) mid_samples_add(table, &(mid_sample){.size = sizeof(mid_sample), __VA_ARGS__})

static mid_samples_stats table_stats(void)
{
    mid_samples_stats stats;
    assert_ok(mid_samples_get_stats(table, &stats, sizeof stats));
    return stats;
}

TEST(samples_merge_only_if_all_is_equal)
{
    open_table((mid_registry_options){0}, 0);
    const struct loaded loaded = load(registry, 10);
    const mid_id *ids = loaded.ids;
    assert_ok(ADD(ids, .depth = 2, .weight = 1));
    assert_ok(ADD(ids, .depth = 2, .weight = 1, .count = 4));
    assert_ok(ADD(ids, .depth = 1, .weight = 3));
    assert_ok(ADD(ids, (int32_t[]){0, 5}, 2, .weight = 4));
    assert_ok(ADD(ids, (int32_t[]){0, 6}, 2, .weight = 5));
    assert_ok(ADD(ids, NULL, 2, "ab", 1, 6));
    assert_ok(ADD(ids, NULL, 2, "a", 2, 7));
    assert_ok(ADD(ids, .depth = 2, .weight = 8, .kind = 1));
    assert_ok(ADD((mid_id[]){0}, .depth = 1, .weight = 9));
    assert_ok(ADD(.label = "idle", .label_size = 4));
    assert_flushed("0/1 idle:;2/5 : m10 m11;3/1 : m10;4/1 : m10 m11;5/1 : m10 m11;6/1 a: m10 m11;"
                   "7/1 a: m10 m11;8/1 : m10 m11;9/1 : ?;");
    assert_flushed("");
    assert_int_equal(stats_of(registry).capture_misses, 0);
    close_table();
}

TEST(frame_kinds_keep_samples_and_frames_apart)
{
    open_table((mid_registry_options){0}, 0);
    const mid_id id = load(registry, 10).ids[0], ids[] = {id, id, id};
    const int32_t locations[] = {7, 7, 7};
    const uint8_t kinds[] = {255, 0, 1}, others[] = {255, 0, 2};
    mid_kept kept;
    for (int i = 0; i < 2; i++) {
        assert_ok(ADD(ids, .depth = 3, .weight = 1, .frame_kinds = kinds));
        assert_ok(ADD(ids, locations, 3, "k", 1, 4, .kept = &kept, .frame_kinds = kinds));
    }
    assert_ok(ADD(ids, .depth = 3, .weight = 3, .frame_kinds = others));
    assert_ok(ADD(ids, .depth = 3, .weight = 4));
    assert_ok(ADD(ids, locations, 3, "k", 1, 9, .kept = &kept, .frame_kinds = others));
    assert_flushed("2/2 : m10^255 m10 m10^1;3/1 : m10^255 m10 m10^2;4/1 : m10 m10 m10;"
                   "8/2 k(kept): m10^255 m10 m10^1;9/1 k(kept): m10^255 m10 m10^2;");
    close_table();
}

TEST(frame_kinds_take_a_byte_each_and_a_sample_of_the_first_size_has_none)
{
    open_table((mid_registry_options){0}, 0);
    const mid_id ids[64] = {0};
    const uint8_t kinds[COUNT_OF(ids)] = {1};
    mid_sample sample = {offsetof(mid_sample, frame_kinds), ids, .depth = COUNT_OF(ids),
                         .weight = 1, .frame_kinds = kinds};
    assert_ok(mid_samples_add(table, &sample));
    const uint64_t plain_bytes = table_stats().waiting_bytes;
    sample.size = sizeof sample;
    assert_ok(mid_samples_add(table, &sample));
    assert_int_equal(table_stats().waiting_bytes, 2 * plain_bytes + sizeof kinds);
    assert_flushed("1/1 : ? ? ? ?;1/1 : ?^1 ? ? ?;");
    close_table();
}

static bool check_lines_and_notes(void *context, const mid_sampled_stack *stack)
{
    assert_int_equal((uintptr_t)stack->label % 8, 0);
    assert_ptr_equal(stack->frames[0], stack->frames[2]);
    assert_ptr_equal(stack->frames[0]->method, stack->frames[1]->method);
    assert_int_equal(stack->frames[0]->line, 70);
    assert_int_equal(stack->frames[1]->line, 71);
    assert_string_equal(stack->frames[0]->method->class_name, "Cart");
    assert_int_equal(stack->frames[0]->note++, (*(int *)context)++);
    assert_ok(mid_synchronize(registry, 0)); /* so the visitor is in no section */
    return true;
}

TEST(a_frame_has_its_line_and_is_shared_within_one_flush)
{
    open_table((mid_registry_options){0}, 0);
    const mid_method_def method = {1, "total", .lines = (mid_line[]){{0, 70}, {4, 71}}, 2};
    mid_class klass;
    const mid_id id = load_one(registry, "Cart", &method, &klass), ids[] = {id, id, id};
    for (int round = 0, visits = 0; round < 2; round++, visits = 0) {
        assert_ok(ADD(ids, (int32_t[]){3, 4, 3}, 3, "a", 1));
        assert_ok(ADD(ids, (int32_t[]){3, 4, 3}, 3, "b", 1));
        assert_ok(mid_samples_flush(table, check_lines_and_notes, &visits));
        assert_int_equal(visits, 2);
    }
    close_table();
}

TEST(names_last_until_a_flush_has_given_them_and_no_longer)
{
    open_table((mid_registry_options){0}, 0);
    const struct loaded first = load(registry, 10), second = load(registry, 20);
    assert_ok(ADD(first.ids, .depth = 1, .weight = 1)); /* the table marks it */
    assert_ok(ADD(second.ids, .depth = 1, .weight = 1));
    assert_ok(mid_class_unload(registry, first.klass));
    assert_ok(mid_class_unload(registry, second.klass));
    collect(registry);
    assert_peeked("1/1 : m10~;1/1 : m20~;");
    assert_string_equal(given_by(mid_samples_flush, 0), "");
    const bool first_came_first = strcmp(given_by(mid_samples_flush, 1), "1/1 : m10~;") == 0;
    collect(registry);
    assert_ok(ADD(.weight = 2));
    assert_peeked(first_came_first ? "1/1 : m20~;2/1 :;" : "1/1 : m10~;2/1 :;");
    assert_flushed(first_came_first ? "1/1 : m20~;2/1 :;" : "1/1 : m10~;2/1 :;");
    collect(registry);
    assert_int_equal(stats_of(registry).freed_methods, 2 * CLASS_METHODS);
    close_table();
}

TEST(a_kept_sample_has_its_names_in_every_flush_until_it_is_dropped)
{
    open_table((mid_registry_options){0}, 0);
    const struct loaded loaded = load(registry, 10);
    mid_kept early, late, brief;
    assert_ok(ADD(loaded.ids, .depth = 1, .weight = 1, .kept = &early));
    assert_ok(ADD(loaded.ids, .depth = 1, .weight = 8));
    assert_ok(ADD(loaded.ids, .depth = 2, .weight = 4, .kept = &brief));
    assert_ok(mid_samples_drop(table, brief));
    assert_flushed("1/1 (kept): m10;8/1 : m10;");
    assert_ok(ADD(loaded.ids, .depth = 1, .weight = 2, .kept = &late));
    assert_int_equal(mid_samples_drop(table, brief), MID_E_INVALID); /* its slot is another's now */
    assert_ok(mid_class_unload(registry, loaded.klass));
    for (int i = 0; i < 3; i++) {
        collect(registry);
        assert_flushed("3/2 (kept): m10~;");
    }
    assert_ok(mid_samples_drop(table, early));
    assert_flushed("2/1 (kept): m10~;");
    assert_ok(mid_samples_drop(table, late));
    assert_flushed("");
    collect(registry);
    assert_int_equal(state_of(registry, loaded.ids[0]), MID_STALE);
    assert_int_equal(table_stats().kept + table_stats().kept_bytes, 0);
    for (uint64_t state = 1, i = 0; i < 10000; i++)
        assert_int_equal(mid_samples_drop(table, early ^ (next_random(&state) & 0xF000003FF)),
                         MID_E_INVALID);
    close_table();
}

TEST(what_an_earlier_table_kept_drops_nothing_of_this_one)
{
    mid_kept earlier, kept;
    open_table((mid_registry_options){0}, 0);
    assert_ok(ADD(.weight = 1, .kept = &earlier));
    close_table();
    open_table((mid_registry_options){0}, 0);
    assert_ok(ADD(.weight = 2, .kept = &kept));
    assert_int_equal(mid_samples_drop(table, earlier), MID_E_INVALID);
    assert_flushed("2/1 (kept):;");
    close_table();
}

TEST(a_flush_that_stops_among_the_kept_goes_on_from_there)
{
    open_table((mid_registry_options){0}, 0);
    mid_kept kept;
    for (uint64_t weight = 1; weight <= 3; weight++)
        assert_ok(ADD(.weight = weight, .kind = weight, .kept = &kept));
    assert_string_equal(given_by(mid_samples_flush, 2), "1/1 (kept):;2/1 (kept):;");
    assert_peeked("1/1 (kept):;2/1 (kept):;3/1 (kept):;");
    assert_flushed("3/1 (kept):;");
    assert_flushed("1/1 (kept):;2/1 (kept):;3/1 (kept):;");
    close_table();
}

TEST(a_sample_kept_after_a_stop_is_in_the_flush_that_goes_on)
{
    open_table((mid_registry_options){0}, 0);
    mid_kept given, other, newer, dropped;
    assert_ok(ADD(.weight = 1, .kind = 1, .kept = &given));
    assert_ok(ADD(.weight = 2, .kind = 2, .kept = &other));
    assert_string_equal(given_by(mid_samples_flush, 1), "1/1 (kept):;");
    assert_ok(ADD(.weight = 4, .kind = 1, .kept = &newer));
    assert_ok(ADD(.weight = 8, .kind = 1, .kept = &dropped));
    assert_peeked("13/3 (kept):;2/1 (kept):;");
    assert_ok(mid_samples_drop(table, dropped));
    assert_ok(mid_samples_drop(table, given));
    assert_flushed("2/1 (kept):;4/1 (kept):;");
    assert_flushed("2/1 (kept):;4/1 (kept):;");
    close_table();
}

TEST(a_weight_whose_count_is_still_to_come_is_not_taken)
{
    struct tally half_added = {.weight = 7};
    tally_note_given(&half_added, READING_TAKES, tally_read(&half_added, READING_TAKES));
    half_added.count++;
    assert_int_equal(tally_read(&half_added, READING_TAKES).weight, 7);
}

TEST(a_peek_at_the_new_gives_each_sample_once_and_the_kept_each_time)
{
    open_table((mid_registry_options){0}, 0);
    mid_kept kept;
    assert_ok(ADD(.weight = 1, .kind = 1));
    assert_ok(ADD(.weight = 2, .kind = 2));
    assert_ok(ADD(.weight = 9, .kind = 1, .kept = &kept));
    const bool first_came_first = strcmp(given_by(peek_at_new, 1), "1/1 :;") == 0;
    assert_new(first_came_first ? "2/1 :;9/1 (kept):;" : "1/1 :;9/1 (kept):;");
    assert_new("9/1 (kept):;");
    assert_ok(mid_samples_drop(table, kept));
    assert_ok(ADD(.weight = 3, .kind = 1));
    assert_new("3/1 :;");
    assert_ok(ADD(.weight = 4, .kind = 2));
    assert_peeked("4/2 :;6/2 :;");
    assert_new("");
    assert_ok(ADD(.weight = 1, .kind = 2));
    assert_flushed("4/2 :;7/3 :;");
    for (int i = 0; i < 2; i++) {
        assert_ok(ADD(.weight = 5, .kind = 1));
        assert_new("5/1 :;");
        assert_flushed("5/1 :;");
    }
    assert_int_equal(mid_samples_peek(table, MID_PEEK_NEW << 1, note_stack, NULL), MID_E_ARGUMENT);
    close_table();
}

TEST(kept_samples_of_one_stack_pay_for_it_once)
{
    static const mid_id deep[1000];
    open_table((mid_registry_options){0}, 100000);
    mid_kept kept;
    for (int i = 0; i < 1000; i++)
        assert_ok(ADD(deep, .depth = COUNT_OF(deep), .weight = 1, .kept = &kept));
    assert_flushed("1000/1000 (kept): ? ? ? ?;");
    assert_uint_in_range(table_stats().kept_bytes, 72000, 73000);
    close_table();
}

TEST(a_full_table_counts_its_losses_and_still_takes_known_stacks)
{
    open_table((mid_registry_options){.readers = 1}, 4096);
    uint64_t number = 0;
    errno = EDOM;
    while (ADD(.kind = number, .weight = 10) == MID_OK)
        number++;
    assert_int_equal(errno, EDOM);
    assert_uint_in_range(table_stats().waiting_bytes, 4000, 4096);
    assert_ok(ADD(.kind = 0, .weight = 10));
    mid_section rival = begin(registry, MID_NO_AGENT);
    assert_int_equal(ADD(.kind = 0, .weight = 10), MID_E_BUSY);
    mid_read_end(&rival);
    assert_int_equal(table_stats().lost, 2);
    assert_non_null(strstr(given_by(mid_samples_flush, SIZE_MAX), "10/1 (lost):;10/1 (lost):;"));
    assert_int_equal(seen.weight, 10 * (number + 3));

    /* Dropped samples make room at once, with no flush. */
    mid_kept kept, last = 0;
    for (int i = 0; i < 1000; i++) {
        assert_ok(ADD(.kept = &kept));
        assert_ok(mid_samples_drop(table, kept));
    }
    while (ADD(.kept = &kept) == MID_OK)
        last = kept;
    assert_true(kept == 0 && last != 0 && table_stats().kept_bytes <= 4096);
    close_table();
}

static bool check_largest(void *context, const mid_sampled_stack *stack)
{
    assert_int_equal(stack->depth, MID_MAX_SAMPLE_DEPTH);
    assert_int_equal(strlen(stack->label), MID_MAX_LABEL_BYTES);
    assert_int_equal(stack->frames[stack->depth - 1]->location, 7);
    assert_int_equal(stack->frames[stack->depth - 1]->kind, 9);
    ++*(int *)context;
    return true;
}

TEST(the_limits_themselves_work_and_bad_calls_are_refused)
{
    static mid_id ids[MID_MAX_SAMPLE_DEPTH];
    static int32_t locations[MID_MAX_SAMPLE_DEPTH] = {[MID_MAX_SAMPLE_DEPTH - 1] = 7};
    static const uint8_t frame_kinds[MID_MAX_SAMPLE_DEPTH] = {[MID_MAX_SAMPLE_DEPTH - 1] = 9};
    static char label[MID_MAX_LABEL_BYTES];
    memset(label, 'x', sizeof label);
    open_table((mid_registry_options){0}, MID_MAX_SAMPLES_BYTES);
    int visits = 0;
    for (uint64_t kind = 0; kind < 3; kind++)
        assert_ok(ADD(ids, locations, COUNT_OF(ids), label, sizeof label, .kind = kind,
                      .frame_kinds = frame_kinds));
    assert_int_equal(ADD(ids, .depth = COUNT_OF(ids) + 1), MID_E_LIMIT);
    assert_int_equal(ADD(.label = label, .label_size = sizeof label + 1), MID_E_LIMIT);
    assert_int_equal(ADD(.depth = 1), MID_E_ARGUMENT);
    assert_int_equal(ADD(.label_size = 1), MID_E_ARGUMENT);
    assert_int_equal(mid_samples_add(table, &(mid_sample){0}), MID_E_ARGUMENT);
    assert_int_equal(mid_samples_add(NULL, &(mid_sample){.size = sizeof(mid_sample)}),
                     MID_E_ARGUMENT);
    assert_int_equal(mid_samples_flush(table, NULL, NULL), MID_E_ARGUMENT);
    assert_ok(mid_samples_flush(table, check_largest, &visits));
    assert_int_equal(visits, 3);

    mid_samples *other;
    mid_samples_options options = {.size = sizeof options,
                                   .byte_limit = MID_MAX_SAMPLES_BYTES + 1ULL};
    assert_int_equal(mid_samples_create(registry, &options, &other), MID_E_LIMIT);
    options = (mid_samples_options){.size = sizeof options, .flags = 2};
    assert_int_equal(mid_samples_create(registry, &options, &other), MID_E_UNSUPPORTED);
    assert_ok(mid_samples_destroy(other));
    close_table();
}

static bool misbehave(void *context, const mid_sampled_stack *stack)
{
    assert_int_equal(mid_samples_flush(table, note_stack, NULL), MID_E_IN_CALLBACK);
    assert_int_equal(mid_samples_destroy(table), MID_E_IN_CALLBACK);
    assert_ok(ADD(.weight = stack->weight + 1));
    const pid_t child = fork();
    if (child == 0)
        _exit(mid_samples_flush(table, note_stack, context));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), MID_E_FORKED);
    return true;
}

TEST(a_visitor_may_add_but_nothing_waits_for_it_in_vain)
{
    open_table((mid_registry_options){0}, 0);
    assert_ok(ADD(.weight = 1));
    assert_ok(mid_samples_flush(table, misbehave, NULL));
    assert_flushed("2/1 :;");
    close_table();
}

TEST(it_works_with_the_registry_of_another_copy)
{
    const mid_registry_options options = {sizeof options, .flags = MID_RECLAIM | MID_HOST_COLLECTS};
    assert_ok(OF_OTHER_COPY(mid_registry_create)(&options, &registry));
    assert_ok(mid_samples_create(registry, NULL, &table));
    const struct loaded loaded = load(registry, 10);
    assert_ok(ADD(loaded.ids, .depth = 1, .weight = 1));
    assert_ok(mid_class_unload(registry, loaded.klass));
    collect(registry);
    assert_flushed("1/1 : m10~;");
    close_table();
}

RUN_TESTS(cmocka_unit_test(samples_merge_only_if_all_is_equal),
          cmocka_unit_test(frame_kinds_keep_samples_and_frames_apart),
          cmocka_unit_test(frame_kinds_take_a_byte_each_and_a_sample_of_the_first_size_has_none),
          cmocka_unit_test(a_frame_has_its_line_and_is_shared_within_one_flush),
          cmocka_unit_test(names_last_until_a_flush_has_given_them_and_no_longer),
          cmocka_unit_test(a_kept_sample_has_its_names_in_every_flush_until_it_is_dropped),
          cmocka_unit_test(what_an_earlier_table_kept_drops_nothing_of_this_one),
          cmocka_unit_test(a_flush_that_stops_among_the_kept_goes_on_from_there),
          cmocka_unit_test(a_sample_kept_after_a_stop_is_in_the_flush_that_goes_on),
          cmocka_unit_test(a_weight_whose_count_is_still_to_come_is_not_taken),
          cmocka_unit_test(a_peek_at_the_new_gives_each_sample_once_and_the_kept_each_time),
          cmocka_unit_test(kept_samples_of_one_stack_pay_for_it_once),
          cmocka_unit_test(a_full_table_counts_its_losses_and_still_takes_known_stacks),
          cmocka_unit_test(the_limits_themselves_work_and_bad_calls_are_refused),
          cmocka_unit_test(a_visitor_may_add_but_nothing_waits_for_it_in_vain),
          cmocka_unit_test(it_works_with_the_registry_of_another_copy))
