#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/ssh/host_scripts.hpp>
#include <trainspec/platform/ssh/transfer.hpp>

namespace trainspec::detail::ssh {

/// What a host has before an attempt.
struct HostState {
    bool has_output_folder = false;
    bool has_copies = false;  ///< It has got the chief's checkpoints before.
    std::string outputs;      ///< This and the next are empty if there are no such files, and differ if the files do.
    std::string written;
    std::string sockets;

    /// It first stops the attempt before, if the host was lost then.
    static std::string script(const Layout& layout, const Assignment& at, int attempt) {
        return fmt::format(R"sh({stop}
{enter}: >alive; output={output}
if [ -d "$output/checkpoints" ]; then echo yes; else echo; fi
if [ -s "$output/.trainspec-copied" ] || [ -s app/.trainspec-copied ]; then echo yes; else echo; fi
summarise "$output"; link_written; summarise written; rm -rf written
cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | cut -c 1-48)sh",
                           fmt::arg("stop", attempt == 1 ? "" : stop_command(layout, at, attempt - 1, {})),
                           fmt::arg("enter", in_folder(layout, at, "")),
                           fmt::arg("output", quote_sh(layout.output(at))));
    }

    static HostState read(const std::string& text) {
        std::vector<std::string_view> lines = split(text, '\n');
        lines.resize(4);
        return {!lines[0].empty(), !lines[1].empty(), std::string{lines[2]}, std::string{lines[3]}, text};
    }
};

/// The hosts share no folder, and most trainers save on the chief but load on every rank. So what the chief has
/// written, in its output folder and in its copy of the project, goes to each host whose own differs, by way of this
/// machine.
inline void spread_checkpoints(const Layout& layout, const std::vector<HostState>& states, const Monitor& monitor) {
    const Assignment& chief = layout.hosts[0];
    const bool is_empty = states[0].outputs.empty() && states[0].written.empty();
    std::optional<Download> outputs;
    std::optional<Download> written;
    for (std::size_t i = 1; i != states.size(); ++i) {
        const Assignment& at = layout.hosts[i];
        if ((is_empty && states[i].has_copies) || (!states[0].has_output_folder && !states[i].outputs.empty())) {
            throw ToolError{
                fmt::format("the chief's checkpoints have gone from {}, and {} still has some, so the ranks "
                            "would resume from different steps",
                            chief.host, at.host)};
        }
        if (!states[0].outputs.empty() && states[i].outputs != states[0].outputs) {
            if (!outputs) outputs.emplace(chief.host, "cd " + quote_sh(layout.output(chief)), monitor);
            outputs->send(layout, at, fmt::format("mkdir -p {0}; adopt {0} {0}", quote_sh(layout.output(at))), monitor);
        }
        if (!states[0].written.empty() && states[i].written != states[0].written) {
            if (!written) written.emplace(chief.host, in_folder(layout, chief, "link_written; cd written"), monitor);
            written->send(layout, at, "link_written; adopt app written; rm -rf written", monitor);
        }
    }
}

/// One try at getting all hosts ready for an attempt. It returns a port that is free on all, or throws a `ToolError`.
inline int prepare_attempt(const Layout& layout, const Connections& connections, int attempt, const Monitor& monitor) {
    const std::vector<Answer> answers = ask_all(
        connections, [&](std::size_t i) { return HostState::script(layout, layout.hosts[i], attempt); }, monitor,
        std::chrono::minutes{1});
    std::vector<HostState> states;
    std::string sockets;
    for (std::size_t i = 0; i != answers.size(); ++i) {
        states.push_back(HostState::read(answers[i].text_or("cannot start on " + layout.hosts[i].host)));
        sockets += states.back().sockets;
    }
    spread_checkpoints(layout, states, monitor);
    // These ports lie below those that the kernel hands out by itself.
    int port = 20'000 + static_cast<int>(std::random_device{}() % 9'000);
    while (sockets.find(fmt::format(":{:04X} ", port)) != std::string::npos) ++port;
    return port;
}

}  // namespace trainspec::detail::ssh
