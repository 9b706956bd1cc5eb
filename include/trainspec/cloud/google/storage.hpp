#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/cloud/google/api.hpp>
#include <trainspec/cloud/google/schemes.hpp>
#include <trainspec/cloud/retry.hpp>
#include <trainspec/detail/crc32c.hpp>
#include <trainspec/detail/digests.hpp>
#include <trainspec/detail/files.hpp>

// Single objects in Cloud Storage. Memory stays at one chunk, however large they are.

namespace trainspec::detail::google {

inline Object object_of(const Json& resource) {
    return {{std::string{uri_scheme.name}, text_at(resource, "/bucket"), text_at(resource, "/name")},
            parse_number<std::uint64_t>(text_at(resource, "/size")).value_or(0),
            text_at(resource, "/generation"),
            text_at(resource, "/crc32c")};
}

/// The file's CRC-32C, as Storage writes it.
inline std::string checksum_of(const fs::path& path) {
    std::uint32_t crc = 0;
    for_each_block(path, [&crc](std::string_view block) { crc = crc32c(block, crc); });
    std::string bytes;
    for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(crc >> shift);
    return to_base64(bytes);
}

class Storage final : public ObjectStore {
public:
    explicit Storage(Caller caller) : ObjectStore{caller.monitor}, caller_{std::move(caller)} {}

    [[nodiscard]] std::optional<Object> find(const ObjectPath& path) const override {
        return with_retries(caller_.monitor, [&]() -> std::optional<Object> {
            try {
                return object_of(call(caller_, url_of(path), {}, "cannot look up " + path.uri()));
            } catch (const GoogleError& error) {
                if (error.http_status() != 404) throw;
                return std::nullopt;
            }
        });
    }

    [[nodiscard]] std::vector<Object> list(const ObjectPath& folder) const override {
        std::vector<Object> objects;
        const std::string url = fmt::format("{}/storage/v1/b/{}/o?prefix={}", host, http::quote(folder.bucket),
                                            http::quote((folder / "").name));
        for_each_page(
            url,
            [&](const std::string& page) {
                return with_retries(caller_.monitor,
                                    [&] { return call(caller_, page, {}, "cannot list " + folder.uri()); });
            },
            "items", [&objects](const Json& item) { objects.push_back(object_of(item)); });
        return objects;
    }

    void remove(const Object& object) const {
        with_retries(caller_.monitor, [&] {
            try {
                exchange(caller_, {"DELETE", url_of(object.path) + "?generation=" + http::quote(object.version)},
                         "cannot delete " + object.path.uri());
            } catch (const GoogleError& error) {
                if (error.http_status() != 404) throw;
            }
        });
    }

    [[nodiscard]] Object upload(const fs::path& file, const ObjectPath& target, const Advance& advance) const override {
        const Object wanted{target, fs::file_size(file), "", checksum_of(file)};
        std::uint64_t reported = 0;
        const auto reach = [&](std::uint64_t place) {
            advance(std::max(place, reported) - reported);
            reported = std::max(place, reported);
        };
        for (int sessions = 1;; ++sessions) {
            const std::optional<Object> old = find(target);
            if (old && old->size == wanted.size && old->checksum == wanted.checksum) {
                reach(wanted.size);
                return *old;
            }
            try {
                Object made = send_chunks(open_session(wanted, old ? old->version : "0"), file, wanted, reach);
                if (made.checksum == wanted.checksum) return made;
                throw GoogleError{"cannot upload " + target.uri() + ": it arrived with another checksum", 0, false};
            } catch (const GoogleError& error) {
                // The session has expired, or another writer came first, perhaps with the same bytes.
                const int status = error.http_status();
                if ((status != 404 && status != 410 && status != 412) || sessions == 4) throw;
            }
        }
    }

    /// The file appears only when it is whole and its checksum is right. A later call goes on where this one broke off.
    void download(const Object& object, const fs::path& file, const Advance& advance) const override {
        if (fs::is_regular_file(file) && fs::file_size(file) == object.size && checksum_of(file) == object.checksum) {
            return advance(object.size);
        }
        const fs::path draft = file.native() + std::string{AtomicFile::draft_marker} + http::quote(object.version);
        const Descriptor out = open_file(draft, O_WRONLY | O_CREAT | O_APPEND);
        std::uint64_t have = fs::file_size(draft);
        for (advance(have); have < object.size;) {
            const std::string bytes = with_retries(caller_.monitor, [&] { return read_chunk(object, have); });
            write_all(out.get(), bytes, file.native());
            have += bytes.size();
            advance(bytes.size());
        }
        if (checksum_of(draft) != object.checksum) {
            fs::remove(draft);
            throw GoogleError{"cannot download " + object.path.uri() + ": it arrived with another checksum", 0, true};
        }
        if (::fsync(out.get()) != 0) throw_errno("cannot write ", file.native());
        fs::rename(draft, file);
    }

    [[noreturn]] void fail(const std::string& what, int http_status) const override {
        throw GoogleError{what, http_status, false};
    }

private:
    static constexpr const char* host = "https://storage.googleapis.com";
    /// Storage takes multiples of 256 KiB.
    static constexpr std::uint64_t chunk_size = std::uint64_t{8} << 20U;
    /// Enough for a chunk at 120 kbit/s.
    static constexpr std::chrono::minutes chunk_timeout{10};

    static std::string url_of(const ObjectPath& path) {
        return fmt::format("{}/storage/v1/b/{}/o/{}", host, http::quote(path.bucket), http::quote(path.name));
    }

