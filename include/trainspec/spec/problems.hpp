#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/findings.hpp>

namespace trainspec::detail {

/// Users' text as a message shows it: on one line, and not too long.
inline std::string shown(std::string_view text) {
    Message message;
    Writer{message} << Given{text};
    return std::string{message.view()};
}

/// The problem that was thrown as `[rule-id] message`, as a checked literal does.
inline Problem problem_from(const std::exception& error) {
    const std::string_view text = error.what();
    const std::size_t end = text.find("] ");
    return {Severity::error, text.substr(1, end - 1), text.substr(end + 2)};
}

/// The sink of the rules for a whole job. They run only at run time, and a job has no bound on its problems.
class Problems {
public:
    Problems() = default;

    /// At a strict site every warning is kept as an error.
    explicit Problems(const Site& site) : is_strict_{site.is_strict_} {}

    template <class... Parts>
    void error(const char* rule, fmt::format_string<Parts...> format, Parts&&... parts) {
        add({Severity::error, rule, fmt::format(format, std::forward<Parts>(parts)...)});
    }

    template <class... Parts>
    void warning(const char* rule, fmt::format_string<Parts...> format, Parts&&... parts) {
        add({Severity::warning, rule, fmt::format(format, std::forward<Parts>(parts)...)});
    }

    void add(const Problem& problem) {
        if (!messages_.emplace(problem.message()).second) return;
        const bool is_promoted = is_strict_ && problem.severity() == Severity::warning;
        all_.push_back(is_promoted ? Problem{Severity::error, problem.rule(), problem.message()} : problem);
        all_.back().is_another_platforms_ = problem.is_another_platforms_;
    }

    template <class Range>
    void add_all(const Range& problems) {
        for (const Problem& problem : problems) add(problem);
    }

    [[nodiscard]] bool ok() const {
        return std::none_of(begin(), end(), [](const Problem& one) { return one.severity() == Severity::error; });
    }

    [[nodiscard]] std::vector<Problem>::const_iterator begin() const { return all_.begin(); }
    [[nodiscard]] std::vector<Problem>::const_iterator end() const { return all_.end(); }

private:
    bool is_strict_ = false;
    std::vector<Problem> all_;
    std::set<std::string> messages_;
};

}  // namespace trainspec::detail
