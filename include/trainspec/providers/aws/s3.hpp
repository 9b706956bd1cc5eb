#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/providers/aws/upload.hpp>

namespace trainspec::detail::aws {

/// S3, or another store that speaks its protocol. An object's version is its ETag, and its checksum the SHA-256 that
/// trainspec has stored with it, if any.
class S3 final : public ObjectStore {
public:
    explicit S3(const Monitor& monitor) : ObjectStore{monitor}, buckets_{Session{}, monitor} {}

    [[nodiscard]] std::optional<Object> find(const ObjectPath& path) const override { return head(path, {404}); }

    [[nodiscard]] std::vector<Object> list(const ObjectPath& folder) const override {
        std::vector<Object> objects;
        Signable request{.method = "GET",
                         .query = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", (folder / "").name}}};
        while (true) {
            const Xml page{
                buckets_.ask({folder.scheme, folder.bucket, ""}, request, "cannot list " + folder.uri()).body};
            if (page.all("IsTruncated").empty())
                throw AwsError{"cannot list " + folder.uri() + ": the answer is unreadable", 0, true};
            for (const Xml& entry : page.all("Contents")) {
                objects.push_back({{folder.scheme, folder.bucket, decoded(entry.text("Key"))},
                                   parse_number<std::uint64_t>(entry.text("Size")).value_or(0),
                                   entry.text("ETag")});
            }
            if (page.text("IsTruncated") != "true") return objects;
            request.query.resize(3);
            request.query.emplace_back("continuation-token", page.text("NextContinuationToken"));
        }
    }

    [[nodiscard]] Object upload(const fs::path& file, const ObjectPath& target, const Advance& advance) const override {
        Object wanted{target, fs::file_size(file), "", sha256_of_file(file)};
        // To somebody who may write but not list, a missing object is a forbidden one.
        if (const std::optional<Object> there = head(target, {403, 404}); there && there->checksum == wanted.checksum) {
            advance(wanted.size);
            return *there;
        }
        if (wanted.size > least_part_size) {
            MultipartUpload{buckets_, file, wanted}.run(advance);
            return wanted;
        }
        const std::string bytes = read_file(file);
        const Signable request{
            .method = "PUT",
            .headers = {{"Content-Type", "application/octet-stream"}, {hash_header, Sha256{}.add(bytes).hex()}}};
        wanted.version = buckets_.ask(target, request, "cannot upload " + target.uri(), bytes).header("etag");
        advance(wanted.size);
        return wanted;
    }

    /// What has arrived is kept beside the file under the object's ETag, so that a later call goes on from there.
    void download(const Object& listed, const fs::path& file, const Advance& advance) const override {
        const std::string doing = "cannot download " + listed.path.uri();
        const http::Response about = buckets_.ask(listed.path, {"HEAD"}, doing);
        const Object object = object_of(listed.path, about);
        if (fs::is_regular_file(file) && fs::file_size(file) == object.size && matches(file, about) == true)
            return advance(object.size);

        const fs::path draft =
            file.native() + std::string{AtomicFile::draft_marker} + Sha256{}.add(object.version).hex().substr(0, 16);
        const Descriptor out = open_file(draft, O_WRONLY | O_CREAT | O_APPEND);
        if (::flock(out.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            fail(doing + ": another process is downloading it there", 0);
        std::uint64_t have = fs::file_size(draft);
        for (advance(have); have < object.size;) {
            const std::uint64_t size = std::min(least_part_size, object.size - have);
            const Pairs headers{{"Range", fmt::format("bytes={}-{}", have, have + size - 1)},
                                {"If-Match", object.version}};
            const std::string bytes = buckets_.ask(object.path, {.method = "GET", .headers = headers}, doing).body;
            if (bytes.size() != size) fail(doing + ": the answer has the wrong length", 0);
            write_all(out.get(), bytes, file.native());
            have += size;
            advance(size);
        }
        if (have != object.size || matches(draft, about) == false) {
            fs::remove(draft);
            fail(doing + ": what arrived does not match its checksum; run again", 0);
        }
        if (::fsync(out.get()) != 0) throw_errno("cannot write ", file.native());
        fs::rename(draft, file);
    }

    [[noreturn]] void fail(const std::string& what, int http_status) const override {
        throw AwsError{what, http_status, false};
    }

private:
    static Object object_of(const ObjectPath& path, const http::Response& about) {
        return {path, parse_number<std::uint64_t>(about.header("content-length")).value_or(0), about.header("etag"),
                about.header(hash_header)};
    }

    [[nodiscard]] std::optional<Object> head(const ObjectPath& path, const std::vector<long>& absent) const {
        if (path.name.empty()) return std::nullopt;
        const http::Response about = buckets_.ask(path, {"HEAD"}, "cannot read " + path.uri(), "", absent);
        return about.ok() ? std::optional{object_of(path, about)} : std::nullopt;
    }

    /// Nothing if the object has no checksum. Its ETag is its MD5 only if it came in one piece and has no key of KMS.
    static std::optional<bool> matches(const fs::path& file, const http::Response& about) {
        if (const std::string hash = about.header(hash_header); !hash.empty()) return sha256_of_file(file) == hash;
        const std::string etag = about.header("etag");
        if (etag.size() != 34 || etag.find('-') != std::string::npos ||
            about.header("x-amz-server-side-encryption").starts_with("aws:kms"))
            return std::nullopt;
        return digest_of_file(file, ::EVP_md5()) == etag.substr(1, 32);
    }

    /// A listing writes names as a form does.
    static std::string decoded(std::string name) {
        std::replace(name.begin(), name.end(), '+', ' ');
        int size = 0;
        const std::unique_ptr<char, void (*)(void*)> plain{::curl_easy_unescape(nullptr, name.c_str(), 0, &size),
                                                           ::curl_free};
        if (!plain) throw std::bad_alloc{};
        return {plain.get(), static_cast<std::size_t>(size)};
    }

    Buckets buckets_;
};

}  // namespace trainspec::detail::aws
