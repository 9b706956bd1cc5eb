R"sh(if [ $TRAINSPEC_NODE_RANK = 0 ] && [ -z "$trainspec_stopping" ]; then
  perl -MIO::Socket::INET -e '$port = shift; for (@ARGV) { sleep 1 until IO::Socket::INET->new(PeerAddr => "$_:$port", Timeout => 5) || $tries++ > 60; $port++ }' @port@ $(trainspec_some @next@ @replicas@)
elif [ $TRAINSPEC_NODE_RANK -ge @first@ ]; then
  while [ $trainspec_status = 0 ] && [ -z "$trainspec_over$trainspec_stopping" ]; do sleep 1; done
  case $trainspec_cut$trainspec_stopping:$trainspec_over:$trainspec_name in
    1*:1:ps-* | :1:[pw]*) exit 0;;
    1*:1:*) echo "trainspec: $trainspec_name had to be stopped after the chief had finished" >&2; exit 0;;
  esac
fi
)sh"
