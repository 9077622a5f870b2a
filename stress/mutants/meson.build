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
    'large-loader', 'wrong-count,fault',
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
    ['ask_about_batch(callbacks, &agents->slots[slot]);', 'for (int i = 0; i < 2; i++) ask_about_batch(callbacks, &agents->slots[slot]);'],
    'steady', 'wrong-callback',
  ],
  'announcement-lost': [
    'reclaim/callbacks.c',
    ['< agent->first_sequence)', '< agent->first_sequence || block->sequence == 1000)'],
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
    override_options: ['optimization=0', 'debug=false'],
    build_by_default: false,
  )
  mode = mutant[3] == 'stale-while-retained' ? 'retain' : 'reclaim'
  test(
    name,
    expect_violation,
    args: [mutant[3], program, '--scenario', mutant[2], '--mode', mode],
    suite: 'mutants',
    timeout: 900,
  )
endforeach
