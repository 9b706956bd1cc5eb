#pragma once

#include <cstddef>
#include <string_view>

#include <trainspec/spec/refuse.hpp>
#include <trainspec/spec/rules/names.hpp>

// Image references, by the grammar of the Open Container Initiative's distribution specification.
namespace trainspec::detail::rules {

struct ImageParts {
    std::string_view host;
    std::string_view path;
    std::string_view tag;     ///< With its colon.
    std::string_view digest;  ///< With its at sign.
};

constexpr ImageParts split_image(std::string_view text) {
    ImageParts parts;
    if (const std::size_t at = text.find('@'); at != std::string_view::npos) parts.digest = text.substr(at);
    text.remove_suffix(parts.digest.size());
    if (const std::size_t colon = text.find(':', text.rfind('/') + 1); colon != std::string_view::npos) {
        parts.tag = text.substr(colon);
    }
    text.remove_suffix(parts.tag.size());
    const std::size_t slash = text.find('/');
    const std::string_view first = text.substr(0, slash);
    const bool is_host =
        first.find('.') != std::string_view::npos || first.find(':') != std::string_view::npos || first == "localhost";
    if (slash != std::string_view::npos && is_host) parts.host = first;
    parts.path = text.substr(parts.host.empty() ? 0 : slash + 1);
    return parts;
}

/// Runs of lower-case letters and digits, joined by one of `/`, `.`, `_`, `__` or any number of dashes.
constexpr bool is_repository(std::string_view path) {
    std::size_t at = 0;
    while (true) {
        const std::size_t start = at;
        while (at != path.size() && (is_lower(path[at]) || is_digit(path[at]))) ++at;
        if (at == start) return false;
        if (at == path.size()) return true;
        const char joint = path[at++];
        if (joint != '/' && joint != '.' && joint != '_' && joint != '-') return false;
        if (joint == '_' && at != path.size() && path[at] == '_') ++at;
        while (joint == '-' && at != path.size() && path[at] == '-') ++at;
    }
}

constexpr bool is_registry(std::string_view host) {
    const std::size_t colon = host.find(':');
    if (colon != std::string_view::npos && (colon + 1 == host.size() || !is_number(host.substr(colon + 1)))) {
        return false;
    }
    return has_sound_labels(host.substr(0, colon)) && is_word(host.substr(0, colon), ".-");
}

constexpr bool is_digest(std::string_view digest) {
    const bool sized =
        digest.starts_with("@sha256:") ? digest.size() == 72 : digest.starts_with("@sha512:") && digest.size() == 136;
    for (std::size_t i = 8; sized && i != digest.size(); ++i) {
        if (!is_digit(digest[i]) && (digest[i] < 'a' || digest[i] > 'f')) return false;
    }
    return sized;
}

constexpr void image_reference(std::string_view text) {
    const ImageParts parts = split_image(text);
    if (parts.host.ends_with(':')) refuse("[image] an image is HOST/PATH:TAG, not a URL; drop the scheme", text);
    if (!parts.host.empty() && !is_registry(parts.host)) {
        refuse("[image] the registry is a host name with an optional port; write it like example.com:5000", text);
    }
    if (!is_repository(parts.path) || parts.host.size() + parts.path.size() > 254) {
        refuse("[image] the repository is lower-case words joined by / . _ or -; write it like team/trainer", text);
    }
    if (!parts.tag.empty() && (parts.tag.size() < 2 || parts.tag.size() > 129 || parts.tag[1] == '.' ||
                               parts.tag[1] == '-' || !is_word(parts.tag.substr(1), "_.-"))) {
        refuse("[image] a tag has 1 to 128 letters, digits and _ . - and no leading . or -; write it like v1.2", text);
    }
    if (!parts.digest.empty() && !is_digest(parts.digest)) {
        refuse("[image] a digest is @sha256: and 64 lower-case hexadecimal digits; copy it whole", text);
    }
}

constexpr void image_repository(std::string_view text) {
    image_reference(text);
    if (const ImageParts parts = split_image(text); !parts.tag.empty() || !parts.digest.empty()) {
        refuse("[image] a built image is tagged by its content; drop the tag from the repository", text);
    }
}

}  // namespace trainspec::detail::rules
