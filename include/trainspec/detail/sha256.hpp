#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/join.hpp>

namespace trainspec::detail {

class Sha256 {
public:
    Sha256() {
        if (!context_ || ::EVP_DigestInit_ex(context_.get(), ::EVP_sha256(), nullptr) != 1) {
            throw std::runtime_error{"OpenSSL has no SHA-256"};
        }
    }

    Sha256& add(std::string_view bytes) {
        ::EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
        return *this;
    }

    /// Ends the hash.
    [[nodiscard]] std::string hex() {
        unsigned char digest[32];
        ::EVP_DigestFinal_ex(context_.get(), digest, nullptr);
        return fmt::format("{:02x}", fmt::join(digest, ""));
    }

private:
    std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{::EVP_MD_CTX_new(), ::EVP_MD_CTX_free};
};

inline std::string sha256_of_file(const fs::path& path) {
    Sha256 hash;
    for_each_block(path, [&hash](std::string_view block) { hash.add(block); });
    return hash.hex();
}

}  // namespace trainspec::detail
