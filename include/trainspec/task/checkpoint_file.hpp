#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <fstream>
#include <functional>
#include <istream>
#include <ostream>
#include <streambuf>
#include <system_error>
#include <vector>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <trainspec/detail/crc32c.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/json_reader.hpp>
#include <trainspec/detail/numbers.hpp>

// A checkpoint is one file: a line of JSON, then the trainer's bytes.
namespace trainspec::detail {

inline constexpr const char* checkpoint_format = "trainspec.checkpoint";
inline constexpr int checkpoint_version = 1;

struct CheckpointHeader {
    std::int64_t step = 0;
    std::uint64_t size = 0;
    std::uint32_t crc32c = 0;
    double saved = 0;  ///< In seconds since 1970.
    double began = 0;  ///< When the first of the runs that led to it began.
    std::size_t offset = 0;
    std::uint32_t run = 0;  ///< Tells the shards of one start of a job from those of another. It is 0 if nothing does.
    bool has_predecessor = false;  ///< The rank had saved or resumed an earlier step when it saved this shard.
};

/// Passes what a stream is given on to a file, and keeps its size and its checksum.
class CheckpointOutput final : public std::streambuf {
public:
    CheckpointOutput(AtomicFile& file, CheckpointHeader& header) : file_{file}, header_{header} { empty_buffer(); }

protected:
    int sync() override {
        pass_on({pbase(), static_cast<std::size_t>(pptr() - pbase())});
        empty_buffer();
        return 0;
    }

    int_type overflow(int_type next) override {
        sync();
        return next == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(next));
    }

    std::streamsize xsputn(const char* bytes, std::streamsize count) override {
        if (count < std::ssize(buffer_)) return std::streambuf::xsputn(bytes, count);
        sync();
        pass_on({bytes, static_cast<std::size_t>(count)});
        return count;
    }

    /// It cannot seek, but `tellp` works.
    pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*which*/) override {
        return offset != 0 || from != std::ios::cur ? -1 : static_cast<off_type>(header_.size) + (pptr() - pbase());
    }

private:
    void empty_buffer() { setp(buffer_.data(), buffer_.data() + buffer_.size()); }

    void pass_on(std::string_view bytes) {
        file_.write(bytes);
        header_.size += bytes.size();
        header_.crc32c = crc32c(bytes, header_.crc32c);
    }

    AtomicFile& file_;
    CheckpointHeader& header_;
    std::vector<char> buffer_ = std::vector<char>(65'536);
};

/// Shows the trainer's bytes as if they were the whole file, so that a reader can seek in them.
class CheckpointInput final : public std::filebuf {
public:
    CheckpointInput(const fs::path& path, const CheckpointHeader& header)
        : start_{static_cast<off_type>(header.offset)} {
        if (open(path, std::ios::in | std::ios::binary) == nullptr) throw_errno("cannot open ", path.native());
        std::filebuf::seekoff(start_, std::ios::beg, std::ios::in);
    }

protected:
    pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode which) override {
        const off_type place = std::filebuf::seekoff(offset + (from == std::ios::beg ? start_ : 0), from, which);
        return place < start_ ? -1 : place - start_;
    }

    pos_type seekpos(pos_type place, std::ios::openmode which) override { return seekoff(place, std::ios::beg, which); }

private:
    off_type start_;
};

using StateWriter = std::function<void(std::ostream&)>;
using StateReader = std::function<void(std::istream&)>;

/// The size and the checksum are known only at the end, so the header gets room of a fixed length and is written last.
inline void write_checkpoint(const fs::path& path, CheckpointHeader header, const StateWriter& write) {
    constexpr std::size_t header_size = 256;
    AtomicFile file{path};
    file.write(std::string(header_size - 1, ' ') + '\n');
    CheckpointOutput buffer{file, header};
    std::ostream stream{&buffer};
    stream.exceptions(std::ios::badbit | std::ios::failbit);
    write(stream);
    // The writer may have caught an error, or switched the exceptions off.
    if (!stream.flush())
        throw std::system_error{std::make_error_code(std::errc::io_error), "cannot write " + path.native()};

    Json fields = {
        {"format", checkpoint_format}, {"version", checkpoint_version}, {"step", header.step},   {"size", header.size},
        {"crc32c", header.crc32c},     {"saved", header.saved},         {"began", header.began}, {"run", header.run}};
    if (header.has_predecessor) fields["has_predecessor"] = true;
    if (::lseek(file.descriptor(), 0, SEEK_SET) != 0) throw_errno("cannot write ", path.native());
    file.write(fields.dump());
    file.commit();
    // Older checkpoints are deleted next, so the new name must be on the disk first. Some mounts cannot do this.
    ::fsync(open_file(path.parent_path(), O_RDONLY | O_DIRECTORY).get());
}

/// Nothing if the header is damaged or the file has not the size that it states.
/// A later version is no damage: skipping it would resume from an older step and then overwrite it, so that throws.
inline std::optional<CheckpointHeader> read_checkpoint_header(const fs::path& path) {
    const std::string start = read_file(path, 1024);
    const std::size_t end = start.substr(0, 1024).find('\n');
    const Json document = Json::parse(start.substr(0, end == std::string::npos ? 0 : end), nullptr, false);
    const bool is_later = document.is_object() && document.value("version", Json()).is_number() &&
                          document["version"] > checkpoint_version;
    try {
        const JsonReader json{document};
        expect_format(json, checkpoint_format, checkpoint_version);
        const CheckpointHeader header{json.at("step").as<std::int64_t>(),    json.at("size").as<std::uint64_t>(),
                                      json.at("crc32c").as<std::uint32_t>(), json.at("saved").as<double>(),
                                      json.at("began").as<double>(),         end + 1,
                                      json.get<std::uint32_t>("run", 0),     json.get("has_predecessor", false)};
        if (fs::file_size(path) - header.offset == header.size) return header;
    } catch (const FormatError& error) {
        if (is_later) throw FormatError{path.native() + ": " + error.what()};
    }
    return std::nullopt;
}

/// The same for a file that another rank may remove at any moment.
inline std::optional<CheckpointHeader> header_if_present(const fs::path& path) {
    try {
        return read_checkpoint_header(path);
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory) throw;
        return std::nullopt;
    }
}

/// Passes the trainer's bytes to `read` if they match their checksum, and returns whether they do. Going through them
/// twice keeps the memory flat, and keeps a damaged state from the trainer.
inline bool read_checkpoint(const fs::path& path, const CheckpointHeader& header, const StateReader& read) {
    CheckpointInput buffer{path, header};
    std::vector<char> block(65'536);
    std::uint32_t crc = 0;
    while (const std::streamsize count = buffer.sgetn(block.data(), std::ssize(block)))
        crc = crc32c({block.data(), static_cast<std::size_t>(count)}, crc);
    if (crc != header.crc32c) return false;
    std::istream stream{&buffer};
    read(stream.seekg(0));
    return true;
}

/// The steps of a folder's entries that are named `PREFIX` and a number, lowest first.
inline std::vector<std::int64_t> steps_in(const fs::path& folder, const std::string& prefix) {
    std::vector<std::int64_t> found;
    for (const auto& entry : fs::directory_iterator{folder}) {
        const std::string name = entry.path().filename();
        const auto step =
            name.starts_with(prefix) ? parse_number<std::int64_t>(name.substr(prefix.size())) : std::nullopt;
        if (step && name == prefix + std::to_string(*step)) found.push_back(*step);
    }
    std::sort(found.begin(), found.end());
    return found;
}

}  // namespace trainspec::detail
