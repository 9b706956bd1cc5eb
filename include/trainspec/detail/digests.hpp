#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/join.hpp>

namespace trainspec::detail {

class Digest {
public:
    explicit Digest(const EVP_MD* kind) {
        if (!context_ || ::EVP_DigestInit_ex(context_.get(), kind, nullptr) != 1) {
            throw std::runtime_error{"OpenSSL lacks a hash function that is needed"};
        }
    }

    Digest& add(std::string_view bytes) {
        ::EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
        return *this;
    }

    /// Ends the hash.
    [[nodiscard]] std::string hex() {
        unsigned char digest[EVP_MAX_MD_SIZE];
        unsigned size = 0;
        ::EVP_DigestFinal_ex(context_.get(), digest, &size);
        return fmt::format("{:02x}", fmt::join(digest, digest + size, ""));
    }

private:
    std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{::EVP_MD_CTX_new(), ::EVP_MD_CTX_free};
};

struct Sha256 : Digest {
    Sha256() : Digest{::EVP_sha256()} {}
};

inline std::string digest_of_file(const fs::path& path, const EVP_MD* kind) {
    Digest hash{kind};
    for_each_block(path, [&hash](std::string_view block) { hash.add(block); });
    return hash.hex();
}

inline std::string sha256_of_file(const fs::path& path) { return digest_of_file(path, ::EVP_sha256()); }

inline std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    const int size =
        ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                          reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
    text.resize(static_cast<std::size_t>(size));
    return text;
}

inline std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    const int size =
        ::EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                          reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;  // OpenSSL decodes it as zeros.
    if (size < padding) return std::nullopt;
    bytes.resize(static_cast<std::size_t>(size - padding));
    return bytes;
}

}  // namespace trainspec::detail
