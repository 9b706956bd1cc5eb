#pragma once

#include <string_view>

#include <trainspec/spec/message.hpp>
#include <trainspec/spec/rules/names.hpp>
#include <trainspec/spec/schemes.hpp>

namespace trainspec::detail::nimbus {

constexpr void check_bucket(std::string_view bucket, std::string_view uri) {
    if (bucket.empty() || !rules::is_lower_word(bucket, ""))
        refuse("[uri] a Nimbus bucket is one lower-case word", uri);
}

inline constexpr UriScheme uri_scheme{"nimbus", "Nimbus Store", check_bucket, "/nimbus", "NIMBUS_MOUNT"};

}  // namespace trainspec::detail::nimbus
