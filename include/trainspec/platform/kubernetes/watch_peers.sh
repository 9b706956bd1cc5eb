R"sh(trainspec_abandoned= trainspec_peer_stopped= trainspec_started=$(date +%s) trainspec_has_sockets=1
if perl -MIO::Socket::INET -e 1 2>/dev/null; then
  trainspec_relay() { perl -MIO::Socket::INET -e '($port, $job) = @ARGV; $SIG{PIPE} = "IGNORE"; $state = "running";
    $server = IO::Socket::INET->new(LocalPort => $port, Listen => 1024, ReuseAddr => 1) or exit;
    while (1) {
      $peer = $server->accept or sleep(1), next;
      $peer->sockopt(SO_RCVTIMEO, pack("l!l!", 1, 0)); ($name, $word) = split " ", <$peer>;
      next if $name ne $job;
      if ($word =~ /^(interrupted|failed)$/ && $state ne $word && $state ne "failed") { $state = $word; print $_ "$state\n" for @watchers }
      push @watchers, $peer if $word eq "watch";
      print $peer "$state ", scalar @watchers, "\n";
    }' "$@"; }
  trainspec_connect() { perl -MIO::Socket::INET -e '($host, $port, $job, $word) = @ARGV; $| = 1; alarm 2;
    $relay = IO::Socket::INET->new(PeerAddr => $host, PeerPort => $port) or exit; print $relay "$job $word\n";
    while (<$relay>) { alarm 0; print; last if $word ne "watch" }' "$@"; }
elif python3 -I -c 'from socket import create_server' 2>/dev/null; then
  trainspec_relay() { python3 -I -c 'import contextlib, socket, sys
server, state, watchers = socket.create_server(("", int(sys.argv[1])), backlog=1024), "running", []
while True:
    with contextlib.suppress(OSError, ValueError):
        peer = server.accept()[0]; peer.settimeout(1); name, word = peer.makefile().readline().split()
        if name != sys.argv[2]: continue
        if word in ("interrupted", "failed") and state not in (word, "failed"):
            state = word
            for watcher in watchers:
                with contextlib.suppress(OSError): watcher.sendall(f"{state}\n".encode())
        if word == "watch": watchers.append(peer)
        peer.sendall(f"{state} {len(watchers)}\n".encode())' "$@"; }
  trainspec_connect() { python3 -I -c 'import signal, socket, sys
host, port, job, word = sys.argv[1:]; signal.alarm(2)
relay = socket.create_connection((host, port)); relay.sendall(f"{job} {word}\n".encode())
for line in relay.makefile():
    signal.alarm(0); print(line, end="", flush=True)
    if word != "watch": break' "$@"; }
else
  trainspec_has_sockets=
fi
trainspec_tell() { [ -z "$trainspec_has_sockets" ] || trainspec_connect @chief@ @port@ @job@ "$1"; } 2>/dev/null
trainspec_is_last() { @is_last@; }
trainspec_tell_of_stop() { if trainspec_is_last; then trainspec_tell failed; else trainspec_tell interrupted; fi; } >/dev/null
# The first signal stops the trainer, and the second ends the container if the trainer has ignored SIGTERM.
trainspec_abandon() { kill -ALRM $$; sleep 30; kill -ALRM $$; }
trap '[ -z "$trainspec_abandoned" ] || exit @abandoned@
  echo "trainspec: stopping this replica, since another has failed or the chief has gone" >&2
  trainspec_abandoned=1 trainspec_stopped=1; trainspec_pass TERM' ALRM
trap 'trainspec_peer_stopped=1 trainspec_again=1' URG
# The relay must know of the signal before the trainer does, since the peers may exit as soon as the trainer reacts.
trap 'trainspec_stopped=1; trainspec_tell_of_stop; trainspec_pass @signal@' TERM INT HUP QUIT
trainspec_hosts_relay= trainspec_watches_chief=
if [ @host@ = @chief@ ]; then trainspec_hosts_relay=1; elif @watches_chief@; then trainspec_watches_chief=1; fi
trainspec_miss_chief_since() {
  [ $(($(date +%s) - $1)) -le $((@wait@ + ${TRAINSPEC_CHIEF_TIMEOUT_SECONDS:-1800})) ] || trainspec_abandon
}
# It returns when the connection ends, and fails if the relay never answered.
trainspec_follow_relay() {
  trainspec_answered=
  while read -r trainspec_state _; do
    trainspec_answered=1
    case $trainspec_state in
      interrupted) kill -URG $$;;
      failed) sleep @linger@; trainspec_abandon;;
    esac
  done
  [ -n "$trainspec_answered" ]
}
if [ -n "$trainspec_has_sockets" ]; then
  while [ -n "$trainspec_hosts_relay" ] && kill -0 $$; do trainspec_relay @port@ @job@; sleep 1; done >/dev/null 2>&1 &
  trainspec_heard=
  while kill -0 $$; do
    if trainspec_tell watch | trainspec_follow_relay; then trainspec_heard=$(date +%s); fi
    if [ -n "$trainspec_watches_chief" ] && [ -n "$trainspec_heard" ]; then trainspec_miss_chief_since $trainspec_heard; fi
    sleep 1
  done >/dev/null 2>&1 &
fi
# A name server that does not know this pod's own name says nothing about the chief.
if [ -n "$trainspec_watches_chief" ]; then
  trainspec_seen=$trainspec_started
  while sleep 5 && kill -0 $$; do
    if getent hosts @chief@ || ! getent hosts @host@; then trainspec_seen=$(date +%s); fi
    trainspec_miss_chief_since $trainspec_seen
  done >/dev/null 2>&1 &
fi
)sh"
