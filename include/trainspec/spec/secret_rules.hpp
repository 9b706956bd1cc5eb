#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/characters.hpp>
#include <trainspec/detail/split.hpp>
#include <trainspec/spec/problems.hpp>
#include <trainspec/spec/settings.hpp>

// Recognises credentials that a job holds in the clear. No message here repeats a value.
namespace trainspec::detail {

inline constexpr std::string_view exposed_secret_rule = "secret-in-file";

/// True if the word has a long run of letters and digits that no person made up.
inline bool looks_random(std::string_view word) {
    constexpr std::size_t least = 16;
    for (std::size_t start = 0, end = 0; start < word.size(); start = end + 1) {
        end = std::min(word.find_first_of("_-", start), word.size());
        const std::string_view run = word.substr(start, end - start);
        const bool has_digit = std::any_of(run.begin(), run.end(), is_digit);
        if (run.size() >= least && std::any_of(run.begin(), run.end(), is_letter) &&
            (has_digit || std::count_if(run.begin(), run.end(), is_upper) > 6))
            return true;
    }
    return false;
}

inline bool has_key_prefix(std::string_view word) {
    for (const char* prefix :
         {"hf_", "sk-", "sk_live_", "AIza", "AKIA", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"}) {
        if (word.starts_with(prefix) && word.size() >= 20 && word.find("xxxx") == std::string_view::npos) return true;
    }
    return false;
}

/// Ordinary names start with two of the prefixes too, as `hf_finetune_llama_model` and `sk-learn-baseline-run` do.
inline bool is_api_key(std::string_view word) {
    if (!has_key_prefix(word)) return false;
    if (!word.starts_with("hf_") && !word.starts_with("sk-")) return true;
    const bool is_one_run = word.find_first_of("_-", 3) == std::string_view::npos;
    return word.size() >= 32 && (is_one_run || (word.starts_with("sk-") && looks_random(word)));
}

/// True if `matches(run)` holds for a longest run of the characters that `belongs` accepts.
template <class Belongs, class Matches>
bool any_run(std::string_view text, Belongs belongs, Matches matches) {
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = start;
        while (end != text.size() && belongs(text[end])) ++end;
        if (end != start && matches(text.substr(start, end - start))) return true;
    }
    return false;
}

/// Case, dashes and underscores make no difference, so `--api-key` ends with `apikey` as `WANDB_API_KEY` does.
inline bool name_ends_with(std::string_view name, std::initializer_list<std::string_view> endings) {
    std::string plain;
    for (const char c : name) {
        if (c != '_' && c != '-') plain += to_lower(c);
    }
    return std::any_of(endings.begin(), endings.end(), [&plain](std::string_view one) { return plain.ends_with(one); });
}

inline bool is_name_of_secret(std::string_view name) {
    return name_ends_with(name, {"token", "secret", "password"}) || (name_ends_with(name, {"key"}) && name.size() > 3);
}

/// False for a short value, a path, a resource's name or a placeholder.
inline bool could_be_secret(std::string_view value) {
    if (value.size() < 12 || value.find_first_of("/$<[{") == 0) return false;
    if (value.starts_with("projects/") || value.starts_with("arn:")) return false;
    if (holds_any(value, {"://", "$(", "${", "{{", "xxxx", "YOUR", "your"})) return false;
    return std::any_of(value.begin(), value.end(), is_digit) || looks_random(value);
}

/// A bare `KEY` is not enough, since a cache's key or an object's key is often a hash.
inline bool is_named_credential(std::string_view name, std::string_view value) {
    if (!could_be_secret(value)) return false;
    if (name_ends_with(name, {"password"})) return true;
    return name_ends_with(name, {"token", "secret", "apikey", "accesskey", "secretkey"}) && looks_random(value);
}

/// True for an API key, a private key, or a credential in the form `NAME=value` of a flag or of a shell's assignment.
inline bool holds_credential(std::string_view text) {
    const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
    const auto is_in_assignment = [](char c) { return c != ' ' && c != ';' && !is_control(c); };
    const auto assigns_credential = [](std::string_view word) {
        const std::size_t equals = word.find('=');
        const std::size_t value = word.find_first_not_of("=\"'", equals);
        return value != std::string_view::npos && is_named_credential(word.substr(0, equals), word.substr(value));
    };
    return holds_any(text, {"PRIVATE KEY-----"}) || any_run(text, is_in_word, is_api_key) ||
           any_run(text, is_in_assignment, assigns_credential);
}

inline Problem exposed_credential(std::string_view holder) {
    return problem_from(
        InvalidSpec{fmt::format("[secret-in-file] {} holds a credential, which anyone who can see the job could read; "
                                "pass it by reference, with secret(NAME, \"env:NAME\") or --secret NAME=env:NAME",
                                shown(holder))});
}

/// An error if the value is plainly a credential, and a warning if only the variable's name suggests one.
inline std::optional<Problem> exposure_of_variable(std::string_view name, std::string_view value) {
    if (holds_credential(value) || is_named_credential(name, value)) return exposed_credential(name);
    if (!is_name_of_secret(name) || !could_be_secret(value)) return std::nullopt;
    return Problem{Severity::warning, exposed_secret_rule,
                   fmt::format("{} may hold a credential, which anyone who can see the job could read; if so, pass it "
                               "by reference, with secret(NAME, \"env:NAME\") or --secret NAME=env:NAME",
                               shown(name))};
}

inline std::optional<Problem> exposure_of(const GivenOption& given) {
    if (given.name == option::env.name) return exposure_of_variable(given.texts[0], given.texts[1]);
    if (std::none_of(given.texts.begin(), given.texts.end(), holds_credential)) return std::nullopt;
    return exposed_credential(given.name.substr(given.name.rfind(':') + 1));
}

namespace rules {

/// A job's options are stored in its record and sent in its request, both in the clear.
inline void credentials_go_by_reference(const Settings& settings, Problems& found) {
    for (const GivenOption& given : settings.given) {
        if (const std::optional<Problem> problem = exposure_of(given)) found.add(*problem);
    }
}

}  // namespace rules
}  // namespace trainspec::detail
