R"sh(is_claimed() {
  owner=$(readlink "$1") || return
  # shellcheck disable=SC2062 # The patterns come from the pipe.
  [ -n "$(find "$owner/alive" -mmin -2 2>/dev/null)" ] || printf '%s/\n' "$owner" | grep -qsFf - /proc/[0-9]*/cmdline
}
)sh"
