R"sh(trainspec_tree=@tree@
trainspec_said=$(LD_TRACE_LOADED_OBJECTS=1 LD_LIBRARY_PATH=$trainspec_tree/lib "$trainspec_tree"/@program@ 2>&1) || trainspec_said="version x not found"
case $trainspec_said in *version*"not found"*)
  set -- "$trainspec_tree/libc/ld.so" --library-path "$trainspec_tree/lib:$trainspec_tree/libc${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
esac
)sh"
