#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <trainspec/detail/characters.hpp>

namespace trainspec::detail {

/// Cuts one stream into prefixed lines, so that several streams can share a log. It holds back at most one piece.
class LineSplitter {
public:
    static constexpr std::size_t longest_piece = std::size_t{1} << 20U;

    /// No piece ends inside one of `unbroken`, which must outlive it and be far shorter than a piece.
    explicit LineSplitter(std::string prefix, std::span<const std::string> unbroken = {})
        : prefix_{std::move(prefix)}, unbroken_{unbroken} {}

    /// Appends to `out` the lines that `bytes` completes.
    void feed(std::string_view bytes, std::string& out) {
        while (!bytes.empty()) {
            const std::size_t room = longest_piece - held_.size();
            const std::size_t end = bytes.substr(0, room + 1).find('\n');
            if (end != std::string_view::npos) {
                out.append(prefix_).append(held_).append(bytes.substr(0, end + 1));
                held_.clear();
                bytes.remove_prefix(end + 1);
            } else if (bytes.size() <= room) {
                held_.append(bytes);
                return;
            } else {
                held_.append(bytes.substr(0, room + 1));
                bytes.remove_prefix(room + 1);
                release_piece(out);
            }
        }
    }

    /// Appends a last line that had no newline.
    void finish(std::string& out) {
        if (!held_.empty()) feed("\n", out);
    }

private:
    // A piece ends between characters, unless the bytes are not UTF-8.
    void release_piece(std::string& out) {
        std::size_t size = longest_piece;
        while (size > longest_piece - 3 && continues_character(held_[size])) --size;
        if (continues_character(held_[size])) size = longest_piece;
        for (std::size_t cut = size; (cut = start_of_cut_word(cut)) != size && cut > longest_piece / 2;) size = cut;
        out.append(prefix_).append(held_, 0, size) += '\n';
        held_.erase(0, size);
    }

    /// Where a word begins that may go on past `end`; else `end`.
    [[nodiscard]] std::size_t start_of_cut_word(std::size_t end) const {
        for (const std::string& word : unbroken_) {
            for (std::size_t at = end - word.size() + 1; at != end; ++at) {
                if (word.starts_with(std::string_view{held_}.substr(at, word.size()))) return at;
            }
        }
        return end;
    }

    std::string prefix_;
    std::span<const std::string> unbroken_;
    std::string held_;
};

}  // namespace trainspec::detail
