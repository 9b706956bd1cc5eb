R"sh(trainspec_status=0 trainspec_seconds=0 trainspec_timer=
while [ -n "$trainspec_running" ]; do
  if [ -z "$trainspec_timer" ] || ! kill -0 "$trainspec_timer" 2>/dev/null; then
    sleep 1 >/dev/null 2>&1 & trainspec_timer=$!
    [ $trainspec_status = 0 ] || trainspec_seconds=$((trainspec_seconds + 1))
    [ $trainspec_seconds -le 30 ] || trainspec_send KILL
  fi
  wait "$trainspec_timer"
  trap - CHLD; trainspec_left=
  for trainspec_one in $trainspec_running; do
    if kill -0 "${trainspec_one#*:}" 2>/dev/null; then trainspec_left="$trainspec_left $trainspec_one"; continue; fi
    wait "${trainspec_one#*:}"; trainspec_code=$?
    [ $trainspec_code -le 128 ] || { wait "${trainspec_one#*:}" 2>/dev/null; trainspec_second=$?; [ $trainspec_second = 127 ] || trainspec_code=$trainspec_second; }
    [ $trainspec_code != 0 ] && [ $trainspec_status = 0 ] || continue
    trainspec_status=$trainspec_code
    echo "local rank ${trainspec_one%:*} exited with status $trainspec_code" >&2
    trainspec_send TERM
  done
  trap : CHLD; trainspec_running=$trainspec_left
done
[ $trainspec_status != 0 ] || [ -z "$trainspec_stopped" ] || exit 143
exit $trainspec_status
)sh"
