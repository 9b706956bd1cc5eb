#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>

#include <trainspec/detail/characters.hpp>
#include <trainspec/workspace/file_kinds.hpp>

// Recognises private keys, and the files in which well-known tools keep a login.

namespace trainspec::detail::workspace {

/// `path` is relative to the project, so that the folders above the project do not count.
inline bool has_credential_name(const fs::path& path) {
    const std::string name = path.filename();
    const std::string whole = '/' + path.native() + '/';
    return name.ends_with(".env") || name.starts_with(".env.") ||
           has_extension(path, " .p12 .pfx .ppk .jks .keytab ") ||
           holds_any(whole, {"/.ssh/",
                             "/.gnupg/",
                             "/.aws/",
                             "/.azure/",
                             "/.kube/",
                             "/.config/gcloud/",
                             "/.config/gh/",
                             "/.docker/config.json/",
                             "/containers/auth.json/",
                             "huggingface/token/",
                             "huggingface/stored_tokens/",
                             "/.netrc/",
                             "/_netrc/",
                             "/.git-credentials/",
                             "/.pypirc/",
                             "/.npmrc/",
                             "/.pgpass/",
                             "/.s3cfg/",
                             "/.boto/",
                             "/.envrc/",
                             "/.vault-token/",
                             "/.databrickscfg/",
                             "/kaggle.json/",
                             "/rclone.conf/",
                             "/kubeconfig/",
                             "/application_default_credentials.json/"});
}

/// A PEM block, as text or inside JSON. Code that only mentions the header has no line of base64 after it.
inline bool holds_private_key(std::string_view bytes) {
    constexpr std::size_t shortest_line = 40;
    const auto is_base64 = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == '/'; };
    for (std::size_t at = 0; (at = bytes.find("-----BEGIN ", at)) != std::string_view::npos; ++at) {
        const std::string_view block = bytes.substr(at, 256);
        if (block.substr(0, 40).find("PRIVATE KEY") == std::string_view::npos) continue;
        std::size_t run = 0;
        for (const char c : block) {
            run = is_base64(c) ? run + 1 : 0;
            if (run == shortest_line) return true;
        }
    }
    return false;
}

/// `file` is where the content of the project's `path` is. A key file is small, so a large file is not read.
inline bool is_credential(const fs::path& path, const fs::path& file) {
    constexpr std::size_t largest = 65'536;
    if (has_credential_name(path)) return true;
    std::error_code error;
    return fs::file_size(file, error) <= largest && !error && holds_private_key(read_file(file));
}

}  // namespace trainspec::detail::workspace
