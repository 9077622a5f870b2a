# Each broken variant: the file of src/ to change, pairs of old and new text, the scenario to run,
# and the violations of which one must be reported.
mutants = {
  'free-at-unload': [
    'unload.c',
    [
      'midp_block_clear(registry, block);',
      '{ midp_block_clear(registry, block); midp_block_unpublish(registry, block); midp_block_free(registry, block); }',
    ],
    'steady', 'stale-while-held,wrong-name,fault',
  ],
  'first-grace-skipped': [
    'collect.c',
    ['int rounds = 0;', 'int rounds = 0; pass_on_cleared(registry, &registry->incoming);'],
    'stall-reader', 'freed-metadata',
  ],
  'second-grace-skipped': [
    'hold.c',
    [
      'midp_block_unpublish(registry, block);',
      '{ midp_block_unpublish(registry, block); midp_block_free(registry, block); }',
    ],
    'provoke-stale', 'freed-symbols,wrong-name',
  ],
  'grace-of-one-tick': [
    'grace.c',
    ['#define GRACE_TICKS 2', '#define GRACE_TICKS 1'],
    'stall-reader', 'freed-metadata',
  ],
  'poll-does-not-wait': [
    'grace.c',
    ['? MID_OK : MID_E_PENDING;', '? MID_OK : MID_OK;'],
    'stall-reader', 'freed-metadata',
  ],
  'gate-ignored': [
    'hold.c',
    [' && registry->stats.agents_without_callback == 0', ''],
    'no-callback', 'stale-behind-gate',
  ],
  'generation-unchecked': [
    'directory.h',
    [
      'return id - key < DIRECTORY_SPAN;', 'return ((id - key) & VALUE_PLACE_MASK) < DIRECTORY_SPAN;',
      '(id - live_key)', '((id - live_key) & VALUE_LOW_MASK)',
    ],
    'forget', 'wrong-name,wrong-state,live-after-unload',
  ],
  'entry-never-retired': [
    'table.c',
    ['== table->generations)', '== 0)'],
    'generation-wrap', 'wrong-id',
  ],
  'generations-repeat': [
    'table.c',
    ['first_generation + use)', 'first_generation + use % 2)'],
    'generation-wrap', 'wrong-id',
  ],
  'capture-mark-lost': [
    'capture.c',
    ['= agent_bit(lease);', '= 0;'],
    'steady', 'wrong-mark',
  ],
  'marks-outlive-detach': [
    'agent.c',
    ['erase_marks(registry, agent_bit(agent->last_value));', 'erase_marks(registry, 0);'],
    'attach-storm', 'wrong-mark',
  ],
  'unswept-unloads-ignored': [
    'registry.h',
    ['(&registry->unswept_unloads, memory_order_seq_cst) != 0', '(&registry->unswept_unloads, memory_order_seq_cst) == UINT64_MAX'],
    'steady', 'live-after-unload',
  ],
  'pin-ignored': [
    'hold.c',
    ['if (block->pins)', 'if (false)'],
    'steady', 'stale-while-pinned',
  ],
  'ticket-releases-later-holds': [
    'hold.c',
    ['(registry, record, ticket);', '(registry, record, latest_ticket(record));'],
    'release-twice', 'stale-while-held',
  ],
  'ticket-releases-nothing': [
    'hold.c',
    ['midp_release_holds(registry, record, ticket);', ''],
    'release-twice', 'situation-not-met,memory-growth',
  ],
  'held-limit-ignored': [
    'hold.c',
    ['= registry->options.held_bytes_limit;', '= 0;'],
    'held-limit', 'memory-growth',
  ],
  'announced-twice': [
    'callbacks.c',
    ['ask_about_batch(registry, agent, value);', 'for (int i = 0; i < 2; i++) ask_about_batch(registry, agent, value);'],
    'steady', 'wrong-callback',
  ],
  'announcement-lost': [
    'callbacks.c',
    ['< agent->first_sequence)', '< agent->first_sequence || block->sequence == 1000)'],
    'forget', 'missed-callback',
  ],
  'unload-does-not-wake': [
    'unload.c',
    ['midp_collector_wake(registry);', ''],
    'steady', 'missed-callback',
  ],
  'detach-does-not-wait': [
    'agent.c',
    ['while (agent != MID_NO_AGENT &&', 'while (false &&'],
    'attach-storm', 'use-after-detach',
  ],
  'line-tables-leak': [
    'block.c',
    ['free_piece(registry, piece, memory,', 'if (piece != PIECE_LINES) free_piece(registry, piece, memory,'],
    'steady', 'memory-growth',
  ],
  'retain-mode-ignored': [
    'hold.c',
    ['has_flag(registry, MID_RECLAIM) && ', ''],
    'steady', 'stale-while-retained',
  ],
  'nothing-reclaimed': [
    'hold.c',
    ['has_flag(registry, MID_RECLAIM) && ', 'false && '],
    'steady', 'situation-not-met,memory-growth',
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

foreach name, mutant : mutants
  broken = custom_target(
    name,
    input: source_folder / mutant[0],
    output: name + '-' + mutant[0],
    command: [mutate, '@INPUT@', '@OUTPUT@', mutant[1]],
  )
  # A broken header is read first, and its include guard then hides the original.
  is_header = mutant[0].endswith('.h')
  program = executable(
    'stress-' + name,
    [broken, is_header ? core_sources : []],
    c_args: [core_args, '-w', is_header ? ['-include', broken.full_path()] : []],
    objects: methodid_stress.extract_all_objects(recursive: false),
    link_with: unbroken,
    dependencies: core_deps,
    include_directories: [public_include, source_folder],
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
