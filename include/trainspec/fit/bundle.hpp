#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <random>
#include <string>
#include <utility>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json_reader.hpp>
#include <trainspec/detail/sha256.hpp>
#include <trainspec/fit/concepts.hpp>
#include <trainspec/spec/rules/names.hpp>

// A folder of parts and a manifest: a fit's assets, its checkpoint or its output. Parts are named by their content and
// the manifest is written last, so a kill at any moment leaves the old bundle or the new one.

namespace trainspec::detail::fit {

inline constexpr const char* bundle_format = "trainspec.fit";
inline constexpr int bundle_version = 1;
inline constexpr const char* manifest_name = "manifest.json";

class BundleWriter {
public:
    explicit BundleWriter(fs::path folder) : folder_{std::move(folder)} { make_folders(folder_); }

    template <Portable Part>
    void add(const std::string& name, const Part& part) {
        const fs::path draft =
            folder_ / (name + std::string{AtomicFile::draft_marker} + std::to_string(std::random_device{}()));
        try {
            std::ofstream out{draft, std::ios::binary};
            if (out) part.save(out);
            out.close();
            if (!out || ::fsync(open_file(draft, O_RDONLY).get()) != 0)
                throw_errno("cannot write ", (folder_ / name).native());
        } catch (...) {
            ::unlink(draft.c_str());
            throw;
        }
        const std::string hash = sha256_of_file(draft);
        const std::string file = name + '-' + hash.substr(0, 16);
        parts_[name] = {{"file", file}, {"size", fs::file_size(draft)}, {"sha256", hash}};
        fs::rename(draft, folder_ / file);
    }

    [[nodiscard]] const Json& parts() const { return parts_; }

    /// Writes the manifest, and then deletes the parts of earlier bundles.
    void commit(Json manifest) const {
        manifest.update({{"format", bundle_format}, {"version", bundle_version}, {"parts", parts_}});
        write_file(folder_ / manifest_name, to_text(manifest));
        for (const fs::directory_entry& entry : fs::directory_iterator{folder_}) {
            const std::string file = entry.path().filename();
            const std::string name = file.substr(0, file.find_first_of("-."));
            const bool is_ours = name == "model" || name == "training" || name == "validation" || name == "manifest";
            const bool is_old_part =
                file.size() == name.size() + 17 && text_at(parts_, ('/' + name + "/file").c_str()) != file;
            if (is_ours && (is_old_part || file.find(AtomicFile::draft_marker) != std::string::npos))
                fs::remove(entry.path());
        }
    }

private:
    fs::path folder_;
    Json parts_ = Json::object();
};

class Bundle {
public:
    /// Throws `FormatError`.
    explicit Bundle(fs::path folder) : folder_{std::move(folder)} {
        try {
            manifest_ = parse_json(read_file(folder_ / manifest_name));
            expect_format(manifest(), bundle_format, bundle_version);
        } catch (const FormatError& error) {
            throw FormatError{(folder_ / manifest_name).native() + ": " + error.what()};
        }
    }

    [[nodiscard]] JsonReader manifest() const { return JsonReader{manifest_}; }
    [[nodiscard]] std::string fit_id() const { return manifest().at("id").as<std::string>(); }
    [[nodiscard]] bool has(const std::string& name) const { return manifest().at("parts").find(name).has_value(); }

    /// No byte reaches the user's code before all have passed the checksum.
    template <Portable Part>
    [[nodiscard]] Part load(const std::string& name) const {
        const JsonReader part = manifest().at("parts").at(name);
        const auto file = part.at("file").as<std::string>();
        if (!rules::is_word(file, "-")) part.at("file").fail("must be a plain name");
        const fs::path path = folder_ / file;
        std::ifstream in{path, std::ios::binary};
        if (!in) throw_errno("cannot read ", path.native());
        if (const auto size = part.at("size").as<std::uint64_t>(); fs::file_size(path) != size) {
            throw FormatError{fmt::format("{} has {} bytes, and its manifest says {}: it is truncated or altered",
                                          path.native(), fs::file_size(path), size)};
        }
        if (sha256_of_file(path) != part.at("sha256").as<std::string>())
            throw FormatError{path.native() + " does not match its checksum: it is altered"};
        return Part::load(in);
    }

private:
    fs::path folder_;
    Json manifest_;
};

/// The hash of all that decides a fit's result. It names the fit, and shows a manifest that was altered.
inline std::string identity_of(const Json& parts, const Json& arguments, const Json& callbacks) {
    return Sha256{}.add(Json{parts, arguments, callbacks}.dump()).hex();
}

}  // namespace trainspec::detail::fit
