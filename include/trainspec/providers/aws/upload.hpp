#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/warn.hpp>
#include <trainspec/providers/aws/buckets.hpp>

namespace trainspec::detail::aws {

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
        std::map<std::string, std::string> etags = take_up();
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
    std::map<std::string, std::string> take_up() {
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

}  // namespace trainspec::detail::aws
