#pragma once

#include <cstddef>
#include <utility>

namespace trainspec::detail {

/// Bytes that only grow. In C++20 the compiler instantiates std::string anew for each file, which would add some sixty
/// functions to every launcher's build.
class ByteBuffer {
public:
    ByteBuffer() = default;
    ByteBuffer(const ByteBuffer& other) { append(other.bytes_, other.size_); }
    ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
    ~ByteBuffer() { delete[] bytes_; }

    ByteBuffer& operator=(ByteBuffer other) noexcept {
        swap(other);
        return *this;
    }

    void append(const void* more, std::size_t count) {
        if (count == 0) return;
        const char* outgrown = nullptr;  // Freed last, since `more` may be in it.
        if (count > capacity_ - size_) {
            char* const larger = allocate(2 * (size_ + count));
            if (size_ != 0) __builtin_memcpy(larger, bytes_, size_);
            outgrown = bytes_;
            bytes_ = larger;
            capacity_ = 2 * (size_ + count);
        }
        __builtin_memcpy(bytes_ + size_, more, count);
        size_ += count;
        delete[] outgrown;
    }

    [[nodiscard]] const char* data() const { return bytes_; }
    [[nodiscard]] std::size_t size() const { return size_; }

private:
#ifdef __clang_analyzer__  // It loses track of a returned aggregate, and would report a leak in every launcher.
    static char* allocate(std::size_t size);
#else
    static char* allocate(std::size_t size) { return new char[size]; }
#endif

    void swap(ByteBuffer& other) noexcept {
        std::swap(bytes_, other.bytes_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    char* bytes_ = nullptr;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

}  // namespace trainspec::detail
