# Each broken variant: the file of src/ to change, pairs of old and new text, the scenario to run,
# and the violations of which one must be reported.
mutants = {
  'free-at-unload': [
    'runtime/method.c',
    [
      'midp_block_clear(runtime, block);',
      '{ midp_block_clear(runtime, block); midp_block_unpublish(runtime, block); midp_block_free(runtime, block); }',
    ],
    'steady', 'stale-while-held,wrong-name,fault',
  ],
  'first-grace-skipped': [
    'reclaim/collector.c',
    ['int rounds = 0;', 'int rounds = 0; midp_queue_notices(collector->callbacks, &runtime->withdrawn.swept_classes);'],
    'stall-reader', 'freed-metadata',
  ],
  'second-grace-skipped': [
    'reclaim/holds.c',
    [
      'midp_block_unpublish(holds->runtime, block);',
      '{ midp_block_unpublish(holds->runtime, block); midp_block_free(holds->runtime, block); }',
    ],
    'provoke-stale', 'freed-symbols,wrong-name',
  ],
  'grace-of-one-tick': [
    'read/grace.c',
    ['#define GRACE_TICKS 2', '#define GRACE_TICKS 1'],
    'stall-reader', 'freed-metadata',
  ],
  'poll-does-not-wait': [
    'api/signal_safe.c',
    ['? MID_OK : MID_E_PENDING;', '? MID_OK : MID_OK;'],
    'stall-reader', 'freed-metadata',
  ],
  'gate-ignored': [
    'reclaim/holds.c',
    [' && gate_is_open(holds->agents)', ''],
    'no-callback', 'stale-behind-gate',
  ],
  'generation-unchecked': [
    'read/directory.h',
    [
      'return (key & ~KEY_TAGS) - (', 'key = (key & VALUE_PLACE_MASK) | (id & ~VALUE_PLACE_MASK); return (key & ~KEY_TAGS) - (',
      'origin + id)', 'origin + key_complete(directory_key(entry), id))',
    ],
    'forget', 'wrong-name,wrong-state,live-after-unload',
  ],
  'entry-never-retired': [
    'base/table_pool.c',
    ['== pool->generations)', '== 0)'],
    'generation-wrap', 'wrong-id',
  ],
  'generations-repeat': [
    'base/table_pool.c',
    ['first_generation + use)', 'first_generation + use % 2)'],
    'generation-wrap', 'wrong-id',
  ],
  'capture-mark-lost': [
    'read/capture.c',
    ['= agent_bit(lease);', '= 0;'],
    'steady', 'wrong-mark',
  ],
  'marks-outlive-detach': [
    'reclaim/attach.c',
    ['erase_marks(runtime, agent_bit(slot),', 'erase_marks(runtime, 0,'],
    'attach-storm', 'wrong-mark',
  ],
  'unswept-unloads-ignored': [
    'read/view.h',
    ['(&view->warnings) != 0', '(&view->warnings) == UINT64_MAX'],
    'steady', 'live-after-unload',
  ],
  'loaders-tag-lost': [
    'runtime/block.c',
    ['class_loader_value(&klass->view)', 'MID_NO_LOADER'],
    'steady', 'live-after-unload',
  ],
  'warning-lowered-at-first-slice': [
    'runtime/sweep.c',
    [
      'warning_lower(&runtime->view->warnings, runtime->sweep.unloaded);', 'atomic_fetch_sub(&runtime->view->warnings.total, 1);',
      'begin_unload(sweep, unloaded);', 'begin_unload(sweep, unloaded); atomic_fetch_sub(warnings_of(&runtime->view->warnings, unloaded->value), 1);',
    ],
    'large-loader', 'live-after-unload',
  ],
  'large-block-half-swept': [
    'runtime/sweep.c',
    ['return end - start;', 'if (block->live_count > 0) midp_block_clear(runtime, block); return end - start;'],
    'large-loader', 'wrong-count,fault,memory-growth',
  ],
  'cursor-left-on-a-freed-block': [
    'reclaim/holds.c',
    ['if (agent->cursor == block)', 'if (false)'],
    'steady', 'fault,wrong-state,missed-callback',
  ],
  'pin-ignored': [
    'reclaim/holds.c',
    ['= block->pins != NULL;', '= false;'],
    'steady', 'stale-while-pinned',
  ],
  'ticket-releases-later-holds': [
    'api/agent_calls.c',
    [', record, ticket);', ', record, latest_ticket(record));'],
    'release-twice', 'stale-while-held',
  ],
  'ticket-releases-nothing': [
    'api/agent_calls.c',
    ['midp_release_holds(&registry->reclaim.holds, record, ticket);', ''],
    'release-twice', 'situation-not-met,memory-growth',
  ],
  'held-limit-ignored': [
    'reclaim/holds.c',
    ['= options->held_bytes_limit;', '= 0;'],
    'held-limit', 'memory-growth',
  ],
  'announced-twice': [
    'reclaim/callbacks.c',
    ['if (ask(callbacks, agent, block) !=', 'if (ask(callbacks, agent, block), ask(callbacks, agent, block) !='],
    'steady', 'wrong-callback',
  ],
  'announcement-lost': [
    'reclaim/callbacks.c',
    ['(&agent->answered))', '(&agent->answered) || block->sequence == 1000)'],
    'forget', 'missed-callback',
  ],
  'unload-does-not-wake': [
    'runtime/unloads.c',
    ['midp_doorbell_ring(unloads->doorbell);', ''],
    'steady', 'missed-callback',
  ],
  'detach-does-not-wait': [
    'reclaim/attach.c',
    ['return value != MID_NO_AGENT &&', 'return false &&'],
    'attach-storm', 'use-after-detach',
  ],
  'line-tables-leak': [
    'runtime/block.c',
    ['free_piece(runtime, piece, memory,', 'if (piece != PIECE_LINES) free_piece(runtime, piece, memory,'],
    'steady', 'memory-growth',
  ],
  'retain-mode-ignored': [
    'reclaim/holds.c',
    ['holds->reclaims && ', ''],
    'steady', 'stale-while-retained',
  ],
  'nothing-reclaimed': [
    'reclaim/holds.c',
    ['holds->reclaims && ', 'false && '],
    'steady', 'situation-not-met,memory-growth',
  ],
  'sighted-lines-not-compared': [
    'read/lookup.c',
    ['has_lines_of(&info, method);', 'info.line_count == method->line_count;'],
    'first-sight', 'wrong-name',
  ],
  'sighted-class-not-compared': [
    'read/lookup.c',
    ['info.klass == method->klass && ', ''],
    'first-sight', 'wrong-name',
  ],
  'newborn-does-not-hide-the-index': [
    'read/lookup.c',
    ['if (newborn && method)', 'if (newborn && method && midp_is_same_method(view, newborn, method))'],
    'first-sight', 'wrong-state,live-after-unload,wrong-name',
  ],
  'sighting-not-marked': [
    'read/capture.c',
    [
      'mark(view_block(section->reader->view, *id), bit);', ';',
      'size_t chunk = count - done', 'bit = count == 1 ? 0 : bit; size_t chunk = count - done',
    ],
    'empty-reserve', 'stale-while-held',
  ],
  'sighting-does-not-wake': [
    'read/sight.c',
    ['midp_doorbell_ring(view->nursery.doorbell);', ';', 'nursery_report(&view->nursery, status, 1, size);', ''],
    'empty-reserve', 'missed-callback',
  ],
  'names-notice-before-the-holds-end': [
    'reclaim/callbacks.c',
    [
      'klass->view.on_names_free(NULL, class_value(klass), cookie);', ';',
      'callbacks->on_metadata_free(callbacks->context, class_value(klass), cookie);',
      '{ callbacks->on_metadata_free(callbacks->context, class_value(klass), cookie); if (klass->view.on_names_free) klass->view.on_names_free(NULL, class_value(klass), cookie); }',
    ],
    'first-sight', 'freed-metadata',
  ],
  'names-notice-lost-at-the-end': [
    'reclaim/callbacks.c',
    ['counts.last_notices_due > 0', 'counts.last_notices_due < 0'],
    'first-sight', 'missed-callback',
  ],
  'class-names-freed-with-the-arena': [
    'runtime/class.c',
    ['!move_names_out_of_arena(runtime, &klass->view.base);', '!move_names_out_of_arena(runtime, &klass->view.base); if (klass->names_are_in_arena) midp_arena_put(runtime, arena);'],
    'first-sight', 'wrong-name,freed-symbols,fault',
  ],
  'sighted-word-not-compared': [
    'read/lookup.c',
    ['info.word == method->word &&', ''],
    'first-sight', 'wrong-name',
  ],
  'table-ticket-taken-late': [
    'samples/flush.c',
    ['midp_trie_clear(spare);', 'midp_trie_clear(spare); mid_ticket_take(samples->registry, samples->agent, &samples->ticket);'],
    'table', 'stale-while-held,stale-while-pinned',
  ],
  'table-flush-does-not-wait': [
    'samples/flush.c',
    ['mid_synchronize(samples->registry, FLUSH_PATIENCE_MS)', 'MID_OK'],
    'table', 'wrong-count,wrong-name,fault,hang,stale-while-held,stale-while-pinned',
  ],
  'table-forgets-a-refused-stack': [
    'samples/flush.c',
    ['if (status == MID_OK)\n        tally_note_given(&node', 'tally_note_given(&node'],
    'table', 'wrong-count',
  ],
  'table-peeks-at-the-old-too': [
    'samples/flush.c',
    ['flags ? READING_PEEKS_AT_NEW : READING_PEEKS', 'READING_PEEKS'],
    'table', 'wrong-count',
  ],
  'table-released-after-a-stop': [
    'samples/flush.c',
    ['status = midp_trie_visit(spare, offer_node, flush);', '{ status = midp_trie_visit(spare, offer_node, flush); mid_ticket_release(samples->registry, samples->agent, samples->ticket); }'],
    'table', 'stale-while-held',
  ],
  'table-does-not-pin': [
    'samples/kept.c',
    ['mid_pin_frames(stacks->registry, stacks->agent, &frames)', 'MID_OK'],
    'table', 'stale-while-pinned',
  ],
  'table-drop-ignores-the-generation': [
    'samples/slots.c',
    ['memory_order_relaxed) + PHASES;', 'memory_order_relaxed);'],
    'table', 'wrong-status',
  ],
  'replaced-method-not-retired': [
    'runtime/adopt.c',
    ['midp_method_replace(runtime, handle);', ';'],
    'first-sight', 'live-after-unload,wrong-state,wrong-name',
  ],
  'symbols-move-behind-the-gate': [
    'runtime/adopt.c',
    ['runtime->symbols_may_move ?', 'true ?'],
    'empty-reserve', 'freed-symbols',
  ],
  'arena-leaks': [
    'runtime/block.c',
    ['midp_arena_put(runtime, ((struct newborn *)symbols - 1)->arena);', ''],
    'first-sight', 'memory-growth',
  ],
}

