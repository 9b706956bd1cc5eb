#pragma once

// The scripts that are sent to a host. They need a POSIX shell, and the programs that every Linux has.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/join.hpp>
#include <trainspec/platform/ssh/replica_script.hpp>

namespace trainspec::detail::ssh {

/// `stop.sh ATTEMPT MARK TENTHS [ENGINE]` sends SIGTERM, and SIGKILL after that many tenths of a second. It finds the
/// processes by the mark in their environment and, for those that have cleared that, by their session. A process id is
/// trusted only while its command line has the mark.
inline constexpr const char* stop_script = R"sh(exec >/dev/null 2>&1
run=${0%/*}/$1 mark=$2 tenths=$3 engine=$4
mkdir -p "$run" && cd "$run" && [ ! -e gone ] || exit 0
read -r leader <pid && grep -qs "$mark" "/proc/$leader/cmdline" || leader=none
find_members() {
  members=$({ grep -ls "TRAINSPEC_MARK=$mark" /proc/[0-9]*/environ
    grep -ls "^[0-9]* (.*) [^Z] [0-9]* [0-9]* $leader " /proc/[0-9]*/stat; } | cut -d/ -f3 | grep -vx "$leader" | sort -u)
  [ -n "$members" ]
}
{ mkdir stopping || [ ! -e stopping ]; } && is_first=yes
if find_members; then
  [ -z "$is_first" ] || kill -s TERM $members
  while [ $((tenths -= 1)) -ge 0 ] && sleep 0.1 && find_members; do :; done
fi
[ -z "$engine" ] || { $engine kill "$mark"; $engine rm --force "$mark"; }
kill -s KILL "$leader"
tries=50
while [ $((tries -= 1)) -ge 0 ] && find_members; do kill -s KILL $members; sleep 0.1; done
: >gone
)sh";

inline constexpr int gpu_was_taken = 75;

/// Makes the job's folders and claims its GPUs. It exits with `gpu_was_taken` if another job has just taken one.
/// It prints a word if the output folder is new.
inline std::string set_up_script(const Layout& layout, const Assignment& at, const std::vector<std::string>& uuids) {
    std::string script =
        fmt::format("set -e; folder={} output={}\n[ -d \"$output\" ] || echo new\nmkdir -p \"$folder\"",
                    quote_sh(layout.folder(at)), quote_sh(layout.output(at)));
    for (const OutputFolder& part : output_folders) script += fmt::format(" \"$output/{}\"", part.name);
    script += fmt::format(R"sh(
cd "$folder"; cp -RP {tree}/app .; ln -s {tree} tree
[ -z {data} ] || {{ ln -s {root}/trees/{data} .data; cp -RPf .data/app .; }}
printf %s {stop} >stop.sh
)sh",
                          fmt::arg("tree", quote_sh(layout.tree(at))), fmt::arg("root", quote_sh(at.root())),
                          fmt::arg("data", quote_sh(layout.data_hash)), fmt::arg("stop", quote_sh(stop_script)));
    if (uuids.empty()) return script;
    return script + fmt::format(R"sh({claims}: >alive; mkdir -p ../../../gpus; cd ../../../gpus
for gpu in {uuids}; do
  if [ -L $gpu ] && ! is_claimed $gpu; then rm -f $gpu; fi
  ln -sn "$folder" $gpu || exit {taken}
done)sh",
                                fmt::arg("claims", claim_function), fmt::arg("uuids", fmt::join(uuids, " ")),
                                fmt::arg("taken", gpu_was_taken));
}

/// Gives up the job's GPUs.
inline std::string release_script(const Layout& layout, const Assignment& at) {
    return fmt::format("rm -f {}/alive", quote_sh(layout.folder(at)));
}

