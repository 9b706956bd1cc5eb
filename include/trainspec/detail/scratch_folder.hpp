#pragma once

#include <cstdlib>
#include <string>
#include <system_error>

#include <trainspec/detail/files.hpp>

namespace trainspec::detail {

/// A private folder under TMPDIR, which goes with this object.
class ScratchFolder {
public:
    ScratchFolder() {
        std::string name = fs::temp_directory_path() / "trainspec-XXXXXX";
        if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot make a folder like ", name);
        path_ = fs::canonical(name);
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ScratchFolder(ScratchFolder&&) = delete;
    ScratchFolder& operator=(ScratchFolder&&) = delete;

    ~ScratchFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    [[nodiscard]] const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace trainspec::detail
