#pragma once

#include <string_view>

#include <trainspec/spec/rules/resources.hpp>

namespace trainspec::detail {

/// Where a secret is kept.
enum class Vault : unsigned char { none, secret_manager, variable, file, kubernetes };

struct SecretPlace {
    Vault vault = Vault::none;
    std::string_view name;  ///< The reference without its prefix.
};

constexpr SecretPlace place_of_secret(std::string_view reference) {
    const std::string_view name = reference.substr(reference.find(':') + 1);
    if (reference.starts_with("env:") && !name.empty() && rules::is_word(name, "_")) return {Vault::variable, name};
    if (reference.starts_with("file:") && !name.empty() && !rules::has_control(name)) return {Vault::file, name};
    if (reference.starts_with("kubernetes:") && rules::has_form(name, "*/*")) return {Vault::kubernetes, name};
    const std::string_view secret = reference.substr(0, reference.rfind("/versions/"));
    const bool is_googles =
        (rules::has_form(secret, "projects/*/secrets/*") ||
         rules::has_form(secret, "projects/*/locations/*/secrets/*")) &&
        (secret.size() == reference.size() || rules::has_form(reference.substr(secret.size()), "/versions/*"));
    return {is_googles ? Vault::secret_manager : Vault::none, reference};
}

namespace rules {

// The text is left out of the complaint: it may be the secret itself.
constexpr void secret_reference(std::string_view text) {
    if (place_of_secret(text).vault == Vault::none) {
        refuse(
            "[secret] a secret is given by reference; write projects/P/secrets/S, env:NAME, file:PATH or "
            "kubernetes:SECRET/KEY");
    }
}

}  // namespace rules
}  // namespace trainspec::detail
