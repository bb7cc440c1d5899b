#!/usr/bin/env bash
# Runs a command several times. Prints how often it failed, and the output of the last failure.
[[ $# -ge 2 && $1 =~ ^[1-9][0-9]*$ ]] || { echo "usage: repeat.sh TIMES COMMAND..." >&2; exit 2; }
times=$1 failures=0
shift
for ((run = 0; run < times; run++)); do
  output=$("$@" 2>&1) || { failures=$((failures + 1)); last=$output; }
done
echo "$failures of $times runs failed"
((failures == 0)) || { echo "$last"; exit 1; }
