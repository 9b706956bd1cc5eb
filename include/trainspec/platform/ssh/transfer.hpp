#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <string>

#include <fmt/format.h>

#include <trainspec/detail/scratch_folder.hpp>
#include <trainspec/platform/ssh/connection.hpp>
#include <trainspec/platform/ssh/layout.hpp>

// Brings a replica's files to this machine, and from there to other hosts.

namespace trainspec::detail::ssh {

inline constexpr const char* file_functions =
#include <trainspec/platform/ssh/files.sh>
    ;

/// A script that runs in the replica's folder, and may call the functions of files.sh.
inline std::string in_folder(const Layout& layout, const Assignment& at, const std::string& script) {
    return fmt::format("{}cd {}\n{}\n", file_functions, quote_sh(layout.folder(at)), script);
}

/// A tar archive of a folder of a host.
class Download {
public:
    /// `script` ends in the folder that is to be packed. Throws `ToolError`.
    Download(const std::string& host, const std::string& script, const Monitor& monitor) {
        // The mark sets the archive apart from whatever the user's login files print.
        const std::string mark = "trainspec-archive-follows\n";
        const Descriptor file = open_file(path_, O_RDWR | O_CREAT, 0600);
        const ToolResult packed = run_tool({.argv = ssh_command(host, "sh"),
                                            .input = fmt::format("set -e\n{}\necho {}exec tar -cf - .\n", script, mark),
                                            .monitor = monitor,
                                            .output_file = file.get()});
        // GNU tar exits with 1 if a file grows while it is read, as a running job's log does.
        if (exit_code(packed.status) != 1 || !packed.mentions({"changed as we read it"}))
            static_cast<void>(packed.output_or("cannot fetch from " + host, exit_code(packed.status) == 255));
        start_ = read_file(path_, std::size_t{1} << 20U).find(mark);
        if (start_ == std::string::npos) throw ToolError{"cannot fetch from " + host + ": it sent no archive"};
        start_ += mark.size();
    }

    /// tar keeps what it unpacks inside the folder, whatever the host has sent.
    void unpack(const fs::path& folder, const Monitor& monitor) const {
        make_folders(folder);
        const Descriptor archive = open();
        static_cast<void>(
            run_tool({.argv = {"tar", "-xof", "-", "-C", folder}, .monitor = monitor, .input_file = archive.get()})
                .output_or("cannot unpack a host's files"));
    }

    /// Unpacks it into the folder `incoming` of a replica, and then runs the script there.
    void send(const Layout& layout, const Assignment& at, const std::string& script, const Monitor& monitor) const {
        const std::string incoming = quote_sh(layout.folder(at) + "/incoming");
        send_to(at.host, open(), fmt::format("rm -rf {0} && mkdir {0} && tar -xof - -C {0}", incoming), monitor);
        static_cast<void>(
            run_on(at.host, in_folder(layout, at, script), monitor).text_or("cannot put files on " + at.host));
    }

private:
    [[nodiscard]] Descriptor open() const {
        Descriptor archive = open_file(path_, O_RDONLY);
        ::lseek(archive.get(), static_cast<off_t>(start_), SEEK_SET);
        return archive;
    }

    ScratchFolder scratch_;
    fs::path path_ = scratch_.path() / "files.tar";
    std::size_t start_ = 0;
};

/// Gives a replica the files that a replica of an earlier job wrote in its copy of the project.
inline void carry_over(const Layout& earlier, const Assignment& from, const Layout& layout, const Assignment& to,
                       const Monitor& monitor) {
    const std::string find_them = in_folder(earlier, from, "link_written; cd written");
    if (from.host != to.host) return Download{from.host, find_them, monitor}.send(layout, to, "take_over app", monitor);
    const std::string script = fmt::format("{0}rm -rf {1}/incoming; cp -pRP . {1}/incoming; cd {1}; take_over app",
                                           find_them, quote_sh(layout.folder(to)));
    static_cast<void>(
        run_on(to.host, script, monitor).text_or("cannot find the files of " + earlier.id + " on " + to.host));
}

}  // namespace trainspec::detail::ssh