# The same, for faults that show only when another thread acts between two slices. These are put
# into the build with tiny slices.
between_slices = {
  'sweep-state-not-shared': [
    'runtime/sweep.c',
    ['struct sweep *sweep = &runtime->sweep;', 'struct sweep *sweep = &runtime->sweep; sweep->unloaded = 0; sweep->klass = NULL; sweep->loader = NULL;'],
    'steady', 'missed-callback',
  ],
  'slot-taken-twice': [
    'reclaim/attach.c',
    ['agents->arriving |= agent_bit(slot);', ''],
    'attach-storm', 'wrong-status',
  ],
}

# Faults of first sight that the torture run would seldom meet: the file, the change, and the
# test of tests/races/test_first_sight.c that must fail.
staged = {
  'class-not-checked-again': [
    'read/sight.c',
    ['class_is_live(klass) ?', 'true ?'],
    'an_unload_*',
  ],
  'sweep-ignores-newborns': [
    'runtime/sweep.c',
    ['klass->view.unadopted, memory_order_seq_cst) > 0)', 'klass->view.unadopted, memory_order_seq_cst) < 0)'],
    'an_unload_*',
  ],
  'loader-not-checked-again': [
    'read/sight_class.c',
    ['is_live ?', 'true ?'],
    'a_loaders_unload_*',
  ],
  'loader-checked-by-its-record': [
    'read/sight_class.c',
    ['== plan->def.loader;', '!= 0;'],
    'a_loaders_unload_*',
  ],
  'sweep-ignores-new-classes': [
    'runtime/sweep.c',
    ['loader->view.unadopted, memory_order_seq_cst) > 0)', 'loader->view.unadopted, memory_order_seq_cst) < 0)'],
    'a_loaders_unload_*',
  ],
  'class-adopted-before-it-is-live': [
    'read/sight_class.c',
    ['push_newborn(&view->nursery, newborn);', '', 'table_count_use(', 'newborn->value = *value; push_newborn(&view->nursery, newborn); table_count_use('],
    'a_loaders_unload_*',
  ],
  'busy-block-shared': [
    'read/sight.c',
    ['(fill + 1) | FILL_BUSY', 'fill + 1'],
    'two_methods_*',
  ],
  'busy-ends-before-the-push': [
    'read/sight.c',
    ['newborn->value = id;', 'newborn->value = id; atomic_fetch_and(&block->fill, ~FILL_BUSY);'],
    'two_methods_*',
  ],
  'arena-bytes-taken-twice': [
    'read/sighting.h',
    ['!atomic_compare_exchange_weak_explicit(&arena->used, &used,', '!({ arena->used = used + size; true; }) && atomic_compare_exchange_weak_explicit(&arena->used, &used,'],
    'two_classes_*',
  ],
  'spare-block-taken-twice': [
    'read/sighting.h',
    ['if (atomic_compare_exchange_weak_explicit(stack,', 'if ((*stack = next, true) || atomic_compare_exchange_weak_explicit(stack,'],
    'two_classes_*',
  ],
  'key-before-symbols': [
    'read/sight.c',
    ['struct block_view *block = view_block(view, id);', 'struct block_view *block = view_block(view, id); directory_set_key(directory_entry(view->directory, id), live_key(id, block->klass->base.value, 0));'],
    'an_id_is_whole_*',
  ],
  'block-cleared-under-a-sighting': [
    'runtime/block.c',
    ['(fill & FILL_COUNT) != block->adopted', 'false'],
    'a_block_is_not_cleared_*',
  ],
  'cleared-block-left-open': [
    'runtime/block.c',
    ['fill | FILL_CLOSED', 'fill'],
    'a_block_is_not_cleared_*',
  ],
  'open-block-of-another-class': [
    'read/sight.c',
    ['block->klass != klass || ', ''],
    'the_record_of_*',
  ],
  'twin-retired': [
    'runtime/adopt.c',
    ['!midp_is_same_method(runtime->view, earlier, &method)', 'true'],
    'both_that_race_*',
  ],
  'table-left-before-the-index': [
    'runtime/adopt.c',
    ['midp_shared_block_grow(runtime, block);', 'midp_shared_block_grow(runtime, block); midp_newborn_leave(runtime->view, handle, id);'],
    'an_adoption_*',
  ],
  'table-left-by-a-plain-store': [
    'read/newborn_table.c',
    ['exchange(&home[i], id, 0);', 'if (home[i] == id) home[i] = 0;'],
    'an_adoption_*',
  ],
  'index-read-before-the-table': [
    'read/lookup.c',
    [
      'mid_id newborn = ', 'mid_id early = index_find(&view->index, handle, confirm, &wanted), newborn = ',
      'id : index_find(&view->index, handle, confirm, &wanted);', 'id : early;',
    ],
    'a_lookup_*',
  ],
  'rest-ignores-newborns': [
    'reclaim/collector.c',
    [' && !newborns_are_waiting(collector->runtime)', ''],
    'a_collector_about_*',
  ],
  'sightings-starve-the-collector': [
    'reclaim/collector.c',
    ['#define SHARE_OF_SIGHTINGS 4', '#define SHARE_OF_SIGHTINGS 1'],
    'sightings_that_*',
  ],
  'arena-freed-under-newborns': [
    'reclaim/collector.c',
    ['midp_take_newborns(runtime);', ''],
    'an_arena_outlasts_*',
  ],
  'arena-freed-under-readers': [
    'runtime/arena.c',
    ['        midp_arena_withdraw(runtime, arena);', 'midp_arena_free(runtime, arena);'],
    'and_the_readers_*',
  ],
}