    /// With the checksum given here, Storage itself refuses bytes that were damaged on the way.
    [[nodiscard]] std::string open_session(const Object& wanted, const std::string& replaced) const {
        const http::Request request{
            "POST",
            fmt::format("{}/upload/storage/v1/b/{}/o?uploadType=resumable&name={}&ifGenerationMatch={}", host,
                        http::quote(wanted.path.bucket), http::quote(wanted.path.name), http::quote(replaced)),
            {{"Content-Type", "application/json"}, {"X-Upload-Content-Length", std::to_string(wanted.size)}},
            Json{{"crc32c", wanted.checksum}}.dump()};
        return with_retries(caller_.monitor,
                            [&] { return exchange(caller_, request, "cannot upload " + wanted.path.uri()); })
            .header("location");
    }

    /// The session's URL is a credential in itself, so no token goes with it, and no error shows its query.
    [[nodiscard]] Object send_chunks(const std::string& session, const fs::path& path, const Object& wanted,
                                     const std::function<void(std::uint64_t place)>& reach) const {
        const std::string doing = "cannot upload " + wanted.path.uri();
        const Descriptor file = open_file(path, O_RDONLY);
        std::uint64_t stored = 0;
        bool is_sure = true;  // After a failure only Storage knows how much it has, and an empty PUT asks.
        const auto send_next_chunk = [&]() -> std::optional<Object> {
            for (const std::uint64_t before = stored; stored <= before; is_sure = true) {
                const std::uint64_t size =
                    std::exchange(is_sure, false) ? std::min(chunk_size, wanted.size - stored) : 0;
                const http::Response answer =
                    put(session, read_at(file, stored, size, path), stored, wanted.size, doing);
                if (answer.ok()) return object_of(parse_answer(answer.body, doing));
                const std::string range = answer.header("range");  // "bytes=0-LAST"
                const auto last = parse_number<std::uint64_t>(range.substr(range.find('-') + 1));
                stored = std::min(last ? *last + 1 : 0, wanted.size);
                if (stored <= before && (size != 0 || stored == wanted.size)) {
                    throw GoogleError{doing + ": Storage takes no more of it", 0, true};
                }
            }
            return std::nullopt;
        };
        while (true) {
            const std::optional<Object> made = with_retries(caller_.monitor, send_next_chunk);
            reach(made ? wanted.size : stored);
            if (made) return *made;
        }
    }

    static http::Response put(const std::string& session, std::string bytes, std::uint64_t from, std::uint64_t total,
                              const std::string& doing) {
        const std::string range = bytes.empty() ? "*" : fmt::format("{}-{}", from, from + bytes.size() - 1);
        return send({.method = "PUT",
                     .url = endpoint(session),
                     .headers = {{"Content-Range", fmt::format("bytes {}/{}", range, total)},
                                 {"Content-Type", "application/octet-stream"}},
                     .body = std::move(bytes),
                     .timeout = chunk_timeout,
                     .is_repeatable = true},
                    doing, {308});
    }

    static std::string read_at(const Descriptor& file, std::uint64_t from, std::uint64_t size, const fs::path& path) {
        ::lseek(file.get(), static_cast<off_t>(from), SEEK_SET);
        std::string bytes = read_all(file.get(), path.native(), size == 0 ? 0 : size - 1);
        if (bytes.size() < size) throw std::runtime_error{path.native() + " shrank while it was uploaded"};
        bytes.resize(size);
        return bytes;
    }

    [[nodiscard]] std::string read_chunk(const Object& object, std::uint64_t from) const {
        const std::uint64_t size = std::min(chunk_size, object.size - from);
        const std::string doing = "cannot download " + object.path.uri();
        // Without Accept-Encoding, Storage would unpack a gzip-encoded object and ignore the range.
        http::Response answer = exchange(
            caller_,
            {.url = url_of(object.path) + "?alt=media&generation=" + http::quote(object.version),
             .headers = {{"Range", fmt::format("bytes={}-{}", from, from + size - 1)}, {"Accept-Encoding", "gzip"}},
             .timeout = chunk_timeout,
             .is_repeatable = true},
            doing);
        if (answer.body.size() != size) throw GoogleError{doing + ": the answer has the wrong length", 0, true};
        return std::move(answer.body);
    }

    Caller caller_;
};

/// Makes a private bucket unless the project has it. Bucket names are global, and a stranger who has taken this one
/// may let anybody read it, so only the project's own list of buckets shows who owns it.
inline void ensure_bucket(const Caller& caller, const std::string& bucket, const std::string& project,
                          const std::string& region) {
    const std::string url = "https://storage.googleapis.com/storage/v1/b?project=" + http::quote(project);
    const std::string doing = fmt::format("cannot use the bucket gs://{} (output_dir names another)", bucket);
    const auto is_listed = [&] {
        bool is_found = false;
        for_each_page(
            url + "&prefix=" + http::quote(bucket),
            [&](const std::string& page) {
                return with_retries(caller.monitor, [&] { return call(caller, page, {}, doing); });
            },
            "items", [&](const Json& item) { is_found = is_found || text_at(item, "/name") == bucket; });
        return is_found;
    };
    if (is_listed()) return;

    caller.monitor.tell("making the bucket gs://" + bucket);
    const Json access = {{"uniformBucketLevelAccess", {{"enabled", true}}}, {"publicAccessPrevention", "enforced"}};
    const Json wanted = {{"name", bucket}, {"location", region}, {"iamConfiguration", access}};
    try {
        with_retries(caller.monitor, [&] { return call(caller, url, wanted, doing); });
    } catch (const GoogleError& error) {
        if (error.http_status() != 409) throw;
        // Another submit, or a try whose answer was lost, may have made it.
        if (!is_listed()) throw GoogleError{doing + ": it belongs to another project than " + project, 409, false};
    }
}

}  // namespace trainspec::detail::google
