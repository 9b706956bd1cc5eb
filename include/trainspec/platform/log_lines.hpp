#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace trainspec::detail {

/// Takes one or more whole lines, each of the form `[replica] text\n`.
using LogSink = std::function<void(std::string_view lines)>;

/// Calls `visit(replica, text)` for each of those lines.
template <class Visit>
void for_each_line(std::string_view lines, const Visit& visit) {
    while (!lines.empty()) {
        const std::string_view line = lines.substr(0, lines.find('\n'));
        lines.remove_prefix(line.size() + 1);
        const std::size_t end = line.find("] ");
        if (end == std::string_view::npos) {
            visit(std::string_view{}, line);
        } else {
            visit(line.substr(1, end - 1), line.substr(end + 2));
        }
    }
}

}  // namespace trainspec::detail
