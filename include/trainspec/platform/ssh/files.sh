R"sh(# shellcheck disable=SC2016 # The quoted scripts are for the shells that find starts.
# Functions for the files that a replica has written. They run in the replica's folder on its host.
set -e

# Fills written/ with hard links to the files of app/ that are new or changed. stop.sh was made just after app/.
link_written() {
  rm -rf written; mkdir written
  [ -d app ] || return 0
  link='for file; do mkdir -p "../written/${file%/*}" && ln "$file" "../written/$file" || exit; done'
  unsent='for file; do
    for tree in ../tree/app ../.data/app; do if [ -e "$tree/$file" ] || [ -L "$tree/$file" ]; then continue 2; fi; done
    mkdir -p "../written/${file%/*}" && ln "$file" "../written/$file" || exit
  done'
  (cd app && find . -name __pycache__ -prune -o ! -type d -newer ../stop.sh -exec sh -c "$link" sh {} + &&
    find . -name __pycache__ -prune -o ! -type d ! -newer ../stop.sh -exec sh -c "$unsent" sh {} +)
  for entry in * .[!.]*; do
    case $entry in app | tree | .data | stop.sh | alive | written | incoming | shards | copied | metrics) continue;; esac
    [ -e "$entry/run.sh" ] || [ -e "$entry/gone" ] || link_above "$entry" written/above-project
  done
  for entry in ../*; do
    [ "$entry" = ../output ] || [ -e "$entry/stop.sh" ] || link_above "$entry" written/above-project/above-project
  done
}

# link_above ENTRY FOLDER: links what the job has written by a path such as ../checkpoints.
link_above() {
  [ ! -e "$1" ] || { mkdir -p "$2" && cp -RPl "$1" "$2/"; }
}

# Prints the size, the time and the name of each file in the folder.
list_files() {
  [ ! -d "$1" ] || (cd "$1" && find . -type f ! -name '.trainspec-*' -exec stat -c '%s %Y %n' {} +)
}

# Prints a line that differs if the folder's checkpoints do, and is empty if there are none. It ends in a word
# if some are shards of save_shard.
summarise() {
  files=$(list_files "$1" | grep -v '^[0-9]* [0-9]* \./logs/' | sort)
  if [ -n "$files" ]; then printf '%s\n' "$files" | cksum | tr -d '\n'; fi
  case $files in */shards-[0-9]*) echo ' shards';; *) echo;; esac
}

# Fills shards/ with the folder's shards.
link_shards() {
  rm -rf shards; mkdir shards; shards=$PWD/shards; export shards
  (cd "$1" && find . -type f -path '*/shards-[0-9]*' -exec sh -ec 'for file; do
    mkdir -p "$shards/${file%/*}"; ln "$file" "$shards/$file" 2>/dev/null || cp -p "$file" "$shards/$file"
  done' sh {} +)
}

# Moves all of incoming/ into the folder. A file that takes a sent one's place must read as written.
take_over() {
  target=$(cd "$1" && pwd); export target
  (cd incoming && find . ! -type d -exec sh -ec 'for file; do
    to=$target name=$file
    while [ "${name#./above-project/}" != "$name" ]; do to=$to/.. name=./${name#./above-project/}; done
    [ ! -e "$to/$name" ] || touch "$file"
    mkdir -p "$to/${name%/*}"; mv -f "$file" "$to/$name"
  done' sh {} +)
  rm -rf incoming
}

# drop_copies TARGET OWN: removes the files that came from the chief from both folders, unless this host has changed
# them. They are known by their checksums, since the hosts' clocks may differ.
drop_copies() {
  [ ! -e "$1/.trainspec-copied" ] || while read -r sum size file; do
    [ "$(cksum <"$1/$file")" != "$sum $size" ] || rm -f "$1/$file" "$2/$file"
  done <"$1/.trainspec-copied" 2>/dev/null
  # Release 0.2 listed its copies by name alone.
  [ ! -e "$1/checkpoints/.trainspec-copied" ] || (cd "$1/checkpoints" &&
    while read -r file; do rm -f "./$file"; done <.trainspec-copied && rm .trainspec-copied)
}

# adopt TARGET OWN: moves the chief's files from incoming/ into TARGET. A file that this host has written itself, and
# that OWN has, stays.
adopt() {
  target=$(cd "$1" && pwd) own=$(cd "$2" && pwd) copied=$PWD/copied
  export target own copied
  : >"$copied"
  drop_copies "$target" "$own"
  (cd incoming && find . -type f ! -name '.trainspec-*' ! -path './logs/*' -exec sh -ec 'for file; do
    [ ! -e "$own/$file" ] || continue
    printf "%s %s\n" "$(cksum <"$file")" "$file" >>"$copied"
    mkdir -p "$target/${file%/*}"; mv -f "$file" "$target/$file"
  done' sh {} +)
  mv "$copied" "$target/.trainspec-copied"; rm -rf incoming written shards
}
)sh"
