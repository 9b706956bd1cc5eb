#pragma once

#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/cli/verb.hpp>
#include <trainspec/task/resolve.hpp>

namespace trainspec::detail::cli {

inline Json describe(const Task& task) {
    const auto or_null = [](std::optional<int> number) { return number ? Json(*number) : Json(); };
    return {{"launcher", to_string(task.launcher())},
            {"role", to_string(task.role())},
            {"index", task.index()},
            {"rank", task.rank()},
            {"world_size", task.world_size()},
            {"local_rank", task.local_rank()},
            {"local_size", or_null(task.local_size())},
            {"node_rank", or_null(task.node_rank())},
            {"node_count", or_null(task.node_count())},
            {"is_chief", task.is_chief()},
            {"leader", task.leader()},
            {"cluster", task.cluster()}};
}

inline Action define_task(CLI::App& flags, const Invocation& /*invocation*/) {
    const auto launcher = std::make_shared<std::string>();
    flags.add_option("--launcher", *launcher, "Read only this launcher's variables")
        ->check(CLI::IsMember(std::vector<std::string>{std::begin(launcher_names), std::end(launcher_names)}))
        ->type_name("NAME");
    return [launcher](const Invocation& invocation) {
        const Task task = launcher->empty() ? find_task() : find_task(launcher_named(*launcher));
        invocation.console.out.write(to_text(describe(task), -1));  // One line, so that it stays whole in a job's log.
        return exit_success;
    };
}

inline constexpr Verb task_verb{"task", "Inside a job, print this process's place as JSON", false, define_task};

}  // namespace trainspec::detail::cli
