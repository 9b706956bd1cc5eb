#pragma once

#include <string>

#include <fmt/format.h>

#include <trainspec/platform/ending.hpp>
#include <trainspec/platform/entry_script.hpp>

// The parts of an entry script that keep the chief's container running until the awaited replicas have finished, for
// platforms that stop them when the chief exits. A replica that has succeeded listens on a port until the chief calls.
// Replicas start in any order, so a refused connection only means that the chief must call again.

namespace trainspec::detail {

/// The evaluator listens on this port, and the workers on the following ones, so that replicas can share a host.
inline constexpr int first_barrier_port = 2300;

/// The chief's exit status if a worker is late. The `timeout` command uses it too.
inline constexpr int late_worker_status = 124;

/// Defines `trainspec_listen PORT` and `trainspec_call HOST PORT`, or exits before any training is wasted. A shell has
/// no sockets, but Debian and Ubuntu have Perl, Red Hat's images have Python, and Alpine has BusyBox's nc. The listener
/// answers with a word, since a service mesh's proxy accepts every connection.
inline constexpr const char* define_barrier = R"sh(if perl -MIO::Socket::INET -e 1 2>/dev/null; then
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
)sh";

/// The end of an awaited replica's script. `port` is a word of shell code.
inline std::string await_chiefs_call(const std::string& port, int interrupted_status) {
    return fmt::format("trainspec_listen {}\n{}", port, exit_unless_finished(interrupted_status));
}

/// The end of the chief's script. `trainspec_pending` must hold a word `REPLICA=HOST:PORT` for each awaited replica.
inline std::string await_replicas(const Ending& ending, int interrupted_status) {
    return fmt::format(R"sh(trainspec_deadline=$(date +%s); trainspec_deadline=$((trainspec_deadline + {seconds}))
while :; do
  trainspec_left= trainspec_late=
  for trainspec_one in $trainspec_pending; do
    trainspec_address=${{trainspec_one#*=}}
    [ "$(trainspec_call "${{trainspec_address%:*}}" "${{trainspec_address##*:}}" 2>/dev/null)" != finished ] 2>/dev/null || continue
    trainspec_left="$trainspec_left $trainspec_one" trainspec_late="${{trainspec_late:+$trainspec_late, }}${{trainspec_one%=*}}"
  done
  trainspec_pending=$trainspec_left
  [ -n "$trainspec_pending" ] && [ -z "$trainspec_stopped" ] && [ "$(date +%s)" -le $trainspec_deadline ] || break
  sleep 1
done
case $trainspec_late in
  *worker*)
    [ -z "$trainspec_stopped" ] || exit {interrupted}
    echo "trainspec: $trainspec_late had to be stopped {wait} after the chief had finished; wait_for_ranks allows more time" >&2
    exit {late};;
  ?*) echo "trainspec: $trainspec_late had to be stopped after the chief had finished" >&2;;
esac
)sh",
                       fmt::arg("seconds", ending.wait.count()), fmt::arg("wait", format_duration(ending.wait)),
                       fmt::arg("interrupted", interrupted_status), fmt::arg("late", late_worker_status));
}

/// Shell code that gives the other replicas `Ending::linger`. It cannot fail, so it may end a script.
inline std::string linger_command() { return fmt::format("sleep {} || :\n", Ending::linger.count()); }

}  // namespace trainspec::detail
