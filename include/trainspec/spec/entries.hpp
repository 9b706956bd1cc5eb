#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace trainspec::detail {

/// Either the start of an option, with its name and number, or one of the texts that follow that.
struct Entry {
    const char* option = nullptr;
    long long number = 0;
    std::size_t size = 0;
};

/// The name of an entry that is no option. What follows it replaces what came before.
inline constexpr const char* override_mark = "";

/// A job's options in the order in which they were given; `Settings` is the form to work with.
class Entries {
public:
    Entries() = default;
    Entries(std::string_view text) { add(text); }
    Entries(std::string_view first, std::string_view second) : Entries{first} { add(second); }

    void start(const char* option, long long number = 0) { entries_.push_back({option, number, 0}); }

    void add(std::string_view text) {
        entries_.push_back({nullptr, 0, text.size()});
        for (const char c : text) texts_.push_back(c);
    }

    void append(const Entries& more) {
        for (const Entry& entry : more.entries_) entries_.push_back(entry);
        for (const char c : more.texts_) texts_.push_back(c);
    }

    /// Adds what one of the option functions has returned.
    template <class Given>
        requires requires(const Given& given) { given.texts; }
    void add(const Given& given) {
        start(Given::name, given.number);
        append(given.texts);
    }

    /// Calls `visit(entry, text)` for each entry, in order.
    template <class Visit>
    void for_each(Visit visit) const {
        const char* text = texts_.data();
        for (const Entry& entry : entries_) {
            visit(entry, std::string_view{text, entry.size});
            text += entry.size;
        }
    }

private:
    std::vector<Entry> entries_;
    std::vector<char> texts_;  ///< The entries' texts, end to end.
};

/// What an option's function returns. Its type tells `job` which option it is.
template <const auto& described>
struct Option {
    static constexpr const char* name = described.name;

    Entries texts = {};
    long long number = 0;
};

}  // namespace trainspec::detail
