#pragma once

#include <chrono>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/numbers.hpp>
#include <trainspec/platform/exit_barrier.hpp>
#include <trainspec/platform/vertex/output.hpp>
#include <trainspec/platform/vertex/processes.hpp>
#include <trainspec/task/metric_lines.hpp>
#include <trainspec/task/retry_status.hpp>

// Vertex AI ends a job as succeeded as soon as its chief exits with 0. So the entry script keeps the chief waiting for
// the other replicas, and turns any exit after a stop signal into the status that Vertex AI retries.

namespace trainspec::detail::vertex {

/// An entry script is the words `sh -c SCRIPT NAME`. The name tells a reader of the request that the script is
/// trainspec's, and ends in the seconds of `wait_for_ranks` if the job gave that.
inline constexpr int entry_words = 4;
inline constexpr std::string_view entry_name = "trainspec-entry";

inline bool is_entry_script(const Json& command) {
    return command.is_array() && command.size() > std::size_t{entry_words} && command[0] == "sh" &&
           text_at(command, "/3").starts_with(entry_name);
}

/// The command must start with an entry script.
inline std::optional<std::chrono::seconds> asked_wait(const std::vector<std::string>& command) {
    const auto seconds = parse_number<long long>(std::string_view{command[3]}.substr(command[3].rfind('-') + 1));
    return seconds ? std::optional{std::chrono::seconds{*seconds}} : std::nullopt;
}

/// Returns false if the pool's container had none.
inline bool remove_entry_script(Json& program) {
    const auto command = program.find("command");
    if (command == program.end() || !is_entry_script(*command)) return false;
    command->erase(command->begin(), command->begin() + entry_words);
    return true;
}

/// Puts an entry script before the command of each pool that runs the job's image, if that has a shell.
class EntryScripts {
public:
    /// A request that was read from a file may have scripts for another shape, so those are taken out.
    EntryScripts(const Checked& shape, const Settings& settings, Json& spec) : shape_{shape}, settings_{settings} {
        std::string image;
        for_each_program(spec, [&](Json& program, std::size_t position) {
            had_scripts_ = remove_entry_script(program) || had_scripts_;
            names_output_ = names_output_ || names_output(program);
            if (position == 0) image = text_at(program, "/imageUri");
            if (position < std::size(running_roles) && text_at(program, "/imageUri") == image &&
                !text_at(program, "/command/0").empty())
                commands_[running_roles[position]] = &program["command"];
        });
    }

    void add() const {
        if (!is_wanted()) return;
        const std::optional<std::chrono::seconds> wait = settings_[option::wait_for_ranks];
        const std::string name = wait ? fmt::format("{}-{}", entry_name, wait->count()) : std::string{entry_name};
        for (const auto& [role, command] : commands_) {
            const Json words = Json::array({"sh", "-c", script_for(role), name});
            command->insert(command->begin(), words.begin(), words.end());
        }
    }

private:
    /// The file for `hypertune` does not count, since that package makes its own folder.
    [[nodiscard]] bool names_output(const Json& program) const {
        if (output_.empty()) return false;
        std::string text = program.value("command", Json{}).dump() + program.value("args", Json{}).dump();
        for (const Json& variable : program.value("env", Json::array())) {
            if (text_at(variable, "/name") != hypertune_variable) text += text_at(variable, "/value");
        }
        return text.find(output_) != std::string::npos;
    }

    /// Asking for a wait says that the image has a shell. Otherwise a Vertex AI file is sent as it was written.
    [[nodiscard]] bool is_wanted() const {
        if (had_scripts_ || settings_[option::wait_for_ranks] > std::chrono::seconds{0}) return true;
        if (settings_.processes() != 1 || settings_.nproc_per_node || !settings_.attach.empty()) return true;
        return has_known_shell(settings_) && !settings_[option::vertex_variables_only];
    }

    /// CLUSTER_SPEC does not list the hosts of a TPU slice as it lists other replicas.
    [[nodiscard]] bool is_awaited(Role role) const {
        return ending_.awaits(role) && commands_.contains(Role::chief) && commands_.contains(role) &&
               shape_.hardware(Role::chief).chips + shape_.hardware(role).chips == 0;
    }

    /// Shell code for the port of the replica whose index is in `trainspec_index`.
    static std::string port_of(Role role) {
        if (role == Role::evaluator) return std::to_string(first_barrier_port);
        return fmt::format("$(({} + trainspec_index % 1000))", first_barrier_port + 1);
    }

    static std::string add_to_pending(Role role) {
        return fmt::format(R"sh(trainspec_index=0 trainspec_hosts=${{CLUSTER_SPEC#*\"cluster\"*\"workerpool{pool}\"*\[}}
[ "$trainspec_hosts" = "$CLUSTER_SPEC" ] || for trainspec_host in $(echo "${{trainspec_hosts%%]*}}" | tr '",' '  '); do
  trainspec_pending="$trainspec_pending {role}-$trainspec_index=${{trainspec_host%:*}}:{port}"
  trainspec_index=$((trainspec_index + 1))
done
)sh",
                           fmt::arg("pool", static_cast<int>(role)), fmt::arg("role", to_string(role)),
                           fmt::arg("port", port_of(role)));
    }

    [[nodiscard]] std::string chiefs_ending() const {
        std::string pending;
        bool lingers = false;
        for (const Role role : {Role::worker, Role::evaluator}) {
            if (is_awaited(role)) pending += add_to_pending(role);
            lingers = lingers || (commands_.contains(role) && !is_awaited(role));
        }
        std::string script = lingers ? linger_command() : "";
        if (!pending.empty()) script += "trainspec_pending=\n" + pending + await_replicas(ending_, retry_exit_status);
        return script;
    }

    [[nodiscard]] std::string script_for(Role role) const {
        const bool is_chief = role == Role::chief;
        std::string script = define_run;
        if (is_chief ? is_awaited(Role::worker) || is_awaited(Role::evaluator) : is_awaited(role))
            script += define_barrier;
        // A bucket has no folder until something is written below it.
        if (names_output_) script += fmt::format("mkdir -p {}\n", quote_sh(output_));
        script += run_trainer(settings_) + exit_unless_finished(retry_exit_status);
        if (is_chief) return script + chiefs_ending();
        if (!is_awaited(role)) return script;
        return script + read_replica_index + await_chiefs_call(port_of(role), retry_exit_status);
    }

    const Checked& shape_;
    const Settings& settings_;
    Ending ending_ = Ending::of(shape_, settings_);
    std::string output_ = mounted_output(settings_);
    std::map<Role, Json*> commands_;
    bool names_output_ = false;
    bool had_scripts_ = false;
};

}  // namespace trainspec::detail::vertex
