R"sh(cd @root@ 2>/dev/null || exit 0
job=jobs/@tag@ trees=
for tree in @trees@; do
  for link in jobs/*/*/tree jobs/*/*/.data; do
    case $link:$(readlink "$link") in "$job"/*) ;; */trees/"$tree") continue 2;; esac
  done
  trees="$trees trees/$tree"
done
du -skc $job $trees 2>/dev/null | tail -n 1
[ @dry@ = true ] || { rm -rf $job $trees && find files -type f -links 1 -exec rm -f {} +; })sh"
