#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/aws/session.hpp>
#include <trainspec/cloud/cloud.hpp>
#include <trainspec/cloud/retry.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/warn.hpp>

namespace trainspec::detail::aws {

inline constexpr Service s3{"s3", "s3", "S3"};

/// Sends requests to buckets, each in its own region, and repeats them through passing failures.
class Buckets {
public:
    /// The region is where a bucket is looked for first.
    Buckets(Session session, Monitor monitor, const std::string& region = {})
        : session_{std::move(session)},
          monitor_{std::move(monitor)},
          region_{region.empty() ? session_.config().region() : region} {
        if (region_.empty()) region_ = "us-east-1";
    }

    /// The request's path is left empty; `place` gives it. An answer with one of the `expected` statuses is no error.
    [[nodiscard]] http::Response ask(const ObjectPath& place, const Signable& request, const std::string& doing,
                                     const std::string& body = {}, std::vector<long> expected = {}) const {
        if (!rules::is_word(place.bucket, "._-")) throw AwsError{doing + ": no bucket can have that name", 0, false};
        expected.insert(expected.end(), {301, 307, 400});  // These may name the bucket's region.
        return with_retries(monitor_, [&] {
            http::Response answer = send(place, request, doing, body, expected);
            if (const std::string region = region_named_in(answer);
                !region.empty() && region != region_of(place.bucket)) {
                regions_[place.bucket] = region;
                answer = send(place, request, doing, body, expected);
            }
            // Completing an upload can fail after its status has been sent.
            const bool fails_late = request.method == "POST" && !Xml{answer.body}.all("Error").empty() && answer.ok();
            if (fails_late || answer.status == 301 || answer.status == 307 || answer.status == 400)
                refuse(answer, doing);
            return answer;
        });
    }

    /// Makes the bucket unless it is there. It must be that account's, since anybody could have taken its name.
    void make_sure_of(const std::string& bucket, const std::string& account) const {
        const ObjectPath place{"s3", bucket, ""};
        const std::string doing = "cannot use the bucket " + bucket + " (output_dir names another)";
        if (ask(place, {.method = "HEAD", .headers = {{"X-Amz-Expected-Bucket-Owner", account}}}, doing, "", {404})
                .ok())
            return;
        monitor_.tell("making the bucket " + bucket);
        const std::string body = region_ == "us-east-1" ? ""
                                                        : "<CreateBucketConfiguration><LocationConstraint>" + region_ +
                                                              "</LocationConstraint></CreateBucketConfiguration>";
        const http::Response answer =
            ask(place, {.method = "PUT", .headers = {{"Content-Type", "application/xml"}}}, doing, body, {409});
        if (!answer.ok() && Xml{answer.body}.text("Code") != "BucketAlreadyOwnedByYou") refuse(answer, doing);
    }

private:
    [[nodiscard]] std::string region_of(const std::string& bucket) const {
        return regions_.contains(bucket) ? regions_.at(bucket) : region_;
    }

    static std::string region_named_in(const http::Response& answer) {
        if (answer.ok()) return "";
        const std::string header = answer.header("x-amz-bucket-region");
        return header.empty() ? Xml{answer.body}.text("Region") : header;
    }

    /// A certificate for `*.s3.REGION` does not cover a name with dots, and other stores seldom have a host for each
    /// bucket.
    [[nodiscard]] http::Response send(const ObjectPath& place, Signable request, const std::string& doing,
                                      const std::string& body, const std::vector<long>& expected) const {
        const std::string region = region_of(place.bucket);
        std::string endpoint = session_.config().endpoint(s3, region);
        request.path = '/' + place.name;
        if (session_.config().chosen_endpoint(s3) || !rules::is_lower_word(place.bucket, "-")) {
            request.path = '/' + place.bucket + (place.name.empty() ? "" : request.path);
        } else {
            endpoint.insert(std::string_view{"https://"}.size(), place.bucket + '.');
        }
        return session_.send({s3, region, doing, std::move(request), body, endpoint, expected}, monitor_);
    }

    [[noreturn]] static void refuse(const http::Response& answer, const std::string& doing) {
        throw error_of(answer, "", doing);
    }

    Session session_;
    Monitor monitor_;
    std::string region_;
    mutable std::map<std::string, std::string> regions_;
};

/// Each part is held in memory, and its signature covers its SHA-256, which the store checks.
inline constexpr std::uint64_t least_part_size = std::uint64_t{8} << 20U;

/// The metadata that holds the SHA-256 of a whole object.
inline constexpr const char* hash_header = "x-amz-meta-sha256";

/// Sends a large file in parts. Its upload's id is kept in the user's cache, so that another process can finish it.
class MultipartUpload {
public:
    /// `wanted` has the file's size and hash.
    MultipartUpload(const Buckets& buckets, fs::path file, Object wanted)
        : buckets_{buckets}, file_{std::move(file)}, wanted_{std::move(wanted)} {}

