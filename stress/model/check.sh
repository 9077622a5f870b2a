#!/bin/sh
# Usage: check.sh CAST [FAULT ASSERTION]
# Searches the whole model. With a fault, passes only if the search breaks that assertion.
set -eu
cast=$1 fault=${2:-nothing} assertion=${3:-}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")"/*.pml "$work"
cd "$work"

case $cast in
TWINS | UNLOAD | ARENA) model=sight.pml ;;
CLASS) model=class.pml ;;
*) model=block.pml ;;
esac
spin "-DCAST_$cast" "-DBROKEN=$fault" -a "$model"
# A twin fails so early that optimizing would take longer than its search.
[ -n "$assertion" ] && level=0 || level=g
gcc "-O$level" -w -DSAFETY -DNOFAIR -DMEMLIM=4096 -o pan pan.c
./pan -n -w22 | tee result

if [ -n "$assertion" ]; then
    grep 'assertion violated' result | tr -d '() ' | grep -qF "$assertion"
elif grep -qE 'Search not completed|search depth too small' result; then
    exit 1
else
    grep -q 'errors: 0$' result
fi
