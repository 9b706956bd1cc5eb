#pragma once

#include <string_view>

#include <trainspec/spec/message.hpp>
#include <trainspec/spec/rules/names.hpp>
#include <trainspec/spec/schemes.hpp>

namespace trainspec::detail::aws {

/// Other stores that speak S3's protocol have looser rules for names than AWS has.
constexpr void check_bucket(std::string_view bucket, std::string_view uri) {
    if (bucket.empty()) refuse("[uri] a URI names its bucket; write it like s3://my-bucket", uri);
}

/// `arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME`
constexpr bool is_secret_arn(std::string_view reference) {
    return reference.starts_with("arn:aws") && reference.find(":secretsmanager:") != std::string_view::npos &&
           reference.find(":secret:") != std::string_view::npos && rules::is_word(reference, ":/_+=.@-");
}

inline constexpr UriScheme uri_scheme{
    "s3", "S3", check_bucket, "", "TRAINSPEC_S3_MOUNT", "AWS_SHARED_CREDENTIALS_FILE"};

inline constexpr SecretScheme secret_scheme{"secrets_manager", "Secrets Manager", is_secret_arn};

}  // namespace trainspec::detail::aws
