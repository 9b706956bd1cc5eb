#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/shell.hpp>
#include <trainspec/platform/replica_start.hpp>
#include <trainspec/spec/cheapest.hpp>

// A container platform starts one process. This script starts the rest, and needs only a POSIX shell and `sleep`.
// It has no doubled dollar sign, which Vertex AI might read as an escape, and none of the user's text.

namespace trainspec::detail {

/// The exit status of a container whose trainer was stopped by a signal, as if SIGTERM had killed it.
inline constexpr int interrupted_status = 143;

/// The number of a process on its node, as the script knows it.
inline LateText local_rank_in_script(const Settings& settings) {
    return settings.processes() == 1 ? LateText{"0"} : LateText::computed("trainspec_rank");
}

/// One `export` command for a shell.
inline std::string export_command(const LateVariables& variables, LateText::Quote quote) {
    std::string text = "export";
    for (const auto& [name, value, is_default] : variables) {
        text += is_default ? fmt::format(" {0}=\"${{{0}-{1}}}\"", name, value.known())
                           : fmt::format(" {}={}", name, value.for_shell(quote));
    }
    return variables.empty() ? ":" : text;
}

/// Passes signals on, and stops all processes when one fails: by SIGTERM, and 30 seconds later by SIGKILL, as torchrun
/// does. A POSIX shell cannot wait for the first of several processes, so SIGCHLD ends a wait for a timer.
/// It must not end the wait that fetches a status, which would then read as 145. Processes that exit with 0 after a
/// stop signal have not finished, so the script then exits with `interrupted_status`.
inline constexpr const char* await_processes = R"sh(trainspec_status=0 trainspec_seconds=0 trainspec_timer=
while [ -n "$trainspec_running" ]; do
  if [ -z "$trainspec_timer" ] || ! kill -0 "$trainspec_timer" 2>/dev/null; then
    sleep 1 >/dev/null 2>&1 & trainspec_timer=$!
    [ $trainspec_status = 0 ] || trainspec_seconds=$((trainspec_seconds + 1))
    [ $trainspec_seconds -le 30 ] || trainspec_send KILL
  fi
  wait "$trainspec_timer"
  trap - CHLD; trainspec_left=
  for trainspec_one in $trainspec_running; do
    if kill -0 "${trainspec_one#*:}" 2>/dev/null; then trainspec_left="$trainspec_left $trainspec_one"; continue; fi
    wait "${trainspec_one#*:}"; trainspec_code=$?
    [ $trainspec_code != 0 ] && [ $trainspec_status = 0 ] || continue
    trainspec_status=$trainspec_code
    echo "local rank ${trainspec_one%:*} exited with status $trainspec_code" >&2
    trainspec_send TERM
  done
  trap : CHLD; trainspec_running=$trainspec_left
done
[ $trainspec_status != 0 ] || [ -z "$trainspec_stopped" ] || exit 143
exit $trainspec_status
)sh";

/// Shell code that lists the GPUs of their visibility variable or, without it, that many devices.
inline std::string list_gpus(Accelerator kind, int gpus) {
    std::string all = "0";
    for (int device = 1; device < gpus; ++device) all += fmt::format(",{}", device);
    return fmt::format("{}trainspec_gpus=${{{}-{}}},\n", drop_other_gpu_variables(kind), visibility_variable(kind),
                       all);
}

inline std::string start_processes(const Settings& settings, Accelerator kind, int gpus, const std::string& exports) {
    const bool shares_out_gpus = settings.nproc != 1;
    const std::string take_next_gpu =
        fmt::format("  export {0}=\"${{trainspec_gpus%%,*}}\"\n  trainspec_gpus=${{trainspec_gpus#*,}}${0},\n",
                    visibility_variable(kind));
    return (shares_out_gpus ? list_gpus(kind, gpus == 0 ? settings.nproc : gpus) : "") +
           fmt::format(
               R"sh(trainspec_running= trainspec_rank=0 trainspec_stopped=
trainspec_send() {{ for trainspec_to in $trainspec_running; do kill -"$1" "${{trainspec_to#*:}}" 2>/dev/null; done; }}
trap 'trainspec_stopped=1; trainspec_send TERM' TERM INT HUP QUIT
trap 'trainspec_send USR1' USR1; trap 'trainspec_send USR2' USR2; trap : CHLD
while [ $trainspec_rank -lt {} ]; do
{}  ({}; exec "$@") &
  trainspec_running="$trainspec_running $trainspec_rank:$!" trainspec_rank=$((trainspec_rank + 1))
done
[ -z "$trainspec_stopped" ] || trainspec_send TERM
)sh",
               settings.processes(), shares_out_gpus ? take_next_gpu : "", exports);
}

/// The words to put before a replica's command, so that each of its processes starts with these variables.
/// `preamble` is shell code that finds what their values refer to, and `gpus` is how many of that kind the replica has.
inline std::vector<std::string> process_starter(const Settings& settings, const LateVariables& variables,
                                                Accelerator kind, int gpus, const std::string& preamble = {}) {
    const std::string exports = export_command(variables, quote_sh);
    const std::string script = settings.processes() == 1
                                   ? exports + "\nexec \"$@\"\n"
                                   : start_processes(settings, kind, gpus, exports) + await_processes;
    return {"sh", "-c", preamble + script, "sh"};
}

}  // namespace trainspec::detail
