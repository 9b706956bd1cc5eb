#pragma once

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <system_error>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/utf8.hpp>
#include <trainspec/format/job_json.hpp>

namespace trainspec::detail {

inline constexpr std::size_t largest_job_file = std::size_t{4} << 20U;

/// What `read` makes of the JSON in a file or, for `-`, in standard input. A `FormatError` names the file.
template <class Read>
auto read_json_file(const std::string& path, Read read) {
    const std::string name = path == "-" ? "standard input" : path;
    try {
        const std::string bytes =
            path == "-" ? read_all(STDIN_FILENO, name, largest_job_file) : read_file(path, largest_job_file);
        if (bytes.size() > largest_job_file) throw FormatError{"it is larger than 4 MiB, the limit for a job file"};
        const std::optional<std::string> text = decode_text(bytes);
        if (!text) throw FormatError{"it is not text in UTF-8 or UTF-16"};
        return read(parse_json(*text));
    } catch (const std::system_error& error) {
        throw FormatError{error.what()};
    } catch (const FormatError& error) {
        throw FormatError{name + ": " + error.what()};
    }
}

inline Draft read_job_file(const std::string& path) { return read_json_file(path, read_draft); }
inline Site read_site_file(const std::string& path) { return read_json_file(path, read_site_document); }

}  // namespace trainspec::detail
