#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/text_file.hpp>
#include <trainspec/google/secret_manager.hpp>
#include <trainspec/spec/settings.hpp>

namespace trainspec::detail {

/// A file's text as an editor saved it, less the last line's end.
inline std::string read_secret_file(const fs::path& path) {
    constexpr std::size_t largest = 65'536;
    std::optional<std::string> text = read_text(path, largest);
    if (!text) throw std::runtime_error{path.native() + " is not text of at most 64 KiB"};
    text->erase(text->find_last_not_of("\r\n") + 1);
    return *text;
}

inline std::string read_secret(const NamedText& secret, const fs::path& folder, const Credentials& credentials) {
    const auto [vault, place] = place_of_secret(secret.value);
    if (vault == Vault::file) return read_secret_file(folder / place);
    // A variable of the secret's own name stands in for a store, so that one job runs on a laptop too.
    const std::string variable = vault == Vault::variable ? std::string{place} : secret.name;
    if (const std::optional<std::string> value = lookup(variable.c_str())) return *value;
    if (vault == Vault::secret_manager) return google::access_secret(credentials, secret.value);
    throw std::runtime_error{"the variable " + variable + " is not set"};
}

/// The secrets with values in place of references. Relative paths start at `folder`. No error shows a value.
inline std::vector<NamedText> resolve_secrets(std::vector<NamedText> secrets, const fs::path& folder) {
    const Credentials credentials = Credentials::from_environment();
    for (NamedText& secret : secrets) {
        try {
            secret.value = read_secret(secret, folder, credentials);
            if (secret.value.find('\0') != std::string::npos)
                throw std::runtime_error{"no variable can hold its zero byte"};
        } catch (const std::runtime_error& error) {
            throw std::runtime_error{fmt::format("the secret {} has no value: {}", secret.name, error.what())};
        }
    }
    return secrets;
}

}  // namespace trainspec::detail
