#pragma once

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <optional>
#include <string_view>

#include <trainspec/catalog/machines.hpp>
#include <trainspec/detail/files.hpp>

namespace trainspec::detail::images {

struct Binary {
    std::optional<Architecture> architecture;  ///< Nothing for one that no job runs on.
    bool needs_loader = false;                 ///< It is a dynamically linked program.
};

/// Nothing for a file that is no compiled program, such as a script.
inline std::optional<Binary> read_binary(const fs::path& path) {
    const Descriptor file = open_file(path, O_RDONLY);
    const auto read = [&file](auto& header, Elf64_Off at) {
        return ::pread(file.get(), &header, sizeof header, static_cast<off_t>(at)) == sizeof header;
    };
    Elf64_Ehdr header{};
    const bool is_whole = read(header, 0);
    const std::string_view magic{reinterpret_cast<const char*>(header.e_ident), SELFMAG};
    if (magic.starts_with("MZ") || magic == "\xcf\xfa\xed\xfe" || magic == "\xca\xfe\xba\xbe")
        return Binary{};  // Windows, macOS
    if (magic != ELFMAG) return std::nullopt;

    Binary binary;
    if (!is_whole || header.e_ident[EI_CLASS] != ELFCLASS64) return binary;
    if (header.e_machine == EM_X86_64) binary.architecture = Architecture::x86_64;
    if (header.e_machine == EM_AARCH64) binary.architecture = Architecture::arm64;
    Elf64_Phdr segment{};
    for (Elf64_Off i = 0; i != header.e_phnum && read(segment, header.e_phoff + i * header.e_phentsize); ++i) {
        binary.needs_loader = binary.needs_loader || segment.p_type == PT_INTERP;
    }
    return binary;
}

}  // namespace trainspec::detail::images
