#pragma once

#include <sys/ioctl.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/cli/console.hpp>
#include <trainspec/detail/text.hpp>
#include <trainspec/engine/logs.hpp>
#include <trainspec/task/metric_value.hpp>

namespace trainspec::detail::cli {

/// What is known of one metric, in flat memory however many values it has.
class Curve {
public:
    void add(const MetricValue& metric) {
        ++count;
        step = metric.step;
        last = metric.value;
        if (!std::isfinite(last)) return;
        least = std::min(least, last);
        most = std::max(most, last);
        if (means_.empty() || in_last_ == width_) start_bucket();
        ++in_last_;
        means_.back() += last / in_last_ - means_.back() / in_last_;
    }

    /// Rows of blocks, the top one first, with the values in the order of their reports.
    [[nodiscard]] std::vector<std::string> chart(std::size_t columns, int rows) const {
        constexpr const char* eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
        const std::vector<double> points = resampled(columns);
        std::vector<std::string> lines(static_cast<std::size_t>(rows));
        const auto [low, high] = std::minmax_element(points.begin(), points.end());
        for (const double point : points) {
            const double span = *high / 2 - *low / 2;
            const long height = 1 + std::lround((span > 0 ? (point / 2 - *low / 2) / span : 0.5) * (8 * rows - 1));
            long below = 8L * rows;
            for (std::string& line : lines) line += eighths[std::clamp(height - (below -= 8), 0L, 8L)];
        }
        return lines;
    }

    std::uint64_t count = 0;
    std::int64_t step = 0;
    double last = 0;
    double least = HUGE_VAL;  ///< This and the next are of the finite values.
    double most = -HUGE_VAL;

private:
    /// When the buckets run out, each two become one.
    void start_bucket() {
        if (means_.size() == 512) {
            for (std::size_t i = 0; i != 256; ++i) means_[i] = means_[2 * i] / 2 + means_[2 * i + 1] / 2;
            means_.resize(256);
            width_ *= 2;
        }
        means_.push_back(0);
        in_last_ = 0;
    }

    [[nodiscard]] std::vector<double> resampled(std::size_t columns) const {
        std::vector<double> points(std::min(columns, means_.size()));
        for (std::size_t i = 0; i != points.size(); ++i) {
            const std::size_t first = i * means_.size() / points.size();
            const std::size_t end = (i + 1) * means_.size() / points.size();
            for (std::size_t at = first; at != end; ++at) points[i] += means_[at] / static_cast<double>(end - first);
        }
        return points;
    }

    std::vector<double> means_;
    double width_ = 1;  ///< How many values a bucket holds.
    double in_last_ = 0;
};

/// A job's metrics by name. Past 1,000 names it takes no new one.
struct Curves : std::map<std::string, Curve, std::less<>> {
    /// This object must outlive it.
    [[nodiscard]] MetricSink sink() {
        return [this](const MetricValue& metric) {
            auto found = find(metric.name);
            if (found == end() && size() < most_summarised_metrics) found = emplace(metric.name, Curve{}).first;
            if (found != end()) found->second.add(metric);
        };
    }
};

/// Whether a line of `replica` is among those of `wanted`, which is a role, a replica or one of its processes.
inline bool is_part_of(std::string_view replica, std::string_view wanted) {
    if (wanted.empty() || replica == wanted) return true;
    return replica.starts_with(wanted) && (replica[wanted.size()] == '/' || replica[wanted.size()] == '-');
}

/// Keeps the newest lines of a log. Some platforms give one replica's lines after another's, so it goes by their times.
class LastLines {
public:
    struct Line {
        std::string replica;
        std::string text;
    };

    explicit LastLines(std::size_t most) : most_{most} {}

    void add(Time time, std::string_view replica, std::string_view text) {
        if (most_ == 0 || (lines_.size() == most_ && time < lines_.begin()->first)) return;
        lines_.emplace_hint(lines_.end(), time, Line{std::string{replica}, std::string{text}});
        if (lines_.size() > most_) lines_.erase(lines_.begin());
    }

    /// A sink that keeps the lines of `wanted`. This object must outlive it.
    [[nodiscard]] LogSink sink(std::string wanted = {}) {
        LogSink keep = [this, wanted = std::move(wanted)](std::string_view lines) {
            for_each_line(lines, [&](std::string_view replica, std::string_view text) {
                if (is_part_of(replica, wanted)) add(now_, replica, text);
            });
        };
        keep.set_time = [this](Time time) { now_ = time; };
        return keep;
    }

    [[nodiscard]] const std::multimap<Time, Line>& lines() const { return lines_; }

private:
    std::size_t most_;
    Time now_;
    std::multimap<Time, Line> lines_;
};

/// A job's text without what would steer a terminal: escape sequences, control characters and broken UTF-8.
inline std::string printable(std::string_view text) {
    std::string clean;
    text = text.substr(0, text.find_last_not_of('\r') + 1);
    for (text.remove_prefix(text.rfind('\r') + 1); !text.empty();) {
        const std::string_view from = text;
        const std::optional<char32_t> character = take_character(text);
        if (!character) text = from.substr(1);
        if (from.starts_with("\x1b[")) {
            text.remove_prefix(std::min(text.size() - 1, text.find_first_not_of("0123456789;:?", 1)) + 1);
        } else {
            clean += !character ? "?"
                     : *character < U' ' || (*character >= 0x7f && *character < 0xa0)
                         ? " "
                         : from.substr(0, from.size() - text.size());
        }
    }
    return clean;
}

/// The line cut to that many characters. Its colours take no room.
inline std::string fitted(std::string_view line, std::size_t columns) {
    std::string kept;
    bool is_colour = false;
    std::size_t used = 0;
    for (const char c : line) {
        is_colour = is_colour || c == '\x1b';
        used += is_colour || continues_character(c) ? 0U : 1U;
        if (is_colour || used <= columns) kept += c;
        is_colour = is_colour && c != 'm';
    }
    return kept;
}

/// While it lives, the terminal shows a page of its own. Afterwards it is as it was.
class Screen {
public:
    struct Size {
        std::size_t columns;
        std::size_t rows;
    };

    /// It switches to the terminal's second page, hides the cursor and keeps wide lines from wrapping.
    explicit Screen(const Stream& out) : out_{out} { out_.write("\x1b[?1049h\x1b[?25l\x1b[?7l"); }

    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    Screen(Screen&&) = delete;
    Screen& operator=(Screen&&) = delete;

    ~Screen() {
        try {
            out_.write("\x1b[?7h\x1b[?25h\x1b[?1049l");
        } catch (const std::system_error&) {
            return;  // The terminal has gone.
        }
    }

    static bool is_possible(const Console& console) {
        return console.out.is_terminal() && !console.json && lookup("TERM") != "dumb";
    }

    static Size size() {
        winsize window{};
        ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
        return {window.ws_col == 0 ? 80U : window.ws_col, window.ws_row == 0 ? 24U : window.ws_row};
    }

    void show(const std::vector<std::string>& lines) const {
        const Size window = size();
        std::string text;
        for (std::size_t row = 0; row != window.rows; ++row)
            text += fmt::format("\x1b[{};1H\x1b[K{}", row + 1,
                                row < lines.size() ? fitted(lines[row], window.columns) : "");
        out_.write(text);
    }

private:
    const Stream& out_;
};

}  // namespace trainspec::detail::cli