    void run(const ObjectStore::Advance& advance) {
        std::map<std::string, std::string> etags = resume_upload();
        const Descriptor file = open_file(file_, O_RDONLY);
        const std::uint64_t part_size = std::max(least_part_size, (wanted_.size + most_parts - 1) / most_parts);
        Sha256 whole;
        std::string list;
        for (std::uint64_t sent = 0; sent != wanted_.size;) {
            const std::string number = std::to_string(sent / part_size + 1);
            const std::string bytes = read_exactly(file, std::min(part_size, wanted_.size - sent));
            whole.add(bytes);
            if (!etags.contains(number)) {
                const Signable request{.method = "PUT",
                                       .query = {{"partNumber", number}, {"uploadId", id_}},
                                       .headers = {{"Content-Type", "application/octet-stream"}}};
                etags[number] = buckets_.ask(wanted_.path, request, doing_, bytes).header("etag");
            }
            list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number, etags[number]);
            sent += bytes.size();
            advance(bytes.size());
        }
        if (whole.hex() != wanted_.checksum) abandon();
        complete(list);
    }

private:
    static constexpr std::uint64_t most_parts = 10'000;

    [[nodiscard]] fs::path note() const {
        const fs::path cache = lookup("XDG_CACHE_HOME").value_or(lookup("HOME").value_or("/tmp") + "/.cache");
        return cache / "trainspec/uploads" / Sha256{}.add(wanted_.path.uri()).add(wanted_.checksum).hex();
    }

    /// Finds the upload of these very bytes that broke off, or starts one. Returns the ETags of its parts by their
    /// numbers.
    std::map<std::string, std::string> resume_upload() {
        std::map<std::string, std::string> etags;
        id_ = ::access(note().c_str(), R_OK) == 0 ? read_file(note()) : "";
        for (std::string marker = "0"; !id_.empty() && !marker.empty();) {
            const http::Response page = buckets_.ask(
                wanted_.path, {.method = "GET", .query = {{"uploadId", id_}, {"part-number-marker", marker}}}, doing_,
                "", {403, 404});
            if (!page.ok()) id_.clear();
            const Xml listing{page.body};
            for (const Xml& part : listing.all("Part")) etags[part.text("PartNumber")] = part.text("ETag");
            marker = listing.text("IsTruncated") == "true" ? listing.text("NextPartNumberMarker") : "";
        }
        if (!id_.empty()) return etags;
        const Signable request{
            .method = "POST",
            .query = {{"uploads", ""}},
            .headers = {{"Content-Type", "application/octet-stream"}, {hash_header, wanted_.checksum}}};
        id_ = Xml{buckets_.ask(wanted_.path, request, doing_).body}.text("UploadId");
        try {
            make_folders(note().parent_path());
            write_file(note(), id_);
        } catch (const std::system_error& error) {
            warn(std::string{error.what()} + "; if this upload breaks off, it will start anew");
        }
        return {};
    }

    [[nodiscard]] std::string read_exactly(const Descriptor& file, std::uint64_t size) const {
        std::string bytes(size, '\0');
        for (std::size_t have = 0; have != size;) {
            const std::size_t more = read_some(file.get(), bytes.data() + have, size - have, file_.native());
            if (more == 0) abandon();
            have += more;
        }
        return bytes;
    }

    [[noreturn]] void abandon() const {
        ::unlink(note().c_str());
        static_cast<void>(
            buckets_.ask(wanted_.path, {.method = "DELETE", .query = {{"uploadId", id_}}}, doing_, "", {403, 404}));
        throw std::runtime_error{file_.native() + " changed while it was uploaded; run again"};
    }

    /// If an earlier try has completed it and its answer was lost, the upload is gone and the object is there.
    void complete(const std::string& list) const {
        const Signable request{
            .method = "POST", .query = {{"uploadId", id_}}, .headers = {{"Content-Type", "application/xml"}}};
        const http::Response answer = buckets_.ask(
            wanted_.path, request, doing_, "<CompleteMultipartUpload>" + list + "</CompleteMultipartUpload>", {404});
        ::unlink(note().c_str());
        if (!answer.ok() &&
            buckets_.ask(wanted_.path, {"HEAD"}, doing_, "", {403, 404}).header(hash_header) != wanted_.checksum)
            throw error_of(answer, "", doing_);
    }

    const Buckets& buckets_;
    fs::path file_;
    Object wanted_;
    std::string doing_ = "cannot upload " + wanted_.path.uri();
    std::string id_;
};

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