# These show that the oracle and the staged tests can fail at all. The rest are in the long suite.
quick = ['free-at-unload', 'gate-ignored', 'capture-mark-lost', 'table-ticket-taken-late', 'sighted-lines-not-compared', 'slot-taken-twice', 'class-not-checked-again', 'twin-retired', 'names-notice-before-the-holds-end', 'sweep-ignores-new-classes']

mutate = find_program('mutate.py')
expect_violation = find_program('expect_violation.py')
source_folder = '..' / '..' / 'src'

# The linker takes from an archive only what is missing, so one broken file replaces its original.
unbroken = static_library(
  'unbroken',
  objects: methodid_lib.extract_all_objects(recursive: false),
  build_by_default: false,
)

foreach name, mutant : mutants + between_slices
  is_tiny = name in between_slices
  broken = custom_target(
    name,
    input: source_folder / mutant[0],
    output: name + '-' + mutant[0].split('/')[-1],
    command: [mutate, '@INPUT@', '@OUTPUT@', mutant[1]],
  )
  # A broken header is read first, and its include guard then hides the original.
  is_header = mutant[0].endswith('.h')
  program = executable(
    'stress-' + name,
    [broken, is_header ? core_sources : []],
    c_args: [core_args, '-w', is_tiny ? tiny_slices_args : [], is_header ? ['-include', broken.full_path()] : []],
    objects: methodid_stress.extract_all_objects(recursive: false),
    link_with: is_tiny ? tiny_slices_lib : unbroken,
    dependencies: core_deps,
    include_directories: core_include,
    override_options: ['optimization=g', 'debug=false'],
    build_by_default: false,
  )
  mode = mutant[3] == 'stale-while-retained' ? 'retain' : 'reclaim'
  test(
    name,
    expect_violation,
    args: [mutant[3], program, '--scenario', mutant[2], '--mode', mode],
    suite: name in quick ? 'mutants' : 'long',
    timeout: 900,
  )
