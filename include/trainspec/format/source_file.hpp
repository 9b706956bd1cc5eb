#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <trainspec/detail/files.hpp>
#include <trainspec/detail/text_file.hpp>
#include <trainspec/format/diagnostics.hpp>

namespace trainspec::detail {

inline constexpr std::size_t largest_job_file = std::size_t{4} << 20U;

/// A file's text in UTF-8, with plain line ends, however it was saved.
class SourceFile {
public:
    /// `-` is standard input. Throws `Unreadable`.
    static SourceFile read(const std::string& path) {
        std::string bytes;
        try {
            bytes = path == "-" ? read_all(STDIN_FILENO, "standard input", largest_job_file)
                                : read_file(path, largest_job_file);
        } catch (const std::system_error& error) {
            throw Unreadable{{}, "[file-unreadable] it cannot be read: " + error.code().message()};
        }
        if (bytes.size() > largest_job_file)
            throw Unreadable{{}, "[file-limit] it is larger than 4 MiB, the limit for a job file"};
        const std::optional<std::string> text = decode_text(bytes);
        if (!text)
            throw Unreadable{
                {}, "[file-unreadable] it is not text in UTF-8 or UTF-16; if it is a job file, save it as UTF-8"};
        return SourceFile{*text};
    }

    explicit SourceFile(std::string_view text = {}) {
        for (std::size_t at = 0; at != text.size(); ++at) {
            if (text.substr(at, 2) == "\r\n") continue;
            text_ += text[at] == '\r' ? '\n' : text[at];
            if (text_.back() == '\n') starts_.push_back(text_.size());
        }
    }

    [[nodiscard]] const std::string& text() const { return text_; }

    /// Without its end; empty if there is none.
    [[nodiscard]] std::string_view line(int number) const {
        if (number < 1 || static_cast<std::size_t>(number) > starts_.size()) return {};
        const std::size_t start = starts_[static_cast<std::size_t>(number) - 1];
        return std::string_view{text_}.substr(start, text_.find('\n', start) - start);
    }

    /// The place of a byte.
    [[nodiscard]] SourceLocation location_of(std::size_t offset) const {
        const auto next = std::upper_bound(starts_.begin(), starts_.end(), offset);
        const std::size_t start = *(next - 1);
        return {static_cast<int>(next - starts_.begin()),
                static_cast<int>(count_characters(std::string_view{text_}.substr(start, offset - start))) + 1};
    }

private:
    std::string text_;
    std::vector<std::size_t> starts_{0};
};

/// The line from that column on.
inline std::string_view from_column(std::string_view line, int column) {
    for (; column > 1 && !line.empty(); --column) {
        if (!take_character(line)) line.remove_prefix(1);
    }
    return line;
}

}  // namespace trainspec::detail
