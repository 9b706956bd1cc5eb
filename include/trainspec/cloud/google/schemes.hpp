#pragma once

#include <string_view>

#include <trainspec/spec/message.hpp>
#include <trainspec/spec/rules/names.hpp>
#include <trainspec/spec/schemes.hpp>

namespace trainspec::detail::google {

constexpr void check_bucket(std::string_view bucket, std::string_view uri) {
    if (bucket.empty() || bucket.size() > 222 || !rules::is_lower_word(bucket, "_-.") ||
        !rules::is_word(bucket.substr(0, 1), "") || !rules::is_word(bucket.substr(bucket.size() - 1), "")) {
        refuse("[uri] a bucket has lower-case letters and digits, with _ - . inside; write it like gs://my-bucket",
               uri);
    }
}

/// `projects/P/[locations/L/]secrets/S[/versions/V]`
constexpr bool is_secret_name(std::string_view reference) {
    const std::string_view secret = reference.substr(0, reference.rfind("/versions/"));
    return (rules::has_form(secret, "projects/*/secrets/*") ||
            rules::has_form(secret, "projects/*/locations/*/secrets/*")) &&
           (secret.size() == reference.size() || rules::has_form(reference.substr(secret.size()), "/versions/*"));
}

inline constexpr UriScheme uri_scheme{"gs",   "Cloud Storage",       check_bucket,
                                      "/gcs", "TRAINSPEC_GCS_MOUNT", "GOOGLE_APPLICATION_CREDENTIALS"};
inline constexpr SecretScheme secret_scheme{"secret_manager", "Secret Manager", is_secret_name};

}  // namespace trainspec::detail::google
