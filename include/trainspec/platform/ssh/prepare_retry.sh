R"sh(@stop@
@enter@: >alive; output=@output@
if [ -d "$output/checkpoints" ]; then echo yes; else echo; fi
if [ -s "$output/.trainspec-copied" ] || [ -s app/.trainspec-copied ]; then echo yes; else echo; fi
summarise "$output"; link_written; summarise written; rm -rf written
cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | cut -c 1-48)sh"
