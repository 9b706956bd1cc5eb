R"sh(trainspec_deadline=$(date +%s); trainspec_deadline=$((trainspec_deadline + @seconds@))
while :; do
  trainspec_left= trainspec_late=
  for trainspec_one in $trainspec_pending; do
    trainspec_address=${trainspec_one#*=}
    [ "$(trainspec_call "${trainspec_address%:*}" "${trainspec_address##*:}" 2>/dev/null)" != finished ] 2>/dev/null || continue
    trainspec_left="$trainspec_left $trainspec_one" trainspec_late="${trainspec_late:+$trainspec_late, }${trainspec_one%=*}"
  done
  trainspec_pending=$trainspec_left
  [ -n "$trainspec_pending" ] && [ -z "$trainspec_stopped" ] && [ "$(date +%s)" -le $trainspec_deadline ] || break
  sleep 1
done
case $trainspec_late in
  *worker*)
    [ -z "$trainspec_stopped" ] || exit @interrupted@
    echo "trainspec: $trainspec_late had to be stopped @wait@ after the chief had finished; wait_for_ranks allows more time" >&2
    exit @late@;;
  ?*) echo "trainspec: $trainspec_late had to be stopped after the chief had finished" >&2;;
esac
)sh"
