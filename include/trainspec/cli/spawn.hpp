#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/flags.hpp>
#include <trainspec/platform/secrets.hpp>
#include <trainspec/task/processes.hpp>

namespace trainspec::detail::cli {

class SpawnVerb {
public:
    static Action define(CLI::App& flags, const Invocation& /*invocation*/) {
        const auto verb = std::make_shared<SpawnVerb>();
        add_single(flags, "--nproc", verb->count_, "N", "How many processes to start on this node");
        add_repeated(flags, "--secret", verb->secrets_, "NAME=REFERENCE", "A variable to fill from a secret");
        flags.footer("End with -- COMMAND [ARG...]. The exit status is that of the first process to fail.");
        return [verb](const Invocation& given) { return verb->run(given); };
    }

private:
    [[nodiscard]] int run(const Invocation& invocation) const {
        const std::optional<int> count = count_flag("--nproc", count_);
        if (count && (*count < 1 || *count > most_processes_per_node)) {
            throw UsageError{fmt::format("--nproc is from 1 to {}, not {}", most_processes_per_node, *count)};
        }
        if (invocation.command.empty()) throw UsageError{"spawn needs a program; end with -- COMMAND"};

        std::vector<NamedText> secrets;
        for (const std::string& text : secrets_) {
            const auto [name, reference] = split_pair("--secret", text);
            rules::variable_name(name);
            rules::secret_reference(reference);
            secrets.push_back({std::string{name}, std::string{reference}});
        }
        Environment environment = this_environment();
        for (const auto& [name, value] : resolve_secrets(secrets, {})) environment[name] = value;
        if (!count) exec_program(invocation.command, environment);
        return ProcessGroup{}.run(invocation.command[0], invocation.command, environment, *count);
    }

    std::optional<std::string> count_;
    std::vector<std::string> secrets_;
};

inline constexpr Verb spawn_verb{"spawn", "Inside a job, run a program with its secrets, or as several processes", true,
                                 SpawnVerb::define};

}  // namespace trainspec::detail::cli
