#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <future>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/detail/sha256.hpp>
#include <trainspec/platform/ssh/assignment.hpp>
#include <trainspec/platform/ssh/code.hpp>
#include <trainspec/workspace/image/archive.hpp>

namespace trainspec::detail::ssh {

/// Puts a job's code on its hosts. A host keeps each file once, under its hash, so only new contents are sent. A tree
/// is a folder of hard links to those files, and is named by a hash too.
class Upload {
public:
    /// It reads every file. The tree must outlive it.
    Upload(const workspace::Tree& tree, const Monitor& monitor) : tree_{tree}, monitor_{monitor} {
        Sha256 whole;
        for (const auto& [path, member] : tree) {
            monitor.check();
            const bool is_file = member.kind == workspace::Member::Kind::file;
            if (is_file) files_.emplace(names_[path] = stored_name(member), member);
            whole.add(fmt::format("{} {}{}{}{}", static_cast<int>(member.kind), path, '\0',
                                  is_file ? names_[path] : member.content, '\0'));
        }
        hash_ = whole.hex().substr(0, 32);
    }

    [[nodiscard]] const std::string& hash() const { return hash_; }

    /// `tag` is unique to the job. The connections are in the order of the hosts.
    void send(const std::vector<Assignment>& hosts, const Connections& connections, const std::string& tag) const {
        std::vector<bool> has_tree;
        const auto on_each = [&](const std::function<std::string(std::size_t)>& script) {
            const std::vector<Answer> answers = ask_all(
                connections,
                [&](std::size_t i) {
                    if (!has_tree.empty() && has_tree[i]) return std::string{":"};
                    // Hosts may share their home folder, so each works in a folder of its own.
                    return fmt::format("set -e; mkdir -p {0}; cd {0}; new=incoming/{1}-{2}\n{3}",
                                       quote_sh(hosts[i].root()), tag, i, script(i));
                },
                monitor_);
            std::vector<std::string> texts;
            for (std::size_t i = 0; i != hosts.size(); ++i)
                texts.push_back(answers[i].text_or("cannot put the code on " + hosts[i].host));
            return texts;
        };
        const auto ask_for_tree = [this](std::size_t /*host*/) {
            return fmt::format("chmod 700 .; [ -d trees/{} ] || echo no", hash_);
        };
        for (const std::string& text : on_each(ask_for_tree)) has_tree.push_back(text.empty());
        if (std::find(has_tree.begin(), has_tree.end(), false) == has_tree.end()) return;
        send_files(hosts, on_each([this](std::size_t /*host*/) { return list_missing(); }), tag);
        on_each([script = make_tree()](std::size_t /*host*/) { return script; });
    }

private:
    static std::string stored_name(const workspace::Member& file) {
        return sha256_of_file(file.content) + (file.is_executable ? "x" : "");
    }

    [[nodiscard]] std::string list_missing() const {
        std::string script = "mkdir -p files trees $new/files\nfor file in";
        for (const auto& file : files_) script += ' ' + file.first;
        return script + "; do [ -e files/$file ] || echo $file; done";
    }

    /// A file or a tree gets its name only once it is whole.
    [[nodiscard]] std::string make_tree() const {
        std::set<std::string> folders;
        std::string links;
        for (const auto& [path, member] : tree_) {
            folders.insert(member.kind == workspace::Member::Kind::folder ? path
                                                                          : fs::path{path}.parent_path().native());
            if (member.kind == workspace::Member::Kind::file)
                links += fmt::format("ln \"$files/{}\" {}\n", names_.at(path), quote_sh(path));
            if (member.kind == workspace::Member::Kind::link)
                links += fmt::format("ln -s -- {} {}\n", quote_sh(member.content), quote_sh(path));
        }
        std::string script = fmt::format(
            "files=$PWD/files; find $new/files -type f -exec sh -c 'mv -f \"$@\" files/' sh {{}} +\nmkdir $new/{0}; cd "
            "$new/{0}\n",
            hash_);
        for (const std::string& folder : folders) script += "mkdir -p " + quote_sh(folder) + '\n';
        return script + links +
               fmt::format("cd \"$files/..\"; mv $new/{0} trees/ || [ -d trees/{0} ]; rm -rf $new", hash_);
    }

    void write_archive(const std::string& missing, const fs::path& archive) const {
        workspace::Tree wanted;
        for (const std::string_view name : split(missing, '\n')) {
            if (const auto file = files_.find(std::string{name}); file != files_.end()) wanted.insert(*file);
        }
        static_cast<void>(images::pack(wanted, images::Archive::tarball(archive), monitor_));
        // An edit since the hashing would put new code under the old code's name, for good.
        for (const auto& [name, member] : wanted) {
            if (stored_name(member) != name)
                throw std::runtime_error{member.content + " changed while it was sent; run again"};
        }
    }

    /// Hosts that lack the same files get the same archive.
    void send_files(const std::vector<Assignment>& hosts, const std::vector<std::string>& missing,
                    const std::string& tag) const {
        const ScratchFolder scratch;
        std::map<std::string, fs::path> archives;
        std::vector<std::future<void>> transfers;
        for (std::size_t i = 0; i != hosts.size(); ++i) {
            if (missing[i].empty()) continue;
            const auto [entry, is_new] = archives.emplace(missing[i], scratch.path() / std::to_string(i));
            if (is_new) write_archive(missing[i], entry->second);
            const auto count = std::count(missing[i].begin(), missing[i].end(), '\n');
            monitor_.tell(fmt::format("sending {} {} to {} ({})", count, count == 1 ? "file" : "files", hosts[i].host,
                                      format_size(fs::file_size(entry->second))));
            const std::string folder = fmt::format("{}/incoming/{}-{}/files", hosts[i].root(), tag, i);
            transfers.push_back(std::async(std::launch::async, send_to, hosts[i].host,
                                           open_file(entry->second, O_RDONLY), "tar -xzof - -C " + quote_sh(folder),
                                           Monitor{nullptr, monitor_.wants_to_stop}));
        }
        for (std::future<void>& transfer : transfers) transfer.get();
    }

    const workspace::Tree& tree_;
    const Monitor& monitor_;
    std::map<std::string, std::string> names_;  ///< Each file's name on a host, by its path in the tree.
    workspace::Tree files_;                     ///< By those names.
    std::string hash_;
};

}  // namespace trainspec::detail::ssh
