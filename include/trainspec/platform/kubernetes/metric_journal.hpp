#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include <trainspec/detail/shell.hpp>
#include <trainspec/task/metric_lines.hpp>

// Metrics travel in a pod's log, which goes with an evicted pod. So the entry script also appends them to a journal on
// the output volume, and the pod's replacement prints that journal into its own log.

namespace trainspec::detail::kubernetes {

/// Starts a line of the log that holds a `hypertune` report of an earlier pod.
inline constexpr std::string_view hypertune_marker = "@trainspec-hypertune ";

/// The start of the paths of one role's journals. The replica's index and a suffix follow.
inline std::string journal_prefix(const std::string& output, const std::string& base, std::string_view role) {
    return fmt::format("{}/logs/{}-{}-", output, base, role);
}

/// The trainer writes to a FIFO, so that the log still gets each line at once and in one piece. The FIFO is reached
/// through /proc, since a launcher may close its children's descriptors. Without one, the trainer prints its reports.
inline std::string open_journal(const std::string& prefix) {
    return fmt::format(R"sh(trainspec_journal={prefix}$JOB_COMPLETION_INDEX trainspec_copier=
trainspec_replay() {{ [ ! -f "$1" ] || while IFS= read -r trainspec_line; do printf '%s\n' "$2$trainspec_line"; done <"$1" >&2; }}
trainspec_replay "$trainspec_journal.metrics"; trainspec_replay "$trainspec_journal.hypertune" '{marker}'
if [ -z "${variable}" ] && trainspec_fifo=$(mktemp -u /dev/shm/trainspec.XXXXXX 2>/dev/null) && mkfifo "$trainspec_fifo" 2>/dev/null; then
  exec 9<>"$trainspec_fifo"; rm "$trainspec_fifo"; export {variable}=/proc/$$/fd/9
  while IFS= read -r trainspec_line && [ "$trainspec_line" != end ]; do
    [ -n "$trainspec_line" ] || continue
    printf '%s\n' "$trainspec_line" >&2; printf '%s\n' "$trainspec_line" 2>/dev/null >>"$trainspec_journal.metrics"
  done <&9 & trainspec_copier=$!
fi
)sh",
                       fmt::arg("prefix", quote_sh(prefix)), fmt::arg("marker", hypertune_marker),
                       fmt::arg("variable", metrics_variable));
}

/// `hypertune` rewrites its file at each report, so that file is copied only when the trainer has been stopped.
inline std::string close_journal() {
    return fmt::format(R"sh([ -z "$trainspec_copier" ] || {{ printf '\nend\n' >&9; wait $trainspec_copier; }}
[ -z "$trainspec_stopped" ] || [ ! -s "${0}" ] || {{ cat "${0}"; echo; }} >>"$trainspec_journal.hypertune"
)sh",
                       hypertune_variable);
}

/// Tells which lines of metrics have already come from another pod of the same replica. One replica's pods never run
/// at the same time, so a report's time tells which pod it came from, and memory stays flat.
class ReplayFilter {
public:
    [[nodiscard]] bool is_repeat(const std::string& replica, const std::string& pod, std::string_view line) {
        const std::size_t at = line.find(metric_marker);
        if (at == std::string_view::npos) return false;
        std::optional<double> time;
        read_reports(line.substr(at + metric_marker.size()), [&time](const MetricValue& one) { time = one.time; });
        if (!time) return false;
        std::map<std::string, Span>& pods = spans_[replica];
        for (const auto& [other, span] : pods) {
            if (other != pod && span.first <= *time && *time <= span.last) return true;
        }
        Span& own = pods.try_emplace(pod, Span{*time, *time}).first->second;
        own = {std::min(own.first, *time), std::max(own.last, *time)};
        return false;
    }

private:
    struct Span {
        double first;
        double last;
    };

    std::map<std::string, std::map<std::string, Span>> spans_;
};

}  // namespace trainspec::detail::kubernetes
