#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <istream>
#include <memory>
#include <ostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

// Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).
namespace fashion {

inline constexpr std::size_t pixels = std::size_t{28} * 28;
inline constexpr std::size_t classes = 10;

/// The items of a gzipped IDX file of bytes that has this many dimensions.
inline std::vector<std::uint8_t> read_idx(const std::filesystem::path& path, unsigned dimensions) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file{gzopen(path.c_str(), "rb"), gzclose};
    if (!file) throw std::runtime_error{"cannot open " + path.string() + "; Debian's dataset-fashion-mnist has it"};
    const auto read = [&](std::size_t size) {
        std::vector<std::uint8_t> bytes(size);
        if (gzfread(bytes.data(), 1, size, file.get()) != size) {
            throw std::runtime_error{path.string() + " is cut short"};
        }
        return bytes;
    };
    const auto read_number = [&] {
        std::size_t number = 0;
        for (const std::uint8_t byte : read(4)) number = number << 8U | byte;
        return number;
    };

    std::size_t size = read_number() == 0x800 + dimensions ? 1 : 0;
    for (unsigned i = 0; i != dimensions && size < std::size_t{1} << 30U; ++i) size *= read_number();
    if (size == 0 || size >= std::size_t{1} << 30U) {
        throw std::runtime_error{path.string() + " is not an IDX file of bytes"};
    }
    return read(size);
}

class Dataset {
public:
    /// `part` is `train` or `t10k`.
    Dataset(const std::filesystem::path& folder, const std::string& part)
        : images_{read_idx(folder / (part + "-images-idx3-ubyte.gz"), 3)},
          labels_{read_idx(folder / (part + "-labels-idx1-ubyte.gz"), 1)} {
        if (images_.size() != labels_.size() * pixels) throw std::runtime_error{"the images and labels do not match"};
    }

    void save(std::ostream& out) const {
        out << size() << '\n';
        for (const auto* bytes : {&images_, &labels_})
            out.write(reinterpret_cast<const char*>(bytes->data()), std::ssize(*bytes));
    }

    static Dataset load(std::istream& in) {
        std::size_t size = 0;
        in.exceptions(std::ios::failbit);
        (in >> size).ignore();
        Dataset data{size};
        for (auto* bytes : {&data.images_, &data.labels_})
            in.read(reinterpret_cast<char*>(bytes->data()), std::ssize(*bytes));
        return data;
    }

    [[nodiscard]] std::size_t size() const { return labels_.size(); }
    [[nodiscard]] std::size_t label(std::size_t index) const { return labels_[index]; }
    [[nodiscard]] std::span<const std::uint8_t> image(std::size_t index) const {
        return std::span{images_}.subspan(index * pixels, pixels);
    }

private:
    explicit Dataset(std::size_t size) : images_(size * pixels), labels_(size) {}

    std::vector<std::uint8_t> images_;
    std::vector<std::uint8_t> labels_;
};

}  // namespace fashion
