#pragma once

#include <map>
#include <string>

#include <trainspec/detail/base64.hpp>
#include <trainspec/workspace/snapshot.hpp>

namespace trainspec::detail::workspace {

/// One member of what is sent to a builder or a host. Owners, times and all modes but "executable" are dropped, as git
/// drops them.
struct Member {
    enum class Kind : unsigned char { folder, link, file, text };
    Kind kind = Kind::folder;
    std::string content = {};  ///< The link's target, the file's path on this machine, or the text itself.
    bool is_executable = true;
};

/// By path, and so in one order whatever the file system's.
using Tree = std::map<std::string, Member>;

/// The file that the path leads to.
inline Member file_member(const fs::path& path) { return {Member::Kind::file, path, is_executable(path)}; }

/// Copies the tree's files into the folder, apart from installed ones, and returns what `thaw` reads. A job that is
/// sent later then gets the files of this moment.
inline Json freeze(const Tree& tree, const fs::path& folder) {
    fs::remove_all(folder);  // Whoever began it was cut off.
    make_folders(folder);
    Json members = Json::array();
    for (const auto& [path, member] : tree) {
        std::string content = member.content;
        if (member.kind == Member::Kind::file && !is_installed(content)) {
            content = folder / path;
            make_folders(fs::path{content}.parent_path());
            workspace::copy_file(member.content, content);
        }
        // A file's name need not be UTF-8.
        members.push_back({to_base64(path), static_cast<int>(member.kind), to_base64(content), member.is_executable});
    }
    return members;
}

inline Tree thaw(const Json& members) {
    const auto bytes = [](const Json& text) { return from_base64(text.get<std::string>()).value_or(""); };
    Tree tree;
    for (const Json& row : members)
        tree[bytes(row.at(0))] = {static_cast<Member::Kind>(row.at(1).get<int>()), bytes(row.at(2)), row.at(3)};
    return tree;
}

}  // namespace trainspec::detail::workspace
