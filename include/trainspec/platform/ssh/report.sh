R"sh(exec 2>/dev/null
cd @run@ || { echo state vanished; exit 0; }
true >../alive
if read -r leader <pid && grep -qs @mark@ "/proc/$leader/cmdline" || [ -e stopping ]; then state=running; else state=vanished; fi
[ ! -e gone ] || state=gone
echo state $state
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
