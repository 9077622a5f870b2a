spin = find_program('spin', required: tests_option)
if not spin.found()
  subdir_done()
endif
check_model = find_program('check.sh')

# The other searches and twins are in the long suite.
quick = ['REUSE', 'TWINS', 'CLASS', 'first_grace_skipped', 'helper_does_not_wake', 'busy_ignored']

foreach cast : ['RACE', 'READ', 'HOLD', 'GATE', 'HELP', 'REUSE', 'TWINS', 'UNLOAD', 'ARENA', 'CLASS']
  test('model-' + cast.to_lower(), check_model, args: cast, suite: cast in quick ? 'model' : 'long', timeout: 600)
endforeach

# Each broken twin: who runs, and the assertion that must fail, without its brackets and spaces.
twins = {
  'unswept_ignored': ['RACE', 'live&&late'],
  'count_after_claim': ['RACE', 'live&&late'],
  'first_grace_skipped': ['RACE', 'live&&metadata_freed'],
  'second_grace_skipped': ['RACE', 'published&&symbols_freed'],
  'one_tick': ['RACE', 'live&&metadata_freed'],
  'generation_unchecked': ['RACE', 'published&&generation!=1'],
  'rest_without_recheck': ['RACE', 'stage=='],
  'handle_before_warning': ['RACE', 'live&&late'],
  'lowered_at_first_slice': ['HELP', 'live&&late'],
  'sweep_not_resumed': ['HELP', 'stage=='],
  'helper_does_not_wake': ['REUSE', 'stage=='],
  'mark_lost': ['HOLD', 'sampled['],
  'ticket_after_swap': ['HOLD', 'sampled['],
  'gate_ignored': ['GATE', 'published&&gate_closed'],
  'pin_ignored': ['GATE', 'pinned&&'],
  'busy_ignored': ['TWINS', 'adopted_of[id/3]==id%3'],
  'cleared_under_a_sighting': ['TWINS', '!cleared['],
  'table_left_first': ['TWINS', 'is_known&&'],
  'rest_ignores_newborns': ['TWINS', 'adopted==pushed'],
  'class_not_checked_again': ['UNLOAD', 'live&&late'],
  'sweep_ignores_newborns': ['UNLOAD', 'live&&late'],
  'arena_ignores_newborns': ['ARENA', '&&arena_freed'],
  'symbols_move_behind_gate': ['ARENA', 'gate_closed&&points_to_arena'],
  'loader_not_checked_again': ['CLASS', '!loader_is_swept'],
  'sweep_ignores_new_classes': ['CLASS', '!loader_is_swept'],
  'pushed_before_live': ['CLASS', 'notices[0]=='],
  'class_not_counted': ['CLASS', 'enrolled['],
  'spare_taken_twice': ['CLASS', '!is_taken['],
  'last_notice_ignores_blocks': ['CLASS', 'has_cookie&&'],
  'last_notice_twice': ['CLASS', 'notices[klass]<2'],
}
foreach fault, twin : twins
  test(
    'model-twin-' + fault.replace('_', '-'),
    check_model,
    args: [twin[0], fault, twin[1]],
    suite: fault in quick ? 'model' : 'long',
    timeout: 600,
  )
endforeach
