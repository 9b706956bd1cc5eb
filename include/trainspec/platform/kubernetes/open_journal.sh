R"sh(trainspec_journal=@prefix@$JOB_COMPLETION_INDEX trainspec_copier=
trainspec_replay() { [ ! -f "$1" ] || while IFS= read -r trainspec_line; do printf '%s\n' "$2$trainspec_line"; done <"$1" >&2; }
trainspec_replay "$trainspec_journal.metrics"; trainspec_replay "$trainspec_journal.hypertune" '@marker@'
if [ -z "$@variable@" ] && trainspec_fifo=$(mktemp -u /dev/shm/trainspec.XXXXXX 2>/dev/null) && mkfifo "$trainspec_fifo" 2>/dev/null; then
  exec 9<>"$trainspec_fifo"; rm "$trainspec_fifo"; export @variable@=/proc/$$/fd/9
  while IFS= read -r trainspec_line && [ "$trainspec_line" != end ]; do
    [ -n "$trainspec_line" ] || continue
    printf '%s\n' "$trainspec_line" >&2; printf '%s\n' "$trainspec_line" 2>/dev/null >>"$trainspec_journal.metrics"
  done <&9 & trainspec_copier=$!
fi
)sh"
