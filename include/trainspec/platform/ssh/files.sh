R"sh(# Functions for the files that a replica has written. They run in the replica's folder on its host.
set -e

# Fills written/ with hard links to the files of app/ that are new or changed. stop.sh was made just after app/.
link_written() {
  rm -rf written; mkdir written
  [ -d app ] || return 0
  link='for file; do mkdir -p "../written/${file%/*}" && ln "$file" "../written/$file" || exit; done'
  unsent='for file; do
    for tree in ../tree/app ../data/app; do if [ -e "$tree/$file" ] || [ -L "$tree/$file" ]; then continue 2; fi; done
    mkdir -p "../written/${file%/*}" && ln "$file" "../written/$file" || exit
  done'
  (cd app && find . -name __pycache__ -prune -o ! -type d -newer ../stop.sh -exec sh -c "$link" sh {} + &&
    find . -name __pycache__ -prune -o ! -type d ! -newer ../stop.sh -exec sh -c "$unsent" sh {} +)
}

# Prints the size, the time and the name of each file in the folder.
list_files() {
  [ ! -d "$1" ] || (cd "$1" && find . -type f ! -name '.trainspec-*' -exec stat -c '%s %Y %n' {} +)
}

# Prints a line that differs if the folder's checkpoints do, and is empty if there are none.
summarise() {
  files=$(list_files "$1" | grep -v '^[0-9]* [0-9]* \./logs/' | sort)
  if [ -n "$files" ]; then printf '%s\n' "$files" | cksum; else echo; fi
}

# Moves all of incoming/ into app/. A file that takes a sent one's place must read as written.
take_over() {
  (cd incoming && find . ! -type d -exec sh -ec 'for file; do
    [ ! -e "../app/$file" ] || touch "$file"
    mkdir -p "../app/${file%/*}"; mv -f "$file" "../app/$file"
  done' sh {} +)
  rm -rf incoming
}

# adopt TARGET OWN: moves the chief's files from incoming/ into TARGET. A file that this host has written itself, and
# that OWN has, stays. Earlier copies are known by their checksums, since the hosts' clocks may differ.
adopt() {
  target=$(cd "$1" && pwd) own=$(cd "$2" && pwd) copied=$PWD/copied
  export target own copied
  list=$target/.trainspec-copied
  : >"$copied"
  [ ! -e "$list" ] || while read -r sum size file; do
    [ "$(cksum <"$target/$file")" != "$sum $size" ] || rm -f "$target/$file" "$own/$file"
  done <"$list" 2>/dev/null
  # Release 0.2 listed its copies by name alone.
  [ ! -e "$target/checkpoints/.trainspec-copied" ] || (cd "$target/checkpoints" &&
    while read -r file; do rm -f "./$file"; done <.trainspec-copied && rm .trainspec-copied)
  (cd incoming && find . -type f ! -name '.trainspec-*' ! -path './logs/*' -exec sh -ec 'for file; do
    [ ! -e "$own/$file" ] || continue
    printf "%s %s\n" "$(cksum <"$file")" "$file" >>"$copied"
    mkdir -p "$target/${file%/*}"; mv -f "$file" "$target/$file"
  done' sh {} +)
  mv "$copied" "$list"; rm -rf incoming
}
)sh"