/// Starts the attempt unless it has been started or stopped. The secrets reach it as variables of the shell.
inline std::string start_script(const Layout& layout, const Assignment& at, const Attempt& attempt,
                                const std::vector<NamedText>& secrets) {
    std::string exports;
    for (const auto& [name, value] : secrets) exports += fmt::format("export {}={}; ", name, quote_sh(value));
    // The substitution returns when the script closes its output, which it does once it has noted its process id.
    return fmt::format(R"sh(run={run}
if mkdir "$run" 2>/dev/null; then
  printf %s {script} >"$run/run.sh"
  : "$(set -- "$run/run.sh" {mark}; {exports}setsid {shell} "$@" 2>/dev/null &)"
fi
)sh",
                       fmt::arg("run", quote_sh(layout.run_folder(at, attempt.number))),
                       fmt::arg("script", quote_sh(ReplicaScript{layout, at, attempt}.text())),
                       fmt::arg("mark", layout.mark(at, attempt.number)), fmt::arg("exports", exports),
                       fmt::arg("shell", layout.settings[option::shell].empty() ? "sh" : "bash"));
}

inline constexpr std::size_t most_log_bytes = std::size_t{4} << 20U;

/// Prints what `Report` reads. The state comes first, so that all else is complete once it is `gone`.
/// `offsets` are the sizes of the logs that have been fetched, by the names of their processes.
inline std::string report_script(const Layout& layout, const Assignment& at, int attempt,
                                 const std::map<std::string, std::uint64_t>& offsets) {
    std::string script =
        fmt::format(R"sh(exec 2>/dev/null
cd {run} || {{ echo state vanished; exit 0; }}
true >../alive
if read -r leader <pid && grep -qs {mark} "/proc/$leader/cmdline" || [ -e stopping ]; then state=running; else state=vanished; fi
[ ! -e gone ] || state=gone
echo state $state
[ ! -e timed-out ] || echo timed-out
piece() {{
  size=$(($(wc -c <"$2") - $3)); [ $size -le {most} ] || {{ size={most}; echo more; }}
  [ $size -le 0 ] || {{ echo "$1 $2 $size"; tail -c +$(($3 + 1)) "$2" | head -c $size; }}
}}
report() {{
  read -r status time <"$1.exit" && echo "exit $1 $status $time"
  [ ! -s "$1.log" ] || piece log "$1.log" "$2"
}}
[ ! -s ../metrics ] || {{ [ $state != gone ] && [ metrics -nt ../metrics ]; }} || {{ tail -c 65536 ../metrics >metrics; piece metrics metrics 0; }}
)sh",
                    fmt::arg("run", quote_sh(layout.run_folder(at, attempt))),
                    fmt::arg("mark", layout.mark(at, attempt)), fmt::arg("most", most_log_bytes / offsets.size()));
    for (const auto& [name, offset] : offsets) script += fmt::format("report {} {}\n", name, offset);
    return script + "true";
}

/// What a host has told of one attempt.
struct Report {
    struct Exit {
        int status = 0;
        long long time = 0;  ///< By the host's clock, in nanoseconds.
    };

    std::string state =
        "running";  ///< Or `gone` once it has been stopped, or `vanished` if something else has ended it.
    bool has_timed_out = false;
    bool has_more = false;  ///< A log was too long for one answer.
    std::map<std::string, Exit> exits = {};
    std::map<std::string, std::string> logs = {};  ///< The new bytes of each process.
    std::string metrics = {};

    static Report read(std::string_view text) {
        Report report;
        while (!text.empty()) {
            const std::string_view line = text.substr(0, text.find('\n'));
            text.remove_prefix(std::min(text.size(), line.size() + 1));
            std::vector<std::string_view> words = split(line, ' ');
            words.resize(4);
            const std::string name{words[1]};
            if (words[0] == "state") report.state = name;
            report.has_timed_out = report.has_timed_out || words[0] == "timed-out";
            report.has_more = report.has_more || words[0] == "more";
            if (words[0] == "exit")
                report.exits[name] = {parse_number<int>(words[2]).value_or(1),
                                      parse_number<long long>(words[3]).value_or(0)};
            if (words[0] != "log" && words[0] != "metrics") continue;
            const std::string_view bytes = text.substr(0, parse_number<std::size_t>(words[2]).value_or(0));
            (words[0] == "log" ? report.logs[name.substr(0, name.rfind('.'))] : report.metrics) = bytes;
            text.remove_prefix(bytes.size());
        }
        return report;
    }
};

}  // namespace trainspec::detail::ssh
