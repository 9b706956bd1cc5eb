#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <trainspec/detail/constexpr_text.hpp>

namespace trainspec::detail {

/// A view of rows with static storage. Unlike std::span, it can be part of a template argument.
template <class Row>
struct Table {
    const Row* rows = nullptr;
    std::size_t size = 0;

    constexpr Table() = default;
    constexpr Table(const Row* first, std::size_t count) : rows{first}, size{count} {}
    template <std::size_t count>
    constexpr Table(const Row (&array)[count]) : rows{array}, size{count} {}

    [[nodiscard]] constexpr const Row* begin() const { return rows; }
    [[nodiscard]] constexpr const Row* end() const { return rows + size; }
};

/// The name of a row. Unlike std::string_view, it can be part of a template argument and costs the compiler no loop.
struct Name {
    const char* text = "";
    std::size_t size = 0;

    constexpr Name() = default;
    constexpr Name(const char* chars, std::size_t length) : text{chars}, size{length} {}
    template <std::size_t length>
    constexpr Name(const char (&literal)[length]) : text{literal}, size{length - 1} {}
    constexpr Name(std::string_view view) : text{view.data()}, size{view.size()} {}

    [[nodiscard]] constexpr std::string_view view() const { return {text, size}; }

    [[nodiscard]] constexpr bool starts_with(const Name& prefix) const {
        return size >= prefix.size && same_text(text, prefix.text, prefix.size);
    }

    constexpr bool operator==(const Name& other) const {
        return size == other.size && same_text(text, other.text, size);
    }
};

/// Every character counts. They are taken four at a time, since a compiler pays for each turn of a loop.
constexpr unsigned hash_of(const char* text, std::size_t size) {
    unsigned hash = 0;
    for (; size > 3; size -= 4) {
        hash = hash * 16'777'619U +
               static_cast<unsigned>(((text[size - 1] * 131 + text[size - 2]) * 131 + text[size - 3]) * 131 +
                                     text[size - 4]);
    }
    return size == 0
               ? hash
               : hash * 16'777'619U + static_cast<unsigned>((text[size - 1] * 131 + text[size / 2]) * 131 + text[0]);
}

/// What a search returns when no row matches; its name is empty.
/// A null pointer would not do: under -fsanitize=undefined, GCC cannot compare an address with null at compile time.
template <class Row>
inline constexpr Row no_row{};

template <class Row>
constexpr const Row& find_row(const Table<Row>& table, const Name& name) {
    for (const Row *row = table.rows, *end = row + table.size; row != end; ++row) {
        if (row->name.size == name.size && row->name == name) return *row;
    }
    return no_row<Row>;
}

/// A table with a hash index, which `indexed` makes. A compiler spends microseconds on each step of a loop, so scanning
/// the catalog for every pool would cost more than all the rules together.
template <class Row>
struct IndexedTable : Table<Row> {
    /// For each bucket its first row, and then for each row the next of its bucket. Rows count from 1, and 0 is none.
    const std::size_t* links = nullptr;

    [[nodiscard]] constexpr std::size_t first(const Name& name) const {
        return this->size == 0 ? 0 : links[hash_of(name.text, name.size) % (2 * this->size + 1)];
    }
    [[nodiscard]] constexpr std::size_t next(std::size_t row) const { return links[2 * this->size + row]; }
};

template <std::size_t count>
struct Index {
    std::size_t links[3 * count + 1]{};

    template <class Row>
    constexpr explicit Index(const Row (&rows)[count]) {
        for (std::size_t row = count; row != 0; --row) {
            std::size_t& first = links[hash_of(rows[row - 1].name.text, rows[row - 1].name.size) % (2 * count + 1)];
            links[2 * count + row] = first;
            first = row;
        }
    }
};

template <const auto& rows>
inline constexpr Index index_of{rows};

template <const auto& rows>
inline constexpr IndexedTable<std::remove_cvref_t<decltype(*rows)>> indexed{rows, index_of<rows>.links};

template <class Row>
constexpr const Row& find_row(const IndexedTable<Row>& table, const Name& name) {
    for (std::size_t row = table.first(name); row != 0; row = table.next(row)) {
        if (table.rows[row - 1].name == name) return table.rows[row - 1];
    }
    return no_row<Row>;
}

/// The addresses of some constants, as the rows of a table.
template <class Row, const auto&... rows>
inline constexpr const Row* list_of[] = {&rows...};

/// A set of up to 64 enumerators or small numbers.
struct SmallSet {
    unsigned long long bits = 0;

    template <class Member>
    [[nodiscard]] constexpr bool has(Member member) const {
        const auto bit = static_cast<unsigned>(member);
        return bit < 64 && ((bits >> bit) & 1U) != 0;
    }

    template <class Member>
    constexpr void add(Member member) {
        bits |= 1ULL << static_cast<unsigned>(member);
    }
};

template <class... Members>
constexpr SmallSet set_of(Members... members) {
    return {(0ULL | ... | (1ULL << static_cast<unsigned>(members)))};
}

}  // namespace trainspec::detail
