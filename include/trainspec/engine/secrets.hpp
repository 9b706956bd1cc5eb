#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/detail/environment.hpp>
#include <trainspec/detail/files.hpp>

namespace trainspec::detail {

/// A file's text as an editor saved it, less the last line's end.
inline std::string read_secret_file(const fs::path& path) {
    constexpr std::size_t largest = 65'536;
    std::optional<std::string> text = read_text(path, largest);
    if (!text) throw std::runtime_error{path.native() + " is not text of at most 64 KiB"};
    text->erase(text->find_last_not_of("\r\n") + 1);
    return *text;
}

inline std::string read_secret(const NamedText& secret, const fs::path& folder) {
    const SecretReference place = parse_secret_reference(secret.value);
    if (place.is_in(secret_in_file)) return read_secret_file(folder / place.name);
    // A variable of the secret's own name stands in for a store, so that one job runs on a laptop too.
    const std::string variable = place.is_in(secret_in_variable) ? std::string{place.name} : secret.name;
    if (const std::optional<std::string> value = lookup(variable.c_str())) return *value;
    const Cloud* const cloud =
        find_cloud([&place](const Cloud& one) { return one.secrets.scheme == place.scheme->name; });
    const bool is_in_a_store = !place.is_in(secret_in_variable) && !place.scheme->is_injected;
    if (cloud == nullptr && is_in_a_store) refuse_left_out(place.scheme->title);
    if (cloud == nullptr) throw std::runtime_error{"the variable " + variable + " is not set"};
    return cloud->secrets.read(secret.value);
}

/// The secrets with values in place of references. Relative paths start at `folder`. No error shows a value.
inline std::vector<NamedText> resolve_secrets(std::vector<NamedText> secrets, const fs::path& folder) {
    for (NamedText& secret : secrets) {
        try {
            secret.value = read_secret(secret, folder);
            if (secret.value.find('\0') != std::string::npos)
                throw std::runtime_error{"no variable can hold its zero byte"};
        } catch (const std::runtime_error& error) {
            throw std::runtime_error{fmt::format("the secret {} has no value: {}", secret.name, error.what())};
        }
    }
    return secrets;
}

/// What a log must not hold, the longest first. A secret is hidden line by line, since each line gets a prefix. Hiding
/// a very short one, such as a key file's brace, would ruin the log.
inline std::vector<std::string> texts_to_hide(const std::vector<NamedText>& secrets) {
    std::vector<std::string> hidden;
    for (const NamedText& secret : secrets) {
        std::string lines = secret.value;
        std::replace(lines.begin(), lines.end(), '\r', '\n');
        for (const std::string_view line : split(lines, '\n')) {
            if (trimmed(line).size() >= 4) hidden.emplace_back(trimmed(line));
        }
    }
    std::sort(hidden.begin(), hidden.end(),
              [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
    return hidden;
}

}  // namespace trainspec::detail
