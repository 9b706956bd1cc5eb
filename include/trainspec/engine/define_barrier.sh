R"sh(if perl -MIO::Socket::INET -e 1 2>/dev/null; then
  trainspec_listen() { trainspec_run perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalPort => shift, Listen => 1, ReuseAddr => 1)->accept->print("finished")' "$1"; }
  trainspec_call() { perl -MIO::Socket::INET -e 'alarm 5; print IO::Socket::INET->new(PeerAddr => shift, PeerPort => shift)->getline' "$@"; }
elif python3 -c 'from socket import create_server' 2>/dev/null; then
  trainspec_listen() { trainspec_run python3 -c 'import socket, sys; socket.create_server(("", int(sys.argv[1]))).accept()[0].sendall(b"finished")' "$1"; }
  trainspec_call() { python3 -c 'import socket, sys; print(socket.create_connection(sys.argv[1:], 5).makefile().read())' "$@"; }
elif command -v nc >/dev/null; then
  trainspec_listen() { trainspec_run sh -c 'echo finished | nc -l -p "$0" >/dev/null' "$1"; }
  trainspec_call() { nc -w 5 "$@" </dev/null; }
else
  echo 'trainspec: the chief cannot wait for the other replicas without perl, python3 or nc in the image; add one, or set wait_for_ranks to 0' >&2
  exit 127
fi
)sh"
