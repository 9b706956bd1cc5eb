R"sh(exec 2>/dev/null
run=@run@ state=vanished trouble=
if read -r leader <"$run/pid" && grep -qs @mark@ "/proc/$leader/cmdline"; then state=running
elif [ ! -d "${run%/*}" ]; then trouble=erased
elif ! echo >"${run%/*}/alive"; then trouble=disk-full
elif [ -e "$run/stopping" ]; then state=running
fi
if [ -e "$run/gone" ]; then state=gone
elif [ -n "$trouble" ]; then
  # The stop script cannot run there, or cannot note that it has.
  members=$(grep -ls TRAINSPEC_MARK=@mark@ /proc/[0-9]*/environ | cut -d/ -f3)
  if [ -n "$members" ]; then kill -s KILL $members; else state=gone; fi
fi
echo state $state $trouble
cd "$run" || exit 0
true >../alive
[ ! -e timed-out ] || echo timed-out
piece() {
  size=$(($(wc -c <"$2") - $3)); [ $size -le @most@ ] || { size=@most@; echo more; }
  [ $size -le 0 ] || { echo "$1 $2 $size"; tail -c +$(($3 + 1)) "$2" | head -c $size; }
}
report() {
  read -r status time <"$1.exit" && echo "exit $1 $status $time"
  [ ! -s "$1.log" ] || piece log "$1.log" "$2"
}
[ ! -s ../metrics ] || { [ $state != gone ] && [ -n "$(find metrics -newer ../metrics)" ]; } || { tail -c 65536 ../metrics >metrics; piece metrics metrics 0; }
)sh"
