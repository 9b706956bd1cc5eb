R"sh(run=@run@
if mkdir "$run" 2>/dev/null; then
  printf %s @script@ >"$run/run.sh"
  : "$(set -- "$run/run.sh" @mark@; @exports@setsid @shell@ "$@" 2>/dev/null &)"
fi
)sh"
