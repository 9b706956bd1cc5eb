#pragma once

#include <chrono>
#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/platform/ssh/host_scripts.hpp>
#include <trainspec/platform/ssh/transfer.hpp>

namespace trainspec::detail::ssh {

/// What a host has in one of the two places that a replica writes to.
struct Holdings {
    std::string summary;  ///< It is empty if there are no files, and differs if the files do.
    bool has_shards = false;
};

/// What a host has before an attempt.
struct HostState {
    bool has_output_folder = false;
    bool has_copies = false;  ///< It has got the chief's checkpoints before.
    Holdings outputs;
    Holdings written;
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
        const auto holdings = [](std::string_view line) {
            return Holdings{std::string{line}, line.ends_with("shards")};
        };
        return {!lines[0].empty(), !lines[1].empty(), holdings(lines[2]), holdings(lines[3]), text};
    }
};

/// The hosts share no folder, and most trainers save on the chief but load on every rank. So the chief's files go to
/// each host whose own differ, by way of this machine. A rank resumes only from a step whose shards it all sees, so the
/// chief first gets those of the others. `place` is the output folder, or what was written in the project's copy.
inline void spread_files(const Layout& layout, const std::vector<HostState>& states, Holdings HostState::*place,
                         const Monitor& monitor) {
    const auto with_folders = [&](const Assignment& at, const std::string& script) {
        if (place == &HostState::written) return "link_written; target=$PWD/app own=$PWD/written\n" + script;
        return fmt::format("target={0} own={0}; mkdir -p {0}\n{1}", quote_sh(layout.output(at)), script);
    };
    const auto download = [&](const Assignment& at, const char* script) {
        return Download{at.host, in_folder(layout, at, with_folders(at, script)), monitor};
    };
    const Assignment& chief = layout.hosts[0];
    std::string summary = (states[0].*place).summary;
    std::vector<std::size_t> differing;
    for (std::size_t i = 1; i != states.size(); ++i) {
        if ((states[i].*place).summary == (states[0].*place).summary) continue;
        differing.push_back(i);
        if (!(states[i].*place).has_shards) continue;
        download(layout.hosts[i], R"(drop_copies "$target" "$own"; link_shards "$own"; cd shards)")
            .send(layout, chief, with_folders(chief, R"(take_over "$target")"), monitor);
        summary = "new";
    }
    if (summary.empty() || differing.empty()) return;
    const Download files = download(chief, R"(cd "$own")");
    for (const std::size_t i : differing)
        files.send(layout, layout.hosts[i], with_folders(layout.hosts[i], R"(adopt "$target" "$own")"), monitor);
}

/// Throws a `ToolError` if the ranks could not resume from one step.
inline void spread_checkpoints(const Layout& layout, const std::vector<HostState>& states, const Monitor& monitor) {
    const bool is_empty = states[0].outputs.summary.empty() && states[0].written.summary.empty();
    for (std::size_t i = 1; i != states.size(); ++i) {
        if ((is_empty && states[i].has_copies) ||
            (!states[0].has_output_folder && !states[i].outputs.summary.empty())) {
            throw ToolError{
                fmt::format("the chief's checkpoints have gone from {}, and {} still has some, so the ranks "
                            "would resume from different steps",
                            layout.hosts[0].host, layout.hosts[i].host)};
        }
    }
    spread_files(layout, states, &HostState::outputs, monitor);
    spread_files(layout, states, &HostState::written, monitor);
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
