#pragma once

#include <regex.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/ranges.h>

#include <trainspec/detail/durations.hpp>
#include <trainspec/spec.hpp>
#include <trainspec/task.hpp>
#include <trainspec/workspace/outgoing.hpp>

#include "expect.hpp"

namespace fuzz {

inline void host_list(std::string_view text) {
    std::vector<std::string> hosts;
    try {
        hosts = trainspec::expand_host_list(text);
    } catch (const trainspec::FormatError&) {
        return;
    }
    expect(hosts.size() <= 65'536, "the limit on hosts holds");
    expect(trainspec::expand_host_list(fmt::format("{}", fmt::join(hosts, ","))) == hosts, "hosts are plain names");
}

/// The text has a line NAME=VALUE for each variable.
inline void launcher(std::string_view text) {
    trainspec::Environment variables;
    for (const std::string_view line : trainspec::detail::split(text, '\n')) {
        const std::size_t equals = line.find('=');
        if (equals != std::string_view::npos) variables.emplace(line.substr(0, equals), line.substr(equals + 1));
    }
    try {
        const trainspec::Task task = trainspec::this_task(variables);
        const bool trains = task.role() <= trainspec::Role::worker;
        expect(task.rank() >= 0 && trains == (task.rank() < task.world_size()), "those that train make the world");
        expect(task.local_rank() >= 0 && task.local_rank() < task.local_size().value_or(task.world_size()),
               "a process is one of its node's");
        expect(task.index() >= 0, "an index counts from 0");
        expect(trainspec::RunConfig{variables}.task_id() >= 0, "a task id counts from 0");
    } catch (const trainspec::InvalidEnvironment&) {
        return;
    }
}

inline void duration(std::string_view text) {
    namespace detail = trainspec::detail;
    const auto read = detail::parse_duration(text);
    if (!read) return;
    expect(read->count() >= 0 && *read <= detail::longest_duration, "a duration is in range");
    expect(detail::parse_duration(detail::format_duration(*read)) == read, "a duration reads back");
}

/// What passes must also pass the grammar of the Open Container Initiative's reference implementation.
inline void image_name(std::string_view text) {
    static const regex_t grammar = [] {
        const std::string label = "([a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])";
        const std::string part = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
        const std::string whole = "^(" + label + "(\\." + label + ")*(:[0-9]+)?/)?" + part + "(/" + part + ")*" +
                                  "(:[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127})?(@sha(256|512):[0-9a-f]{32,})?$";
        regex_t compiled{};
        expect(::regcomp(&compiled, whole.c_str(), REG_EXTENDED | REG_NOSUB) == 0, "the grammar compiles");
        return compiled;
    }();
    try {
        static_cast<void>(trainspec::image(trainspec::runtime(text)));
    } catch (const trainspec::InvalidSpec&) {
        return;
    }
    const bool is_text = text.find('\0') == std::string_view::npos;
    expect(is_text && ::regexec(&grammar, std::string{text}.c_str(), 0, nullptr, 0) == 0, "a registry would take it");
}

/// The first line is a folder, the second a path in it, and the rest the file.
inline void ignore_file(std::string_view text) {
    const std::vector<std::string_view> lines = trainspec::detail::split(text, '\n');
    if (lines.size() < 3) return;
    const std::string folder{lines[0]};
    const trainspec::detail::images::IgnoreFile file{text.substr(lines[0].size() + lines[1].size() + 2)};
    if (!file.ignores(folder) || file.may_keep_below(folder)) return;
    expect(file.ignores(fmt::format("{}/{}", folder, lines[1])), "a folder that is not walked holds nothing to keep");
}

}  // namespace fuzz
