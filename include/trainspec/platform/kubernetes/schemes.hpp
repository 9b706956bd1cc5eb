#pragma once

#include <string_view>

#include <trainspec/spec/rules/names.hpp>
#include <trainspec/spec/schemes.hpp>

namespace trainspec::detail::kubernetes {

/// `kubernetes:SECRET/KEY`
constexpr bool is_secret_name(std::string_view reference) { return rules::has_form(reference, "kubernetes:*/*"); }

inline constexpr SecretScheme secret_scheme{"kubernetes", "Kubernetes", is_secret_name, true};

}  // namespace trainspec::detail::kubernetes
