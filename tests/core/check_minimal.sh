#!/bin/sh
# Runs the minimal example. Its comments say what it prints, and a guide quotes it.
set -eu
program=$1 source=$2 guide=$3

expected=$(sed -n 's|.*show(registry, sample); /\* \(.*\) \*/|\1|p' "$source")
[ "$(echo "$expected" | wc -l)" -eq 3 ]
actual=$("$program")
[ "$actual" = "$expected" ] || { printf 'printed:\n%s\n' "$actual"; exit 1; }

body=$(sed -n '/^int main/,/^}/p' "$source")
quoted=$(sed -n '/^int main/,/^}/p' "$guide")
[ "$body" = "$quoted" ] || { echo "the guide's copy of main() is out of date"; exit 1; }
