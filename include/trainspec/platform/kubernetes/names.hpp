#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/text.hpp>
#include <trainspec/spec/rules/names.hpp>

// How things are spelled in a job's objects. The renderer includes this, so it stays portable.

namespace trainspec::detail::kubernetes {

inline constexpr const char* index_annotation = "batch.kubernetes.io/job-completion-index";

/// On a pod that has a Job to itself, and so the completion index 0: its index among the replicas of its role.
inline constexpr const char* replica_annotation = "trainspec-index";
inline constexpr const char* trainer_container = "trainer";

/// How many earlier pods of a pod's index have counted against the Job's `backoffLimitPerIndex`.
inline constexpr const char* failure_count_annotation = "batch.kubernetes.io/job-index-failure-count";

/// The exit status of an entry script that has stopped its trainer because the rest of the job had ended. Neither
/// shells nor common tools give this status a meaning.
inline constexpr int abandoned_status = 118;

/// At most 39 characters, which leaves a JobSet's pod room for "-evaluator-0-99999-abcde" within a host name's 63.
inline std::string base_name(std::string_view name, std::uint32_t unique) {
    std::string words;
    for (const char c : name) {
        if (is_letter(c) || is_digit(c)) {
            words += to_lower(c);
        } else if (!words.empty() && !words.ends_with('-')) {
            words += '-';
        }
    }
    // A Service's name starts with a letter.
    words = (words.empty() || is_digit(words[0]) ? "job-" + words : words).substr(0, 30);
    return fmt::format("{}{}{:08x}", words, words.ends_with('-') ? "" : "-", unique);
}

/// Kubernetes expands `$(X)` and turns `$$` into `$`, in commands, arguments and variables alike.
inline std::string quote_dollars(std::string_view text) {
    std::string quoted;
    for (const char c : text) quoted.append(c == '$' ? 2 : 1, c);
    return quoted;
}

}  // namespace trainspec::detail::kubernetes
