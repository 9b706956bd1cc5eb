#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <trainspec/detail/constexpr_text.hpp>

namespace trainspec::detail {

/// Cuts one stream into prefixed lines, so that several streams can share a log. It holds back at most one piece.
///
/// As on a terminal, text that follows a carriage return replaces what its line held. That is how progress bars work.
class LineSplitter {
public:
    using Clock = std::chrono::steady_clock;
    static constexpr std::size_t longest_piece = std::size_t{1} << 20U;

    /// No piece ends inside one of `unbroken`, which must outlive it and be far shorter than a piece.
    explicit LineSplitter(std::string prefix, std::span<const std::string> unbroken = {})
        : prefix_{std::move(prefix)}, unbroken_{unbroken} {}

    /// Appends to `out` the lines that `bytes` completes.
    void feed(std::string_view bytes, std::string& out) {
        const bool has_returns = bytes.find('\r') != std::string_view::npos || is_progress();
        while (!bytes.empty()) {
            const std::size_t space = longest_piece - held_.size();
            const std::size_t end = bytes.substr(0, space + 1).find('\n');
            if (end != std::string_view::npos && has_returns) {
                hold(bytes.substr(0, end));
                end_line(out);
                bytes.remove_prefix(end + 1);
            } else if (end != std::string_view::npos) {
                out.append(prefix_).append(held_).append(bytes.substr(0, end + 1));
                held_.clear();
                bytes.remove_prefix(end + 1);
            } else if (bytes.size() <= space) {
                hold(bytes);
                return;
            } else {
                hold(bytes.substr(0, space + 1));
                bytes.remove_prefix(space + 1);
                if (held_.size() > longest_piece) release_piece(out);
            }
        }
    }

    /// Appends a progress bar's present state as a line. The longer a bar has run, the more seldom it does so, from
    /// twice a second to once a minute. Call it when there is nothing more to feed for now.
    void show_progress(Clock::time_point now, std::string& out) {
        if (!is_progress()) return;
        const std::string_view text = std::string_view{held_}.substr(0, held_.find_last_not_of('\r') + 1);
        if (text.empty() || text == shown_ || now < next_show_ || start_of_cut_word(text.size()) != text.size()) return;
        bar_start_ = bar_start_.value_or(now);
        next_show_ = now + std::clamp<Clock::duration>((now - *bar_start_) / 20, std::chrono::milliseconds{500},
                                                       std::chrono::minutes{1});
        shown_ = text;
        out.append(prefix_).append(text) += '\n';
    }

    /// Appends a last line that had no newline.
    void finish(std::string& out) {
        if (!held_.empty()) feed("\n", out);
    }

private:
    [[nodiscard]] bool is_progress() const { return was_overwritten_ || held_.ends_with('\r'); }

    void hold(std::string_view bytes) {
        const bool may_overwrite = held_.ends_with('\r') || bytes.find('\r') != std::string_view::npos;
        held_.append(bytes);
        const std::size_t last = may_overwrite ? held_.find_last_not_of('\r') : std::string::npos;
        if (const std::size_t at = last == std::string::npos ? last : held_.rfind('\r', last);
            at != std::string::npos) {
            held_.erase(0, at + 1);
            was_overwritten_ = true;
        }
    }

    void end_line(std::string& out) {
        const bool was_shown =
            !shown_.empty() && shown_ == std::string_view{held_}.substr(0, held_.find_last_not_of('\r') + 1);
        if (!was_shown) out.append(prefix_).append(held_) += '\n';
        held_.clear();
        shown_.clear();
        was_overwritten_ = false;
        bar_start_.reset();
    }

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
            for (std::size_t at = end - std::min(end, word.size() - 1); at != end; ++at) {
                if (word.starts_with(std::string_view{held_}.substr(at, word.size()))) return at;
            }
        }
        return end;
    }

    std::string prefix_;
    std::span<const std::string> unbroken_;
    std::string held_;
    bool was_overwritten_ = false;
    std::string shown_;  ///< The state of the line's progress bar that was last passed on.
    std::optional<Clock::time_point> bar_start_;
    Clock::time_point next_show_;
};

}  // namespace trainspec::detail
