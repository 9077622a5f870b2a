#!/bin/sh
# Usage: expect_failure.sh PROGRAM PATTERN
# Passes if the one cmocka test that matches is run, and fails.
set -eu
output=$("$1" "$2" 2>&1) && failed=false || failed=true
echo "$output"
$failed && [ "$(echo "$output" | grep -c '^\[ RUN ')" = 1 ]
