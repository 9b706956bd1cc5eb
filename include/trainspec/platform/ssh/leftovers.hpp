#pragma once

// What a job has left on its hosts.

#include <fmt/format.h>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/platform/job_ids.hpp>
#include <trainspec/platform/outputs.hpp>
#include <trainspec/platform/ssh/transfer.hpp>

namespace trainspec::detail::ssh {

/// Brings the files that a replica wrote in its copy. Those that are not below its working folder go into `outside`.
inline void unpack_written(const Layout& layout, const Assignment& at, const fs::path& folder, const Monitor& monitor) {
    const Download written{at.host, in_folder(layout, at, "link_written; cd written"), monitor};
    if (layout.working_folder.empty()) return written.unpack(folder, monitor);
    written.unpack(folder / "outside", monitor);
    const fs::path own = folder / "outside" / layout.working_folder;
    for (const fs::path& entry : workspace::resolved(own) == own ? workspace::entries_in(own) : std::vector<fs::path>{})
        fs::rename(entry, folder / entry.filename());
}

/// Copies every host's output folder, and what was written in its copy of the project, since ranks may each have saved
/// a part. A file that differs from an earlier replica's goes into a folder with its own replica's name.
inline bool fetch_outputs(const Layout& layout, const fs::path& folder, const Monitor& monitor) {
    Delivery delivery{folder};
    bool has_file = false;
    for (const Assignment& at : layout.hosts) {
        try {
            has_file |= delivery.receive(at.replica(), [&](const fs::path& incoming) {
                Download{at.host, "cd " + quote_sh(layout.output(at)), monitor}.unpack(incoming, monitor);
            });
            if (!layout.has_copy()) continue;
            has_file |= delivery.receive(
                at.replica(), [&](const fs::path& incoming) { unpack_written(layout, at, incoming, monitor); });
        } catch (const ToolError& error) {
            delivery.note_loss(error.what());
        }
    }
    delivery.expect_whole(layout.id);
    return has_file;
}

/// The files that lie in the job's own folders on its hosts. Throws a `ToolError` if a host cannot be asked.
inline std::vector<OwnOutput> outputs_on_hosts(const Layout& layout, const Monitor& monitor) {
    const auto script = [&layout](std::size_t host) {
        const Assignment& at = layout.hosts[host];
        return fmt::format("[ -d {} ] || exit 0\n{}", quote_sh(layout.folder(at)),
                           in_folder(layout, at, "list_files ../output; echo; link_written; list_files written"));
    };
    const std::vector<Answer> answers = ask_all(connections_to(layout.host_names()), script, monitor);
    std::vector<OwnOutput> outputs;
    for (std::size_t i = 0; i != answers.size(); ++i) {
        const Assignment& at = layout.hosts[i];
        const std::string text = answers[i].text_or("cannot look for its outputs on " + at.host);
        bool is_in_copy = false;
        for (const std::string_view line : split(text, '\n')) {  // "SIZE TIME ./NAME"
            const std::vector<std::string_view> words = split(line, ' ');
            is_in_copy = is_in_copy || line.empty();
            if (words.size() < 3) continue;
            fs::path name = line.substr(line.find("./") + 2);
            if (is_in_copy && !layout.working_folder.empty()) {
                name = workspace::is_below(name, layout.working_folder) ? name.lexically_relative(layout.working_folder)
                                                                        : "outside" / name;
            }
            outputs.push_back({name, parse_number<std::uint64_t>(words[0]).value_or(0),
                               parse_number<long long>(words[1]).value_or(0), at.host, at.replica()});
        }
    }
    return outputs;
}

/// The job's output folder on each host that it may get. One below the home folder has one name, however it was given.
inline std::vector<OutputSite> sites_on_hosts(const Settings& settings, const Monitor& monitor) {
    std::vector<OutputSite> sites;
    if (settings.output_dir.empty() || is_uri(settings.output_dir)) return sites;
    for (const std::string& host : hosts_of(settings)) {
        std::string folder = from_home(settings.output_dir);
        if (folder.starts_with('/')) {
            const fs::path home = trimmed(run_on(host, "pwd", monitor).text);
            if (home.is_absolute() && workspace::is_below(folder, home))
                folder = fs::path{folder}.lexically_relative(home);
        }
        const auto is_empty = [=] {
            const Answer files =
                run_on(host, fmt::format("{}list_files {}", file_functions, quote_sh(folder)), monitor);
            return files.has_arrived && files.status == 0 && files.text.empty();
        };
        sites.push_back({fmt::format("{}:{}", host, folder), {}, is_empty});
    }
    return sites;
}

/// Removes the job's folder from its hosts, and its code unless another job there has the same. An `output_dir` is
/// elsewhere, and stays. It returns the bytes that this frees.
inline std::uint64_t remove_from_hosts(const Layout& layout, bool is_dry, const Monitor& monitor) {
    const auto script = [&](std::size_t host) {
        return fmt::format(R"sh(cd {root} 2>/dev/null || exit 0
job=jobs/{tag} trees=
for tree in {trees}; do
  ls -l jobs/*/*/tree jobs/*/*/.data 2>/dev/null | grep -vF "$job/" | grep -qF "trees/$tree" || trees="$trees trees/$tree"
done
du -skc $job $trees 2>/dev/null | tail -n 1
{dry} || {{ rm -rf $job $trees && find files -type f -links 1 -exec rm -f {{}} +; }})sh",
                           fmt::arg("root", quote_sh(layout.hosts[host].root())), fmt::arg("tag", quote_sh(layout.tag)),
                           fmt::arg("trees", layout.tree_hash + ' ' + layout.data_hash), fmt::arg("dry", is_dry));
    };
    if (!is_job_id(layout.tag) || !is_job_id(layout.tree_hash) || !is_job_id(layout.tree_hash + layout.data_hash))
        throw FormatError{"the record names no folder on the hosts"};
    const std::vector<Answer> answers = ask_all(connections_to(layout.host_names()), script, monitor);
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i != answers.size(); ++i) {
        const std::string text = answers[i].text_or("cannot clear " + layout.hosts[i].host);
        bytes += 1024 * parse_number<std::uint64_t>(text.substr(0, text.find('\t'))).value_or(0);
    }
    return bytes;
}

}  // namespace trainspec::detail::ssh