endforeach

if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

tests_folder = '..' / '..' / 'tests'
staged_races = static_library(
  'staged-races',
  [tests_folder / 'races/test_first_sight.c', tests_folder / 'support/stepper.c', tests_folder / 'support/support.c'],
  dependencies: [cmocka_dep, core_deps],
  include_directories: [core_include, include_directories(tests_folder / 'support')],
  override_options: ['optimization=g', 'debug=false'],
  build_by_default: false,
)
expect_failure = find_program('expect_failure.sh')

foreach name, mutant : staged
  broken = custom_target(
    name,
    input: source_folder / mutant[0],
    output: name + '-' + mutant[0].split('/')[-1],
    command: [mutate, '@INPUT@', '@OUTPUT@', mutant[1]],
  )
  is_header = mutant[0] == 'read/sighting.h'
  program = executable(
    'staged-' + name,
    [broken, is_header ? files(source_folder / 'read/sight.c', source_folder / 'read/sight_class.c') : []],
    c_args: [core_args, '-w', is_header ? ['-include', broken.full_path()] : []],
    link_with: [staged_races, unbroken],
    link_args: '-Wl,-z,now',
    dependencies: [cmocka_dep, core_deps],
    include_directories: core_include,
    override_options: ['optimization=1', 'debug=false'],
    build_by_default: false,
  )
  test(name, expect_failure, args: [program, mutant[2]], suite: name in quick ? 'mutants' : 'long', timeout: 300)
endforeach
