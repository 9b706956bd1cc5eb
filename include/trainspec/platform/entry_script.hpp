#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/shell.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/platform/replica_start.hpp>
#include <trainspec/workspace/image/program.hpp>

// A platform takes a container's exit status for the outcome, and Lightning and Hugging Face's Trainer exit with 0 on
// SIGTERM. So where the image has a shell, a script is the container's first process and the trainer is its child.
// These parts have no doubled dollar sign, which Vertex AI might read as an escape.

namespace trainspec::detail {

/// True if the job shows that its image has a POSIX shell. The image itself is never inspected, since rendering is
/// pure.
inline bool has_known_shell(const Settings& settings) {
    if (settings.command.empty()) return false;
    if (is_shell(settings.command[0]) || settings.nproc_per_node || settings.processes() != 1) return true;
    const std::string& image = images::is_built(settings) ? settings.base_image : settings.image;
    if (holds_any(image, {"distroless", "chainguard"}) || image == "scratch") return false;
    return images::is_built(settings) || images::runs_python(settings) || !launcher_in(settings.argv()).empty();
}

/// Defines `trainspec_run COMMAND...`, which passes signals on to the command and sets `trainspec_status`. After a stop
/// signal, `trainspec_stopped` is not empty. The wait is repeated because a trapped signal ends it early.
inline constexpr const char* define_run = R"sh(trainspec_stopped= trainspec_child=
trainspec_pass() { trainspec_again=1; kill -"$1" $trainspec_child 2>/dev/null; }
trap 'trainspec_stopped=1; trainspec_pass TERM' TERM INT HUP QUIT
trap 'trainspec_pass USR1' USR1; trap 'trainspec_pass USR2' USR2
trainspec_run() {
  (exec "$@") & trainspec_child=$!
  [ -z "$trainspec_stopped" ] || trainspec_pass TERM
  while trainspec_again=; wait $trainspec_child 2>/dev/null; trainspec_status=$?; [ -n "$trainspec_again" ]; do :; done
  trainspec_child=
}
)sh";

/// The words that give a command the job's values of the variables which a shell sets for itself.
inline std::vector<std::string> restore_shell_variables(const Settings& settings) {
    std::vector<std::string> words;
    for (const auto& [name, value] : settings.env) {
        if (name == "IFS" || name == "OPTIND" || name == "PPID")
            words.insert(words.end(), {"env", fmt::format("{}={}", name, value)});
    }
    return words;
}

/// Shell code that runs the script's arguments as the trainer.
inline std::string run_trainer(const Settings& settings) {
    std::string command = "trainspec_run";
    for (const std::string& word : restore_shell_variables(settings)) command += ' ' + quote_sh(word);
    return command + " \"$@\"\n";
}

/// Shell code that exits unless the last `trainspec_run` has succeeded with no stop signal.
inline std::string exit_unless_finished(int interrupted_status) {
    return fmt::format(
        "[ -z \"$trainspec_stopped\" ] || exit {}\n[ $trainspec_status = 0 ] || exit $trainspec_status\n",
        interrupted_status);
}

/// Shell code that makes the model, checkpoint and log folders. A failure is only printed, since the trainer may not
/// need them.
inline std::string make_output_folders(const std::string& output_dir) {
    std::string command = "mkdir -p --";
    for (const OutputFolder& folder : output_folders)
        command += ' ' + quote_sh(with_final_slash(output_dir) + folder.name);
    return command + '\n';
}

}  // namespace trainspec::detail
